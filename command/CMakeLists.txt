add_executable(cudapy-translate arguments.cpp encoding.cpp files.cpp imports.cpp main.cpp stages.cpp translate.cpp)
target_link_libraries(cudapy-translate PRIVATE cudapy_compiler cudapy_runtime)
target_compile_definitions(cudapy-translate PRIVATE CUDAPY_VERSION="${PROJECT_VERSION}")
