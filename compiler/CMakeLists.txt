file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/compiler/cli/[^/]*$")
add_library(cudapy_compiler STATIC ${sources})
target_link_libraries(cudapy_compiler PUBLIC fmt::fmt Threads::Threads)

file(GLOB prelude CONFIGURE_DEPENDS emit/prelude/*)
cudapy_embed(cudapy_compiler ${prelude} ${CMAKE_CURRENT_SOURCE_DIR}/check/library.py)
