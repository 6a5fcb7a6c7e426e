# This code is long and runs once for a kernel. -O1 builds it in 70% of the time, and a kernel then takes 2% longer.
file(GLOB_RECURSE front_end CONFIGURE_DEPENDS check/*.cpp source_host/*.cpp)
add_library(cudapy_front_end OBJECT ${front_end})
target_compile_options(cudapy_front_end PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(cudapy_front_end PRIVATE fmt::fmt cudapy_common)
cudapy_embed(cudapy_front_end ${CMAKE_CURRENT_SOURCE_DIR}/check/builtins/library.py)

# It uses the names of the syntax tree, where its neighbours use those of the IR.
set_source_files_properties(check/flow/scopes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Its `Update` is not that of atomic_updates.h.
set_source_files_properties(check/arrays/stores.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${front_end})
add_library(cudapy_compiler STATIC ${sources})
target_link_libraries(cudapy_compiler PUBLIC fmt::fmt cudapy_common PRIVATE cudapy_front_end)

file(GLOB prelude CONFIGURE_DEPENDS emit/prelude/* ${PROJECT_SOURCE_DIR}/common/records.h)
cudapy_embed(cudapy_compiler ${prelude})

execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py
                OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/unicode_tables.inc CONTENT "@tables@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py)
