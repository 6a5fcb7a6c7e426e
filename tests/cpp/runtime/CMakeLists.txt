cudapy_embed(cudapy_runtime_tests ${PROJECT_SOURCE_DIR}/common/records.h)
