#include "compiler/emit/excerpt.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace cudapy::emit {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_in_word(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool is_word(std::string_view token) { return is_in_word(token.front()); }

/// Words and marks, without comments and quoted text. A line comment is left as a last token if `keeps_comment`.
Tokens tokens_of(std::string_view text, bool keeps_comment = false) {
  Tokens tokens;
  while (!text.empty()) {
    size_t length = 1;
    bool counts = std::isspace(static_cast<unsigned char>(text[0])) == 0;
    if (is_in_word(text[0])) {
      length = std::ranges::find_if_not(text, is_in_word) - text.begin();
    } else if (text.starts_with("//")) {
      length = text.find('\n');
      counts = keeps_comment;
    } else if (text[0] == '"' || text[0] == '\'') {
      while (length < text.size() && text[length] != text[0]) length += text[length] == '\\' ? 2 : 1;
      ++length;
      counts = false;
    } else if (text.starts_with("::") || text.starts_with("->")) {
      length = 2;
    }
    if (counts) tokens.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

std::string_view without_comment(std::string_view line) {
  size_t comment = line.find("//");
  if (comment != std::string_view::npos && line.find('"') < comment) {
    const std::string_view last = tokens_of(line, true).back();
    comment = last.starts_with("//") ? line.size() - last.size() : line.size();
  }
  line = line.substr(0, comment);
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

/// Whether a GPU's compiler takes the first branch, where that is the same for every GPU.
std::optional<bool> outcome_of(std::string_view directive) {
  if (directive == "#ifdef __CUDACC__" || directive.starts_with("#if defined(__CUDACC__) ||")) return true;
  if (directive == "#ifndef __CUDACC__" || directive.ends_with("&& !defined(__CUDACC__)")) return false;
  if (directive.starts_with("#ifndef ") && directive.ends_with("_H")) return true;
  return std::nullopt;
}

/// Those that are not blank, nor for the CPU device alone. Only the end of a namespace keeps its comment.
std::vector<std::string_view> lines_for_gpu(std::string_view text) {
  std::vector<std::string_view> lines;
  std::vector<std::optional<bool>> open;
  for (size_t length = 0; !text.empty(); text.remove_prefix(std::min(length + 1, text.size()))) {
    length = std::min(text.find('\n'), text.size());
    std::string_view line = text.substr(0, length);
    if (!line.starts_with("}  // namespace")) line = without_comment(line);
    if (line.starts_with("#if")) open.push_back(outcome_of(line));
    const bool is_else = line == "#else";
    const bool is_end = line == "#endif";
    const bool is_settled = (line.starts_with("#if") || is_else || is_end) && open.back().has_value();
    if (is_settled && is_else) open.back() = open.back() == false;
    if (is_end) open.pop_back();
    if (!is_settled && !line.empty() && std::ranges::count(open, std::optional(false)) == 0) lines.push_back(line);
  }
  return lines;
}

size_t after_group(const Tokens& tokens, size_t at, std::string_view open, std::string_view close) {
  for (int depth = 0; at < tokens.size(); ++at) {
    depth += tokens[at] == open ? 1 : tokens[at] == close ? -1 : 0;
    if (depth == 0) break;
  }
  return at + 1;
}

/// The last word before the declaration's parameters, value or body. A macro that declares takes the name first.
std::string_view declared_name(const Tokens& tokens) {
  if (tokens[0] == "#" || (tokens[0].starts_with("CPY_") && tokens[1] == "(")) return tokens[2];
  std::string_view name;
  for (size_t at = 0; at < tokens.size();) {
    const std::string_view token = tokens[at];
    if (token == "<") {
      at = after_group(tokens, at, "<", ">");
    } else if (token == "[" && tokens[at + 1] == "[") {
      at = after_group(tokens, at, "[", "]");
    } else if (token == "(" && name.starts_with("__") && name.ends_with("__")) {
      at = after_group(tokens, at, "(", ")");
    } else if (token.size() == 1 && std::string_view("(=[{;:").find(token) != std::string_view::npos) {
      break;
    } else {
      if (is_word(token)) name = token;
      ++at;
    }
  }
  return name;
}

class Library {
 public:
  void add(std::string_view file) {
    files_.emplace_back();
    const std::vector<std::string_view> lines = lines_for_gpu(file);
    for (size_t at = 0; at < lines.size(); ++at) {
      const std::string_view line = lines[at];
      if (line.starts_with("#include <")) files_.back().push_back(line);
      if (line.starts_with("#include") || line == "#pragma once") continue;
      if (line.starts_with("#if") || (line.starts_with("namespace") && line.ends_with("{"))) {
        append(line, Role::Opens);
        open_.push_back(pieces_.size() - 1);
      } else if (line.starts_with("#el")) {
        append(line, Role::Divides);
      } else if (line == "#endif" || line.starts_with("}  // namespace")) {
        append(line, Role::Closes);
        open_.pop_back();
      } else if (line.starts_with("#pragma")) {
        append(line, Role::Declares);
        keep(pieces_.size() - 1);
      } else {
        at = add_declaration(lines, at);
      }
    }
  }

  void use(std::string_view code) {
    const Tokens tokens = tokens_of(code);
    std::vector<size_t> pending;
    for (size_t i = 0; i < tokens.size(); ++i) take(tokens, i, i > 0 && tokens[i - 1] == "::", pending);
    while (!pending.empty()) {
      const Tokens inner = tokens_of(pieces_[pending.back()].text);
      pending.pop_back();
      for (size_t i = 0; i < inner.size(); ++i) take(inner, i, true, pending);
    }
  }

  Excerpt kept() const {
    std::set<std::string_view> includes;
    std::vector<const Piece*> shown;
    for (const Piece& piece : pieces_) {
      const bool belongs_to_opener = piece.role == Role::Divides || piece.role == Role::Closes;
      if (!(belongs_to_opener ? pieces_[piece.within] : piece).is_kept) continue;
      includes.insert(files_[piece.file].begin(), files_[piece.file].end());
      const bool reopens = piece.text.starts_with("namespace") && !shown.empty() &&
                           shown.back()->role == Role::Closes && pieces_[shown.back()->within].text == piece.text;
      reopens ? shown.pop_back() : shown.push_back(&piece);
    }
    Excerpt result;
    for (const std::string_view line : includes) result.includes.append(line).push_back('\n');
    for (const Piece* piece : shown) result.declarations.append(piece->text).push_back('\n');
    return result;
  }

 private:
  enum class Role : uint8_t { Declares, Opens, Divides, Closes };
  static constexpr size_t kOutermost = SIZE_MAX;

  struct Piece {
    std::string text;
    Role role;
    size_t file;
    /// The piece that opens the namespace or conditional around it.
    size_t within;
    bool is_kept = false;
  };

  Piece& append(std::string_view text, Role role) {
    return pieces_.emplace_back(
        Piece{std::string(text), role, files_.size() - 1, open_.empty() ? kOutermost : open_.back()});
  }

  /// Returns the number of its last line.
  size_t add_declaration(const std::vector<std::string_view>& lines, size_t at) {
    std::string text;
    const bool is_macro = lines[at].starts_with('#');
    for (bool is_block = false;; ++at) {
      const std::string_view line = lines.at(at);
      const bool ends = line.ends_with(';') || line.ends_with('}') || (line.starts_with("CPY_") && line.ends_with(')'));
      const bool is_open = is_block && !line.starts_with('}');
      is_block |= line.ends_with('{');
      text += line;
      if (is_macro ? !line.ends_with('\\') : ends && !is_open) break;
      text += '\n';
    }
    const std::string_view head = std::string_view(text).substr(0, text.find('{'));
    by_name_[std::string(declared_name(tokens_of(head)))].push_back(pieces_.size());
    append(text, Role::Declares);
    return at;
  }

  void take(const Tokens& tokens, size_t at, bool sees_namespaces, std::vector<size_t>& pending) {
    const bool is_member = at > 0 && (tokens[at - 1] == "." || tokens[at - 1] == "->");
    const bool is_expansion = at > 1 && tokens[at - 2] == ".";
    if (!is_word(tokens[at]) || (is_member && !is_expansion) || (at > 1 && tokens[at - 2] == "std")) return;
    const auto found = by_name_.find(std::string(tokens[at]));
    if (found == by_name_.end()) return;
    for (const size_t index : found->second) {
      if (pieces_[index].is_kept || (!sees_namespaces && is_in_namespace(index))) continue;
      keep(index);
      pending.push_back(index);
    }
  }

  bool is_in_namespace(size_t index) const {
    while (index != kOutermost && !pieces_[index].text.starts_with("namespace")) index = pieces_[index].within;
    return index != kOutermost;
  }

  void keep(size_t index) {
    for (; index != kOutermost; index = pieces_[index].within) pieces_[index].is_kept = true;
  }

  /// The includes of each.
  std::vector<std::vector<std::string_view>> files_;
  std::vector<Piece> pieces_;
  std::vector<size_t> open_;
  std::unordered_map<std::string, std::vector<size_t>> by_name_;
};

}  // namespace

Excerpt excerpt(std::span<const std::string_view> files, std::string_view code) {
  Library library;
  for (const std::string_view file : files) library.add(file);
  library.use(code);
  return library.kept();
}

}  // namespace cudapy::emit
