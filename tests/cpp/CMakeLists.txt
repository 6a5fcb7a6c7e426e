# One executable, cudapy_<folder>_tests, for each folder that holds *_test.cpp files.
# A folder's own CMakeLists.txt, if it has one, may add to that target.

find_package(Catch2 REQUIRED)
add_library(cudapy_test_main STATIC main.cpp)
target_link_libraries(cudapy_test_main PUBLIC Catch2::Catch2)
target_compile_definitions(cudapy_test_main INTERFACE CUDAPY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

add_custom_target(cudapy_tests)
foreach(folder ${folders})
  set(target cudapy_${folder}_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE cudapy_test_main cudapy_compiler)
  if(folder STREQUAL "runtime")
    target_link_libraries(${target} PRIVATE cudapy_runtime cudapy_cuda_headers)
  endif()
  add_dependencies(cudapy_tests ${target})
  add_test(NAME ${folder} COMMAND ${target} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # Older LeakSanitizers guess where a loaded library keeps its thread-local data, and crash at exit when they guess wrong.
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT ASAN_OPTIONS=intercept_tls_get_addr=0)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
