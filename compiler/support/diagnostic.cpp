#include "compiler/support/diagnostic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "compiler/support/unicode.h"

namespace cudapy {
namespace {

constexpr size_t kShownCharacters = 140;
constexpr size_t kShownBeforeCaret = 60;
constexpr size_t kShownNotes = 12;
constexpr size_t kLongestMessageBytes = 2000;
constexpr std::string_view kTab = "    ";
constexpr std::string_view kCut = "...";

/// Whether it would command a terminal, or reorder the line.
bool is_control(char32_t code) {
  return code <= 0x1F || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// Text as a terminal shows it.
struct Shown {
  std::string text;
  size_t columns = 0;
};

Shown show(std::string_view text) {
  Shown shown;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    text.remove_prefix(character.size_bytes);
    const char32_t code = character.code;
    if (code == '\t') {
      shown.text += kTab;
      shown.columns += kTab.size();
      continue;
    }
    const char32_t safe = code != '\n' && is_control(code) ? kReplacementCharacter : code;
    append_utf8(shown.text, safe);
    shown.columns += character_traits(safe).columns;
  }
  return shown;
}

std::string show_message(std::string_view message) {
  if (message.size() <= kLongestMessageBytes) return show(message).text;
  const size_t half = kLongestMessageBytes / 2;
  return show(message.substr(0, half)).text + std::string(kCut) + show(message.substr(message.size() - half)).text;
}

/// The size in bytes of the first `count` characters.
size_t prefix_bytes(std::string_view text, size_t count) {
  size_t size = 0;
  for (; count > 0 && size < text.size(); --count) size += first_character(text.substr(size)).size_bytes;
  return size;
}

/// The span's first line, cut to a window around the span, and under it the carets.
std::string excerpt(const Span& span, std::string_view number) {
  const std::string& text = span.file->text();
  const auto begin = std::min(span.begin, static_cast<uint32_t>(text.size()));
  std::string_view line = span.file->line_at(begin);
  size_t caret = begin - static_cast<size_t>(line.data() - text.data());

  size_t skipped = 0;
  if (const size_t before = count_characters(line.substr(0, caret));
      before > kShownBeforeCaret && count_characters(line) > kShownCharacters) {
    skipped = prefix_bytes(line, before - kShownBeforeCaret);
  }
  line.remove_prefix(skipped);
  const std::string_view window = line.substr(0, prefix_bytes(line, kShownCharacters));
  caret = std::min(caret - skipped, window.size());

  const std::string_view opening = skipped > 0 ? kCut : "";
  const size_t indent = opening.size() + show(window.substr(0, caret)).columns;
  const size_t width = show(window.substr(caret, std::max(span.end, begin) - begin)).columns;
  return fmt::format("\n {} | {}{}{}\n {} | {}{}", number, opening, show(window).text,
                     window.size() < line.size() ? kCut : "", std::string(number.size(), ' '), std::string(indent, ' '),
                     std::string(std::max<size_t>(width, 1), '^'));
}

std::string render_one(const Span& span, std::string_view severity, std::string_view message, std::string_view fix) {
  std::string text = fmt::format("{}: {}", severity, show_message(message));
  std::string number;
  if (span.file != nullptr) {
    const Position position = span.file->position(span.begin);
    number = std::to_string(position.line);
    // A message about a whole file has no line to show.
    const bool whole_file = span.begin == 0 && span.end == 0;
    text = fmt::format("{}:{}:{}: {}{}", show(span.file->name()).text, number, position.column, text,
                       whole_file ? "" : excerpt(span, number));
  }
  if (!fix.empty()) text += fmt::format("\n {} = help: {}", std::string(number.size(), ' '), show_message(fix));
  return text;
}

std::string shown_kind(Problem kind) {
  if (std::getenv("CUDAPY_SHOW_KINDS") == nullptr) return {};
  std::string_view names = kProblemNames;
  for (int i = 0; i < static_cast<int>(kind); ++i) names.remove_prefix(names.find(' ') + 1);
  return fmt::format(" [{}]", names.substr(0, names.find(',')));
}

}  // namespace

std::string render(const Diagnostic& diagnostic, std::string_view severity) {
  std::string text =
      render_one(diagnostic.span, severity, diagnostic.message + shown_kind(diagnostic.kind), diagnostic.fix);
  const size_t count = diagnostic.notes.size();
  for (size_t i = 0; i < count; ++i) {
    // Of a long chain of calls, the two ends tell the most.
    if (i == kShownNotes / 2 && count > kShownNotes + 1) {
      text += fmt::format("\nnote: {} more notes are left out", count - kShownNotes);
      i = count - kShownNotes / 2;
    }
    text += "\n" + render_one(diagnostic.notes[i].span, "note", diagnostic.notes[i].message, "");
  }
  return text;
}

CompileError::CompileError(Diagnostic diagnostic)
    : std::runtime_error(render(diagnostic, "error")), diagnostic_(std::move(diagnostic)) {
  if (const SourceFile* file = diagnostic_.span.file) {
    filename_ = file->name();
    position_ = file->position(diagnostic_.span.begin);
  }
}

void CompileError::forget_spans() {
  diagnostic_.span = {};
  for (Note& note : diagnostic_.notes) note.span = {};
}

void throw_detached(Diagnostic diagnostic) {
  CompileError error(std::move(diagnostic));
  error.forget_spans();
  throw CompileError(error);
}

}  // namespace cudapy
