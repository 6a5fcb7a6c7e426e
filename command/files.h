#pragma once

// Each function throws CompileError, located at the file, when the system refuses.

#include <string>
#include <string_view>

namespace cudapy::command {

/// The input's name in messages.
std::string display_name(const std::string& path);

/// Refuses an input past `limits::kSourceBytes` without reading the rest.
std::string read_input(const std::string& path);

/// A regular file is replaced in one step, or left as it was. Links are followed, and its permissions are kept.
void write_output(const std::string& path, std::string_view text);

bool is_same_file(const std::string& first, const std::string& second);

}  // namespace cudapy::command
