# compare_with_cpython.py holds our trees against those of CPython's `ast`, on its standard library.
add_executable(cudapy_dump_tree dump/dump_tree.cpp ${PROJECT_SOURCE_DIR}/command/encoding.cpp)
target_link_libraries(cudapy_dump_tree PRIVATE cudapy_compiler)
add_dependencies(cudapy_tests cudapy_dump_tree)

add_test(NAME syntax_against_cpython COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/dump/compare_with_cpython.py
                                             $<TARGET_FILE:cudapy_dump_tree>)
set_tests_properties(syntax_against_cpython PROPERTIES COST 100) # The longest test starts first.
