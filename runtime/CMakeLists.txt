file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cudapy_runtime STATIC ${sources})
target_link_libraries(cudapy_runtime PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE cudapy_cuda_headers cudapy_common)

# What the CPU device puts before a kernel's text: the contract, then the model's files by name.
file(GLOB model CONFIGURE_DEPENDS cpu/model/*.h)
set(preamble ${CMAKE_CURRENT_SOURCE_DIR}/cpu/entry.h ${model})
cudapy_embed(cudapy_runtime ${preamble})
set(literals "")
foreach(file ${preamble})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${file})
  string(APPEND literals "#include \"embedded/${path}.inc\"\n,\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/cpu_preamble.inc CONTENT "@literals@" @ONLY)
