#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/cpp/catch.h"
#include "tests/fuzz/compile_fuzzer.h"

namespace cudapy::fuzz {
namespace {

TEST_CASE("each seed compiles, or is refused if its name starts with fail_") {
  int count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::path(CUDAPY_SOURCE_DIR) / "tests/fuzz/seeds")) {
    const std::string name = entry.path().filename();
    CAPTURE(name);
    std::ostringstream text;
    text << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    CHECK(compile_every_form(text.str()) != name.starts_with("fail_"));
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace cudapy::fuzz
