#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cudapy {

/// A place in the user's file. Both count from 1; the column counts characters, not bytes.
struct Position {
  int line = 0;
  int column = 0;
};

/// A user's file, or a run of whole lines from one. The text is UTF-8 with "\n" line ends.
class SourceFile {
 public:
  /// Normalises line ends and drops a byte-order mark. `first_line` is the number of the text's first line.
  SourceFile(std::string name, std::string_view text, int first_line = 1);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  Position position(uint32_t offset) const;
  /// As `position(offset).line`, but takes no longer in a long line.
  int line_number(uint32_t offset) const;
  /// The line that holds `offset`, without its end.
  std::string_view line_at(uint32_t offset) const;

 private:
  std::string name_;
  std::string text_;
  int first_line_;
  std::vector<uint32_t> line_starts_;
};

/// A range of bytes in a file, which must outlive the span. Code that the compiler made up has no file.
struct Span {
  const SourceFile* file = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;

  int line() const { return file != nullptr ? file->line_number(begin) : 0; }
  std::string_view text() const {
    return file != nullptr ? std::string_view(file->text()).substr(begin, end - begin) : std::string_view();
  }
  bool operator==(const Span&) const = default;
};

}  // namespace cudapy
