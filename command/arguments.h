#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cudapy::command {

/// As a path: standard input, or standard output.
constexpr std::string_view kStandardStream = "-";

enum class Form : uint8_t { Cuda, Ptx, Ir, Passes };

struct Arguments {
  std::string input;
  std::string output{kStandardStream};
  /// Empty if not wanted.
  std::string header;
  std::string depfile;
  std::vector<std::string> import_folders;
  std::vector<std::string> kernels;
  std::optional<std::string> signature;
  Form form = Form::Cuda;
  /// Of `--emit ir:PASS`.
  std::optional<std::string> pass;
  /// By the name of a slot.
  std::map<std::string, int64_t> launch;
  int architecture = 90;
  bool is_plain = false;
  bool help = false;
  bool version = false;
};

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws UsageError.
Arguments parse_arguments(int argc, char** argv);

std::string_view usage();
std::string_view help();

}  // namespace cudapy::command
