# A launch runs the code of these rooms, and every stage leans on it.
file(GLOB_RECURSE hot CONFIGURE_DEPENDS ir/*.cpp launch/*.cpp support/*.cpp)

# The rest is long, and runs once for a kernel. At -O1 it builds in two thirds of the time, and runs about 4% slower.
file(GLOB_RECURSE stages CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM stages ${hot})
add_library(cudapy_stages OBJECT ${stages})
target_compile_options(cudapy_stages PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(cudapy_stages PRIVATE fmt::fmt cudapy_common)

add_library(cudapy_compiler STATIC ${hot})
target_link_libraries(cudapy_compiler PUBLIC fmt::fmt cudapy_common PRIVATE cudapy_stages)

# It uses the names of the syntax tree, where its neighbours use those of the IR.
set_source_files_properties(check/flow/scopes.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB prelude CONFIGURE_DEPENDS emit/prelude/* ${PROJECT_SOURCE_DIR}/common/records.h)
cudapy_embed(cudapy_stages ${prelude} ${CMAKE_CURRENT_SOURCE_DIR}/check/builtins/library.py
             ${PROJECT_SOURCE_DIR}/cudapy/random.py ${CMAKE_CURRENT_SOURCE_DIR}/instrument/device/detector.h)

# A standalone file chooses its forms and its grids with the runtime's own source.
file(GLOB host_code CONFIGURE_DEPENDS standalone/host/*.h launch/classify.* launch/geometry.h launch/serves.cpp
     analysis/facts.h ir/slots.h)
cudapy_embed(cudapy_stages ${host_code})

execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py
                OUTPUT_VARIABLE tables COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/unicode_tables.inc CONTENT "@tables@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/unicode_tables.py)
target_include_directories(cudapy_compiler PRIVATE ${PROJECT_BINARY_DIR})
