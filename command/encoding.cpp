#include "command/encoding.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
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

/// Python's names, without separators, that iconv lacks or reads otherwise: its Shift JIS has no backslash.
constexpr auto kIconvNames = std::to_array<Pair>({{"macroman", "MACINTOSH"},
                                                  {"shiftjis", "CP932"},
                                                  {"sjis", "CP932"},
                                                  {"latin", "LATIN1"},
                                                  {"isolatin1", "LATIN1"}});

struct CloseConverter {
  void operator()(void* converter) const { iconv_close(converter); }
};
using Converter = std::unique_ptr<void, CloseConverter>;

[[noreturn]] void fail(Span span, std::string message) {
  throw_detached({span, std::move(message), "save the file as UTF-8, with no coding line"});
}

std::string squeezed(std::string_view encoding) {
  std::string name;
  for (const unsigned char c : encoding) {
    if (std::isalnum(c) != 0) name += static_cast<char>(std::tolower(c));
  }
  return name;
}

Converter open_converter(std::string_view encoding) {
  std::string dashed(encoding);
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  for (const std::string_view line_ends : {"-unix", "-dos", "-mac"}) {
    if (dashed.ends_with(line_ends)) dashed.resize(dashed.size() - line_ends.size());
  }
  for (const auto& [python, other] : kIconvNames) {
    if (python == squeezed(dashed)) dashed = other;
  }
  for (const std::string& name : {dashed, squeezed(dashed)}) {
    // An empty name would mean the locale's encoding.
    if (name.empty()) continue;
    iconv_t converter = iconv_open("UTF-8", name.c_str());
    if (reinterpret_cast<intptr_t>(converter) != -1) return Converter(converter);
  }
  return nullptr;
}

/// `declaration` is where the file names its encoding.
SourceFile convert(std::string bytes, std::string_view encoding, Span declaration) {
  const Converter converter = open_converter(encoding);
  if (!converter) fail(declaration, fmt::format("unknown encoding `{}`", encoding));
  std::string text;
  char* in = bytes.data();
  size_t in_left = bytes.size();
  for (bool more = true; more;) {
    std::array<char, 4096> buffer{};
    char* out = buffer.data();
    size_t out_left = buffer.size();
    more = iconv(converter.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno == E2BIG;
    // Some converters hold a letter back, in case an accent follows.
    if (!more) iconv(converter.get(), nullptr, nullptr, &out, &out_left);
    text.append(buffer.data(), out);
  }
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
  if (!declaration || squeezed(declaration->text()).starts_with("utf8")) return as_utf8;
  if (bytes.starts_with("\xEF\xBB\xBF")) {
    fail(*declaration,
         fmt::format("the file starts with UTF-8's byte-order mark, but declares `{}`", declaration->text()));
  }
  return convert(std::string(bytes), declaration->text(), *declaration);
}

}  // namespace cudapy::command
