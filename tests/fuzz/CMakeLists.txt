# With CUDAPY_FUZZ (clang only), cudapy_fuzz is libFuzzer's program.
# A test replays the seeds, among which its findings are kept.
if(CUDAPY_FUZZ)
  target_compile_options(cudapy_stages PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(cudapy_compiler PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(cudapy_compiler INTERFACE -fsanitize=fuzzer-no-link)
  add_executable(cudapy_fuzz compile_fuzzer.cpp token_mutator.cpp)
  target_link_options(cudapy_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_libraries(cudapy_fuzz PRIVATE cudapy_compiler)
endif()

if(CUDAPY_BUILD_TESTS)
  add_executable(cudapy_fuzz_replay compile_fuzzer.cpp replay_test.cpp)
  target_link_libraries(cudapy_fuzz_replay PRIVATE cudapy_test_main cudapy_compiler)
  add_test(NAME fuzz_replay COMMAND cudapy_fuzz_replay)
endif()
