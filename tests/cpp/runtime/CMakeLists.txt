cudapy_embed(cudapy_runtime_tests ${PROJECT_SOURCE_DIR}/compiler/emit/prelude/records.h)
