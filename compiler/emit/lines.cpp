#include "compiler/emit/lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/emit/spelling.h"

namespace cudapy::emit {
namespace {

// Keeps the text linear in size however deep the nesting.
constexpr size_t kMaxIndentLevels = 40;

}  // namespace

bool Lines::chain_else(size_t index) {
  Line& next = lines_[index + 1];
  if (!next.opens || !next.text.starts_with("if (")) return false;
  next.text.insert(0, "} else ");
  next.closes = true;
  lines_[index] = {};
  return true;
}

std::string Lines::text(bool line_directives) const {
  std::string result;
  size_t level = 0;
  for (const Line& line : lines_) {
    if (line.text.empty()) continue;
    if (line_directives && line.span.file != nullptr) {
      result += fmt::format("#line {} {}\n", line.span.line(), quoted(line.span.file->name()));
    }
    if (line.closes) --level;
    result.append(2 * std::min(level, kMaxIndentLevels), ' ').append(line.text).push_back('\n');
    if (line.opens) ++level;
  }
  return result;
}

}  // namespace cudapy::emit
