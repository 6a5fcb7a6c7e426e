#include "command/encoding.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "compiler/support/diagnostic.h"

namespace cudapy::command {
namespace {

using namespace std::string_view_literals;
using Pair = std::pair<std::string_view, std::string_view>;

/// The mark of UTF-32LE starts as that of UTF-16LE does, so it comes first.
constexpr auto kMarks = std::to_array<Pair>({{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                             {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                             {"\xFF\xFE", "UTF-16LE"},
                                             {"\xFE\xFF", "UTF-16BE"}});

struct CloseConverter {
  void operator()(void* converter) const { iconv_close(converter); }
};

[[noreturn]] void fail(Span span, std::string message) {
  throw_detached({Problem::Encoding, span, std::move(message), "save the file as UTF-8, with no coding line"});
}

/// Python's tokenizer takes these two in many forms, such as Emacs's `utf-8-unix`. Any other name is iconv's to know.
std::string normal_name(std::string_view declared) {
  std::string name;
  for (const unsigned char c : declared) name += c == '_' ? '-' : static_cast<char>(std::tolower(c));
  const auto is = [whole = name + '-'](std::string_view start) { return whole.starts_with(start); };
  if (is("utf-8-") || is("utf8-")) return "utf-8";
  return is("latin-1-") || is("iso-8859-1-") || is("iso-latin-1-") ? "iso-8859-1" : name;
}

/// `declaration` is where the file names its encoding.
SourceFile convert(std::string bytes, std::string_view encoding, Span declaration) {
  iconv_t opened = iconv_open("UTF-8", normal_name(encoding).c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) fail(declaration, fmt::format("unknown encoding `{}`", encoding));
  const std::unique_ptr<void, CloseConverter> converter(opened);
  std::string text(4 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  iconv(converter.get(), nullptr, nullptr, &out, &out_left);  // A letter may be held back, in case an accent follows.
  text.resize(text.size() - out_left);
  SourceFile file(declaration.file->name(), text);
  if (in_left > 0) {
    const auto end = static_cast<uint32_t>(file.text().size());
    fail({&file, end, end}, fmt::format("byte 0x{:02x} is not valid in {}", static_cast<unsigned char>(*in), encoding));
  }
  return file;
}

/// The name in `# coding: name`, which may be the first line, or the second after a line without code.
std::optional<Span> declared_encoding(const SourceFile& file) {
  constexpr std::string_view kWord = "coding";
  uint32_t start = 0;
  for (int number = 1; number <= 2 && start < file.text().size(); ++number) {
    const std::string_view line = file.line_at(start);
    const size_t first = line.find_first_not_of(" \t\f");
    if (first != std::string_view::npos && line[first] != '#') break;
    for (size_t at = line.find(kWord); at != std::string_view::npos; at = line.find(kWord, at + 1)) {
      const size_t mark = at + kWord.size();
      if (mark == line.size() || (line[mark] != ':' && line[mark] != '=')) continue;
      const size_t begin = std::min(line.find_first_not_of(" \t", mark + 1), line.size());
      const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
      const auto end = static_cast<size_t>(std::find_if_not(line.begin() + begin, line.end(), in_name) - line.begin());
      if (end > begin) return Span{&file, start + static_cast<uint32_t>(begin), start + static_cast<uint32_t>(end)};
    }
    start += static_cast<uint32_t>(line.size() + 1);
  }
  return std::nullopt;
}

}  // namespace

SourceFile decode_source(const std::string& name, std::string_view bytes) {
  SourceFile as_utf8(name, bytes);
  for (const auto& [mark, encoding] : kMarks) {
    if (bytes.starts_with(mark)) return convert(std::string(bytes.substr(mark.size())), encoding, {&as_utf8});
  }
  const std::optional<Span> declaration = declared_encoding(as_utf8);
  if (!declaration) return as_utf8;
  const std::string_view encoding = declaration->text();
  if (normal_name(encoding) == "utf-8") return as_utf8;
  if (bytes.starts_with("\xEF\xBB\xBF")) {
    fail(*declaration, fmt::format("the file starts with UTF-8's byte-order mark, but declares `{}`", encoding));
  }
  // The system's Shift JIS, unlike Python's, has a yen sign there.
  if (convert("\\", encoding, *declaration).text() != "\\") {
    fail(*declaration, fmt::format("this system's `{}` has no backslash", encoding));
  }
  return convert(std::string(bytes), encoding, *declaration);
}

}  // namespace cudapy::command
