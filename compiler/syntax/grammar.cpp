#include "compiler/syntax/grammar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/support/limits.h"
#include "compiler/syntax/identifiers.h"

namespace cudapy::syntax {
namespace {

/// Habits from C and Python 2, by the token at which they go wrong.
constexpr auto kHabits = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"&&", "Python writes `and`"},
    {"||", "Python writes `or`"},
    {"!", "Python writes `not`"},
    {"<>", "`<>` is Python 2; write `!=`"},
    {"=", "to compare, write `==`"},
    {"//", "a comment starts with `#`"},
    {"->", "a field is read with `.`"},
});

class DeepestChild : public Visitor {
 public:
  using Visitor::visit;
  void visit(const Expr& expr) override { depth = std::max(depth, expr.depth); }

  int depth = 0;
};

bool is_symbol(const Token& token) { return token.kind == TokenKind::Keyword || token.kind == TokenKind::Operator; }

}  // namespace

Grammar::Grammar(Module& module, Layout layout) : module_(module), lexed_(tokenize(module.file(), layout)) {
  // What encloses a fragment is not known.
  context_.in_function = context_.in_loop = layout == Layout::Fragment;
  seek(0);
}

Block Grammar::whole_module() {
  Block block;
  while (!at(TokenKind::End)) statement(block);
  return block;
}

const Expr* Grammar::whole_expression() {
  const Expr* expr = item_or_tuple(&Grammar::expression);
  accept(TokenKind::Newline);
  if (!at(TokenKind::End)) fail_expected("the end of the expression");
  return expr;
}

const Expr* Grammar::lambda_at(uint32_t offset) {
  seek(static_cast<size_t>(std::ranges::lower_bound(lexed_.tokens, offset, {}, &Token::begin) - lexed_.tokens.begin()));
  if (!at("lambda") || here() != offset) {
    fail_expected("a lambda", "if the file has changed since it was imported, import it again");
  }
  return lambda();
}

Grammar::Descent::Descent(Grammar& grammar) : grammar_(grammar) {
  if (grammar.depth_ >= limits::kParserDepth) {
    grammar.fail(Problem::NestedTooDeeply, grammar.span_of(grammar.peek()),
                 fmt::format("this expression is nested too deeply: the limit is {} levels", limits::kParserDepth),
                 "split it into several statements");
  }
  ++grammar.depth_;
}

const Token& Grammar::peek(size_t ahead) const {
  return lexed_.tokens[std::min(index_ + ahead, lexed_.tokens.size() - 1)];
}

std::string_view Grammar::text_of(const Token& token) const { return span_of(token).text(); }

bool Grammar::next_is(std::string_view symbol) const { return is_symbol(peek(1)) && text_of(peek(1)) == symbol; }

std::vector<Span> Grammar::comments_between(uint32_t begin, uint32_t end) const {
  const auto from = [this](uint32_t offset) {
    return std::ranges::lower_bound(lexed_.comments, offset, {}, &Span::begin);
  };
  return {from(begin), from(end)};
}

void Grammar::seek(size_t index) {
  index_ = std::min(index, lexed_.tokens.size() - 1);
  symbol_ = is_symbol(peek()) ? text_of(peek()) : std::string_view();
}

Token Grammar::advance() {
  const Token token = peek();
  if (token.kind < TokenKind::Newline) previous_end_ = token.end;
  seek(index_ + 1);
  return token;
}

void Grammar::expect(std::string_view symbol) {
  if (!accept(symbol)) fail_expected(fmt::format("`{}`", symbol));
}

void Grammar::close(std::string_view bracket) {
  if (accept(bracket)) return;
  fail_expected(fmt::format("`,` or `{}`", bracket), at_expression() ? "a comma or an operator may be missing" : "");
}

Identifier Grammar::identifier() {
  if (at(TokenKind::Keyword)) fail_expected("a name", fmt::format("`{}` is a keyword; choose another name", symbol_));
  if (!at(TokenKind::Name)) fail_expected("a name");
  const Span span = span_of(advance());
  return {normalize_name(span.text()), span};
}

void Grammar::fail(Problem kind, Span span, std::string message, std::string fix) const {
  if (lexed_.error && (at(TokenKind::Error) || (lexed_.unclosed && lexed_.error->span.begin < here()))) {
    throw CompileError(*lexed_.error);
  }
  throw CompileError({kind, span, std::move(message), std::move(fix)});
}

void Grammar::fail_expected(std::string_view what, std::string fix) const {
  for (const auto& [symbol, advice] : kHabits) {
    if (at(symbol)) fix = advice;
  }
  Span span = span_of(peek());
  std::string found = fmt::format("`{}`", span.text());
  if (at(TokenKind::String) || at(TokenKind::FStringStart)) found = "a string";
  if (peek().kind >= TokenKind::Newline) {
    found = "the end of the line";
    span = span_from(previous_end_);
  }
  fail(Problem::Syntax, span, fmt::format("invalid syntax: expected {}, but found {}", what, found), std::move(fix));
}

void Grammar::fail_too_deep(Span span) const {
  fail(Problem::NestedTooDeeply, span,
       fmt::format("this expression is too long: the limit is {} chained operations", limits::kTreeDepth),
       "split it into several statements");
}

const Expr* Grammar::finish(Expr* node, uint32_t begin, size_t links) {
  node->span = span_from(begin);
  DeepestChild deepest;
  deepest.visit_children(*node);
  node->depth = deepest.depth + static_cast<int>(links);
  if (node->depth > limits::kTreeDepth) fail_too_deep(node->span);
  return node;
}

const Stmt* Grammar::finish(Stmt* node, uint32_t begin) const {
  node->span = span_from(begin);
  return node;
}

const Name* Grammar::name_node(const Identifier& identifier) {
  auto* node = module_.make<Name>();
  node->id = identifier.text;
  node->span = identifier.span;
  return node;
}

}  // namespace cudapy::syntax
