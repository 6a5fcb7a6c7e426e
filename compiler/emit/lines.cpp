#include "compiler/emit/lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/emit/reading.h"
#include "compiler/emit/spelling.h"

namespace cudapy::emit {
namespace {

// Keeps the text linear in size however deep the nesting.
constexpr size_t kMaxIndentLevels = 40;
constexpr size_t kLongestJoined = 112;
constexpr size_t kWidestLine = 120;

/// The blank at which to break a line, outside as many brackets as can be, or 0.
size_t break_in(std::string_view code, size_t room) {
  size_t best = 0;
  int depth = 0;
  int best_depth = INT32_MAX;
  for (size_t at = 1; at < std::min(room, code.size()); ++at) {
    depth += code[at] == '(' || code[at] == '[' ? 1 : code[at] == ')' || code[at] == ']' ? -1 : 0;
    const bool follows_operator =
        code[at] == ' ' && std::string_view(",+-&|?:").find(code[at - 1]) != std::string::npos;
    if (!follows_operator || at < room / 3 || depth > best_depth) continue;
    best = at;
    best_depth = depth;
  }
  return best;
}

std::string wrapped(std::string_view line, size_t indent) {
  std::string text;
  size_t code_size = std::min(line.find("//"), line.find('\n') == std::string::npos ? line.size() : 0);
  for (size_t room = kWidestLine - indent; code_size > room; room = kWidestLine - indent - 4) {
    const size_t at = break_in(line, room);
    if (at == 0) break;
    text.append(line.substr(0, at)).append("\n").append(indent + 4, ' ');
    line.remove_prefix(at + 1);
    code_size -= at + 1;
  }
  return text.append(line);
}

}  // namespace

void Lines::quote(Span span) {
  if (!quoted_.emplace(span.file, span.line()).second) return;
  if (std::string comment = comment_at(span); !comment.empty()) add(std::move(comment));
}

bool Lines::chain_else(size_t index) {
  const bool has_comment = lines_[index + 1].text.starts_with("//") && index + 2 < lines_.size();
  Line& next = lines_[index + (has_comment ? 2 : 1)];
  if (!next.opens || !next.text.starts_with("if (")) return false;
  next.text.insert(0, "} else ");
  next.closes = true;
  if (has_comment) next.text += "  " + std::exchange(lines_[index + 1], {}).text;
  lines_[index] = {};
  return true;
}

void Lines::drop_braces(size_t index) {
  const size_t count = lines_.size() - index;
  if (count != 3 && (count != 5 || lines_[index + 2].text != "} else {")) return;
  const std::string& head = lines_[index].text;
  std::vector<std::string> joined = {head.substr(0, head.size() - 1) + lines_[index + 1].text};
  if (count == 5) joined.push_back("else " + lines_[index + 3].text);
  for (size_t arm = 0; arm < joined.size(); ++arm) {
    const std::string& text = lines_[index + 1 + 2 * arm].text;
    const bool is_simple = text.ends_with(';') && !text.starts_with("if ") && !text.starts_with("//");
    if (!is_simple || joined[arm].size() > kLongestJoined) return;
  }
  lines_.resize(index);
  for (std::string& text : joined) add(std::move(text));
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
    const size_t indent = 2 * std::min(level, kMaxIndentLevels);
    result.append(indent, ' ').append(wraps_ ? wrapped(line.text, indent) : line.text).push_back('\n');
    if (line.opens) ++level;
  }
  return result;
}

}  // namespace cudapy::emit
