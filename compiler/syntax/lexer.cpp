#include "compiler/syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "compiler/support/limits.h"
#include "compiler/support/unicode.h"
#include "compiler/syntax/identifiers.h"

namespace cudapy::syntax {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
     "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
     "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
     "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"});

/// Longest first. `<>`, `&&` and `||` are not Python: the parser explains them.
constexpr auto kLongOperators = std::to_array<std::string_view>(
    {"**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==", "!=", "->",
     ":=",  "+=",  "-=",  "*=",  "/=",  "%=", "&=", "|=", "^=", "@=", "<>", "&&", "||"});
constexpr std::string_view kShortOperators = "+-*/%&|^~<>=.,:;@!";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr auto kStringPrefixes = std::to_array<std::string_view>({"r", "u", "b", "f", "br", "rb", "fr", "rf"});
/// `1if x else 2` is valid Python.
constexpr auto kKeywordsAfterNumber =
    std::to_array<std::string_view>({"and", "else", "for", "if", "in", "is", "not", "or"});

constexpr int kTabStop = 8;

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string fix_for_character(char32_t code) {
  switch (code) {
    case U'?': return "write a conditional as `a if condition else b`";
    case U'`': return "backquotes are Python 2; write `repr(x)`";
    case 0x2018:
    case 0x2019:
    case 0x201C:
    case 0x201D: return "replace this typographic quote with a plain one";
    case 0x2013:
    case 0x2014:
    case 0x2212: return "write a plain `-`";
    case 0xD7: return "write `*`";
    case 0xF7: return "write `/`";
    case 0xB2: return "write `** 2`";
    case 0x2260: return "write `!=`";
    case 0x2264: return "write `<=`";
    case 0x2265: return "write `>=`";
    case 0xA0:
    case 0x3000: return "this only looks like a space; replace it with a plain one";
    default: return "remove it";
  }
}

/// Unwinds the lexer to `run`, with the error already recorded.
struct Stop : std::exception {};

class Lexer {
 public:
  Lexer(const SourceFile& file, Layout layout) : file_(file), text_(file.text()), layout_(layout) {}

  Tokens run() && {
    try {
      check_text();
      while (start_line()) lex_line();
      for (size_t level = 1; level < indents_.size(); ++level) add(TokenKind::Dedent, at_);
      add(TokenKind::End, at_);
    } catch (const Stop&) {
      add(TokenKind::Error, at_);
    }
    return std::move(result_);
  }

 private:
  /// Python measures each indentation twice, and refuses one whose meaning depends on the width of a tab.
  struct Indent {
    int columns = 0;
    int characters = 0;
  };

  struct Quote {
    uint32_t begin = 0;  ///< Of the prefix.
    std::string_view marks;
    bool raw = false;
  };

  char peek(uint32_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool at_end() const { return at_ >= text_.size(); }
  std::string_view rest() const { return text_.substr(at_); }
  uint32_t line_end() const { return static_cast<uint32_t>(std::min(text_.find('\n', at_), text_.size())); }
  void add(TokenKind kind, uint32_t begin) { result_.tokens.push_back({kind, begin, at_}); }
  Span span(uint32_t begin, uint32_t end) const { return {&file_, begin, end}; }

  [[noreturn]] void fail(Problem kind, Span where, std::string message, std::string fix, std::vector<Note> notes = {}) {
    result_.error = Diagnostic{kind, where, std::move(message), std::move(fix), std::move(notes)};
    throw Stop();
  }

  void check_text() {
    if (text_.size() > limits::kSourceBytes) {
      fail(Problem::SourceTooLarge, span(0, 0),
           fmt::format("the source is too large: the limit is {} MiB", limits::kSourceBytes >> 20U),
           "move the kernels to a file of their own");
    }
    const size_t zero = text_.find('\0');
    const size_t bad = std::min(zero, find_invalid_utf8(text_));
    if (bad == std::string_view::npos) return;
    const Span where = span(static_cast<uint32_t>(bad), static_cast<uint32_t>(bad + 1));
    if (bad == zero) fail(Problem::Encoding, where, "the source holds a null byte", "save the file as UTF-8 text");
    fail(Problem::Encoding, where, fmt::format("byte 0x{:02x} is not UTF-8", static_cast<unsigned char>(text_[bad])),
         "save the file as UTF-8, or name its encoding in the first line: `# coding: latin-1`");
  }

  /// Passes blank and comment lines, and reads the indentation of the next statement. False if there is none.
  bool start_line() {
    while (true) {
      const uint32_t begin = at_;
      const Indent indent = read_indent();
      skip_blanks();
      if (at_end()) return false;
      if (peek() != '\n') return layout_ == Layout::Free || apply_indent(indent, begin);
      ++at_;
    }
  }

  Indent read_indent() {
    Indent indent;
    for (;; ++at_) {
      if (peek() == ' ') {
        indent = {indent.columns + 1, indent.characters + 1};
      } else if (peek() == '\t') {
        indent = {(indent.columns / kTabStop + 1) * kTabStop, indent.characters + 1};
      } else if (peek() == '\f') {
        indent = {};
      } else if (indent.columns == 0 && rest().starts_with("\\\n")) {
        ++at_;
      } else {
        return indent;
      }
    }
  }

  bool apply_indent(Indent indent, uint32_t begin) {
    if (layout_ != Layout::Module && result_.tokens.empty()) indents_[0] = indent;
    if (layout_ == Layout::Fragment && indent.columns < indents_[0].columns) return false;
    const Span where = span(begin, at_);
    bool consistent = true;
    if (indent.columns > indents_.back().columns) {
      if (indents_.size() >= limits::kIndents) {
        fail(Problem::NestedTooDeeply, where,
             fmt::format("blocks are nested too deeply: the limit is {} levels", limits::kIndents),
             "move the inner blocks into a function");
      }
      consistent = indent.characters > indents_.back().characters;
      indents_.push_back(indent);
      if (consistent) add(TokenKind::Indent, begin);
    } else {
      for (; indents_.size() > 1 && indent.columns < indents_.back().columns; indents_.pop_back())
        add(TokenKind::Dedent, at_);
      if (indent.columns != indents_.back().columns) {
        fail(Problem::Indentation, where, "this line's indentation matches no enclosing block",
             "line it up with the block that it belongs to, and do not mix tabs with spaces");
      }
      consistent = indent.characters == indents_.back().characters;
    }
    if (!consistent)
      fail(Problem::Indentation, where, "the indentation mixes tabs and spaces",
           "indent the whole file with spaces only");
    return true;
  }

  /// Passes spaces, a comment, and the line ends that do not end a statement.
  void skip_blanks() {
    while (true) {
      const char c = peek();
      if (c == ' ' || c == '\t' || c == '\f' || (c == '\n' && !brackets_.empty())) {
        ++at_;
      } else if (c == '#') {
        result_.comments.push_back(span(at_, line_end()));
        at_ = line_end();
      } else if (c == '\\') {
        if (peek(1) != '\n' || at_ + 2 >= text_.size()) {
          fail(Problem::Syntax, span(at_, at_ + 1), "a backslash must be the last character of a line that goes on",
               "remove the backslash, or what follows it");
        }
        at_ += 2;
      } else {
        return;
      }
    }
  }

  void lex_line() {
    for (skip_blanks(); !at_end() && peek() != '\n'; skip_blanks()) lex_token();
    if (!brackets_.empty()) fail_unclosed();
    add(TokenKind::Newline, at_);
  }

  [[noreturn]] void fail_unclosed() {
    const uint32_t open = brackets_.back();
    result_.unclosed = true;
    fail(Problem::Bracket, span(open, open + 1), fmt::format("this `{}` is never closed", text_[open]),
         fmt::format("add the missing `{}`", kClosers[kOpeners.find(text_[open])]));
  }

  void lex_token() {
    const char c = peek();
    if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      lex_number();
    } else if (c == '"' || c == '\'') {
      lex_string(at_, "");
    } else if (is_one_of(c, kOpeners)) {
      open_bracket();
    } else if (is_one_of(c, kClosers)) {
      close_bracket();
    } else if (is_one_of(c, kShortOperators)) {
      lex_operator();
    } else {
      lex_word();
    }
  }

  void add_operator(size_t size = 1) {
    const uint32_t begin = at_;
    at_ += static_cast<uint32_t>(size);
    add(TokenKind::Operator, begin);
  }

  void lex_operator() {
    if (is_one_of(peek(1), kShortOperators)) {
      for (const std::string_view op : kLongOperators) {
        if (rest().starts_with(op)) return add_operator(op.size());
      }
    }
    add_operator();
  }

  void open_bracket() {
    if (brackets_.size() >= limits::kBrackets) {
      fail(Problem::NestedTooDeeply, span(at_, at_ + 1),
           fmt::format("brackets are nested too deeply: the limit is {}", limits::kBrackets),
           "give the inner parts names of their own");
    }
    brackets_.push_back(at_);
    add_operator();
  }

  void close_bracket() {
    const Span where = span(at_, at_ + 1);
    if (brackets_.empty())
      fail(Problem::Bracket, where, fmt::format("this `{}` closes nothing", peek()),
           "remove it, or add its opening bracket");
    const uint32_t open = brackets_.back();
    const char expected = kClosers[kOpeners.find(text_[open])];
    if (peek() != expected) {
      fail(Problem::Bracket, where, fmt::format("this `{}` does not match the open `{}`", peek(), text_[open]),
           fmt::format("close that first, with `{}`", expected), {{span(open, open + 1), "it was opened here"}});
    }
    brackets_.pop_back();
    add_operator();
  }

  void lex_word() {
    const uint32_t begin = at_;
    const std::string_view word = rest().substr(0, name_size(rest()));
    if (word.empty()) {
      const Utf8Character character = first_character(rest());
      fail(Problem::Character, span(at_, at_ + static_cast<uint32_t>(character.size_bytes)),
           fmt::format("invalid character `{}` (U+{:04X})", rest().substr(0, character.size_bytes),
                       static_cast<uint32_t>(character.code)),
           fix_for_character(character.code));
    }
    at_ += static_cast<uint32_t>(word.size());
    if (peek() == '"' || peek() == '\'') {
      const std::string prefix = lowered(word);
      if (std::ranges::find(kStringPrefixes, prefix) != kStringPrefixes.end()) {
        return lex_string(begin, prefix);
      }
    }
    add(std::binary_search(kKeywords.begin(), kKeywords.end(), word) ? TokenKind::Keyword : TokenKind::Name, begin);
  }

  /// Passes digits with single underscores between them. False if there are none.
  bool skip_digits(std::string_view digits) {
    const uint32_t begin = at_;
    while (is_one_of(peek(), digits) || (at_ > begin && peek() == '_' && is_one_of(peek(1), digits))) ++at_;
    return at_ > begin;
  }

  /// Passes `0x1F`, `0o17` or `0b11`.
  bool skip_based_integer() {
    std::string_view digits;
    if (is_one_of(peek(1), "xX")) digits = "0123456789abcdefABCDEF";
    if (is_one_of(peek(1), "oO")) digits = "01234567";
    if (is_one_of(peek(1), "bB")) digits = "01";
    const uint32_t prefix = peek(2) == '_' ? 3 : 2;
    if (peek() != '0' || !is_one_of(peek(prefix), digits)) return false;
    at_ += prefix;
    return skip_digits(digits);
  }

  void skip_decimal() {
    constexpr std::string_view kDigits = "0123456789";
    const uint32_t begin = at_;
    skip_digits(kDigits);
    const uint32_t integer_end = at_;
    if (peek() == '.') {
      ++at_;
      skip_digits(kDigits);
    }
    if (const uint32_t marker = is_one_of(peek(1), "+-") ? 2 : 1; is_one_of(peek(), "eE") && is_digit(peek(marker))) {
      at_ += marker;
      skip_digits(kDigits);
    }
    if (is_one_of(peek(), "jJ")) ++at_;
    if (at_ == integer_end && text_[begin] == '0' && text_.find_first_not_of("0_", begin) < at_) {
      fail(Problem::Literal, span(begin, at_), "an integer cannot start with 0",
           "remove the zero, or write `0o` before an octal number");
    }
  }

  void lex_number() {
    const uint32_t begin = at_;
    if (!skip_based_integer()) skip_decimal();
    const std::string_view suffix = rest().substr(0, name_size(rest()));
    const auto starts_suffix = [&](std::string_view keyword) { return suffix.starts_with(keyword); };
    if (suffix.empty() || std::ranges::any_of(kKeywordsAfterNumber, starts_suffix)) {
      return add(TokenKind::Number, begin);
    }
    const Span where = span(begin, at_ + static_cast<uint32_t>(suffix.size()));
    const bool c_suffix = suffix.find_first_not_of("fFlLuU") == std::string_view::npos;
    fail(Problem::Literal, where, fmt::format("`{}` is not a valid number", where.text()),
         c_suffix ? fmt::format("Python 3 numbers have no suffix; write `{}`", span(begin, at_).text())
                  : "check its digits; a product needs `*`, and a name cannot start with a digit");
  }

  void lex_string(uint32_t begin, std::string_view prefix) {
    const bool triple = peek(1) == peek() && peek(2) == peek();
    const Quote quote{begin, rest().substr(0, triple ? 3 : 1), is_one_of('r', prefix)};
    at_ += static_cast<uint32_t>(quote.marks.size());
    const bool formatted = is_one_of('f', prefix);
    if (formatted) {
      add(TokenKind::FStringStart, begin);
      lex_fstring_parts(quote, /*in_spec=*/false);
      begin = at_;
    } else {
      while (!at_closing(quote)) at_ += peek() == '\\' ? 2 : 1;
    }
    at_ += static_cast<uint32_t>(quote.marks.size());
    add(formatted ? TokenKind::FStringEnd : TokenKind::String, begin);
  }

  /// Fails where the string can no longer end.
  bool at_closing(const Quote& quote) {
    if (at_end() || (peek() == '\n' && quote.marks.size() == 1)) {
      at_ = quote.begin;
      fail(Problem::Literal, span(at_, line_end()), "this string is never closed",
           fmt::format("end it with {}", quote.marks));
    }
    return peek() == quote.marks[0] && rest().starts_with(quote.marks);
  }

  /// Stops before the closing quotes, or before the brace that ends a format spec.
  void lex_fstring_parts(const Quote& quote, bool in_spec) {
    while (true) {
      const uint32_t begin = at_;
      skip_fstring_text(quote, in_spec);
      if (at_ > begin) add(TokenKind::FStringText, begin);
      if (peek() != '{') break;
      lex_field(quote);
    }
    if (!in_spec && peek() == '}')
      fail(Problem::Bracket, span(at_, at_ + 1), "a single `}` in an f-string", "write `}}` to print a brace");
  }

  void skip_fstring_text(const Quote& quote, bool in_spec) {
    while (!(in_spec && peek() == '\n' && quote.marks.size() == 1) && !at_closing(quote)) {
      if (is_one_of(peek(), "{}")) {
        if (in_spec || peek(1) != peek()) return;
        at_ += 2;
      } else if (!quote.raw && rest().starts_with("\\N{")) {
        while (!at_closing(quote) && text_[at_++] != '}') continue;
      } else {
        at_ += peek() == '\\' && !is_one_of(peek(1), "{}") ? 2 : 1;
      }
    }
  }

  /// A quote that nothing closes on its line is the f-string's own, so what lacks is the field's brace.
  bool at_last_quote(const Quote& quote) const {
    if (quote.marks.size() != 1 || peek() != quote.marks[0]) return false;
    const size_t next = text_.find_first_of(std::string{peek(), '\n', '\\'}, at_ + 1);
    return next == std::string_view::npos || text_[next] == '\n';
  }

  void lex_field(const Quote& quote) {
    open_bracket();
    const size_t level = brackets_.size();
    for (skip_blanks(); brackets_.size() > level || !is_one_of(peek(), ":}"); skip_blanks()) {
      if (at_end() || at_last_quote(quote)) fail_unclosed();
      lex_token();
    }
    if (peek() == ':') {
      add_operator();
      lex_fstring_parts(quote, /*in_spec=*/true);
      skip_blanks();
    }
    if (peek() != '}') fail_unclosed();
    close_bracket();
  }

  const SourceFile& file_;
  std::string_view text_;
  Layout layout_;
  uint32_t at_ = 0;
  std::vector<Indent> indents_ = std::vector<Indent>(1);
  std::vector<uint32_t> brackets_;  ///< The offsets of those that are open.
  Tokens result_;
};

}  // namespace

Tokens tokenize(const SourceFile& file, Layout layout) { return Lexer(file, layout).run(); }

}  // namespace cudapy::syntax
