file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(_core MODULE WITH_SOABI ${sources})
target_link_libraries(_core PRIVATE cudapy_compiler cudapy_runtime)
