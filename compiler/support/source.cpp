#include "compiler/support/source.h"

#include <algorithm>
#include <utility>

#include "compiler/support/unicode.h"

namespace cudapy {

SourceFile::SourceFile(std::string name, std::string_view text, int first_line)
    : name_(std::move(name)), first_line_(first_line), line_starts_{0} {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text_.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text_ += text[i] == '\r' ? '\n' : text[i];
    if (text_.back() == '\n') line_starts_.push_back(static_cast<uint32_t>(text_.size()));
  }
}

int SourceFile::line_number(uint32_t offset) const {
  const auto next = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
  return first_line_ + static_cast<int>(next - line_starts_.begin()) - 1;
}

Position SourceFile::position(uint32_t offset) const {
  const int line = line_number(offset);
  const uint32_t start = line_starts_[line - first_line_];
  return {line, 1 + static_cast<int>(count_characters(std::string_view(text_).substr(start, offset - start)))};
}

std::string_view SourceFile::line_at(uint32_t offset) const {
  const std::string_view rest = std::string_view(text_).substr(line_starts_[line_number(offset) - first_line_]);
  return rest.substr(0, rest.find('\n'));
}

}  // namespace cudapy
