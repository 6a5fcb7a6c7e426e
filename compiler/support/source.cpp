#include "compiler/support/source.h"

#include <algorithm>
#include <utility>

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

Position SourceFile::position(uint32_t offset) const {
  offset = std::min(offset, static_cast<uint32_t>(text_.size()));
  const auto start = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset) - 1;
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return {first_line_ + static_cast<int>(start - line_starts_.begin()),
          1 + static_cast<int>(std::count_if(text_.begin() + *start, text_.begin() + offset, starts_character))};
}

std::string_view SourceFile::line_at(uint32_t offset) const {
  const uint32_t start = *(std::upper_bound(line_starts_.begin(), line_starts_.end(), offset) - 1);
  const std::string_view rest = std::string_view(text_).substr(start);
  return rest.substr(0, rest.find('\n'));
}

}  // namespace cudapy
