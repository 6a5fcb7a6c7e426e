add_library(cudapy_common STATIC stack.cpp)
target_link_libraries(cudapy_common PUBLIC Threads::Threads)
