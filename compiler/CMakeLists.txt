file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cudapy_compiler STATIC ${sources})
target_link_libraries(cudapy_compiler PUBLIC fmt::fmt cudapy_common)

# It uses the names of the syntax tree, where its neighbours use those of the IR.
set_source_files_properties(check/flow/scopes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB prelude CONFIGURE_DEPENDS emit/prelude/* ${PROJECT_SOURCE_DIR}/common/records.h)
cudapy_embed(cudapy_compiler ${prelude} ${CMAKE_CURRENT_SOURCE_DIR}/check/builtins/library.py)

execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py
                OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/unicode_tables.inc CONTENT "@tables@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py)
