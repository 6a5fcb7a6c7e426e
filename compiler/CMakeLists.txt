file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/compiler/(cli/[^/]*|support/stack.cpp)$")
add_library(cudapy_compiler STATIC ${sources})
target_link_libraries(cudapy_compiler PUBLIC fmt::fmt cudapy_stack)

# It uses the names of the syntax tree, where its neighbours use those of the IR.
set_source_files_properties(check/scopes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Apart, since the runtime needs it for NVRTC.
add_library(cudapy_stack STATIC support/stack.cpp)
target_link_libraries(cudapy_stack PUBLIC Threads::Threads)

file(GLOB prelude CONFIGURE_DEPENDS emit/prelude/*)
cudapy_embed(cudapy_compiler ${prelude} ${CMAKE_CURRENT_SOURCE_DIR}/check/library.py)
