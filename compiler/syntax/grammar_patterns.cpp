#include <utility>

#include "compiler/syntax/grammar.h"

namespace cudapy::syntax {

bool Grammar::at_match() const {
  if (!at_word("match")) return false;
  // `match` is an ordinary name too, but no simple statement ends in a colon.
  size_t last = 0;
  while (peek(last + 1).kind < TokenKind::Newline) ++last;
  return text_of(peek(last)) == ":";
}

const Stmt* Grammar::match_statement() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Match>();
  node->subject = item_or_tuple(&Grammar::star_named_expression);
  colon("match");
  if (!accept(TokenKind::Newline) || !accept(TokenKind::Indent)) fail_expected("an indented `case`");
  while (!accept(TokenKind::Dedent)) {
    if (!at_word("case")) fail_expected("`case`");
    advance();
    Match::Case each{open_pattern()};
    if (accept("if")) each.guard = named_expression();
    each.body = suite("case");
    node->cases.push_back(std::move(each));
  }
  return finish(node, begin);
}

const Expr* Grammar::open_pattern() {
  const uint32_t begin = here();
  const Expr* first = star_pattern();
  if (!at(",")) return first;
  auto* node = module_.make<List>();
  node->items = {first};
  while (accept(",") && at_expression()) node->items.push_back(star_pattern());
  return finish(node, begin);
}

const Expr* Grammar::star_pattern() { return starred_or(&Grammar::pattern); }

const Expr* Grammar::pattern() {
  const uint32_t begin = here();
  const Expr* left = closed_pattern();
  while (accept("|")) {
    auto* node = module_.make<Binary>();
    node->op = BinaryOp::BitOr;
    node->left = left;
    node->right = closed_pattern();
    left = finish(node, begin);
  }
  if (!accept("as")) return left;
  auto* node = module_.make<Named>();
  node->value = left;
  node->target = name_node(identifier());
  return finish(node, begin);
}

const Expr* Grammar::closed_pattern() {
  if (at(TokenKind::Name)) return named_pattern();
  if (at("(") || at("[")) return sequence_pattern();
  if (at("{")) return mapping_pattern();
  return operation(Precedence::Sum);
}

const Expr* Grammar::named_pattern() {
  const uint32_t begin = here();
  const Expr* name = name_node(identifier());
  while (at(".")) name = attribute(name, begin);
  if (!accept("(")) return name;
  auto* node = module_.make<Call>();
  node->function = name;
  while (!at(")")) {
    if (next_is("=")) {
      Identifier keyword = identifier();
      advance();
      node->keywords.push_back({std::move(keyword), pattern()});
    } else {
      node->arguments.push_back(pattern());
    }
    if (!accept(",")) break;
  }
  close(")");
  return finish(node, begin);
}

const Expr* Grammar::sequence_pattern() {
  const std::string_view bracket = at("(") ? ")" : "]";
  const uint32_t begin = advance().begin;
  auto* node = module_.make<List>();
  while (!at(bracket)) {
    node->items.push_back(star_pattern());
    if (bracket == ")" && node->items.size() == 1 && accept(")")) return node->items[0];
    if (!accept(",")) break;
  }
  close(bracket);
  return finish(node, begin);
}

const Expr* Grammar::mapping_pattern() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Dict>();
  while (!at("}")) {
    const Expr* key = accept("**") ? nullptr : closed_pattern();
    if (key != nullptr) expect(":");
    node->keys.push_back(key);
    node->values.push_back(pattern());
    if (!accept(",")) break;
  }
  close("}");
  return finish(node, begin);
}

}  // namespace cudapy::syntax
