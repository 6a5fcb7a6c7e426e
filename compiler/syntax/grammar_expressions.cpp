#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "compiler/syntax/grammar.h"

namespace cudapy::syntax {
namespace {

struct BinaryRule {
  std::string_view symbol;
  BinaryOp op;
  Precedence precedence;
};

constexpr auto kBinaryRules = std::to_array<BinaryRule>({
    {"+", BinaryOp::Add, Precedence::Sum},
    {"-", BinaryOp::Sub, Precedence::Sum},
    {"*", BinaryOp::Mul, Precedence::Product},
    {"/", BinaryOp::Div, Precedence::Product},
    {"//", BinaryOp::FloorDiv, Precedence::Product},
    {"%", BinaryOp::Mod, Precedence::Product},
    {"@", BinaryOp::MatMul, Precedence::Product},
    {"**", BinaryOp::Pow, Precedence::Power},
    {"<<", BinaryOp::LShift, Precedence::Shift},
    {">>", BinaryOp::RShift, Precedence::Shift},
    {"&", BinaryOp::BitAnd, Precedence::BitAnd},
    {"^", BinaryOp::BitXor, Precedence::BitXor},
    {"|", BinaryOp::BitOr, Precedence::BitOr},
});

constexpr auto kExpressionStarts = std::to_array<std::string_view>(
    {"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None", "True", "False"});

Precedence tighter(Precedence precedence) { return static_cast<Precedence>(static_cast<int>(precedence) + 1); }

}  // namespace

bool Grammar::at_expression() const {
  if (at(TokenKind::Name) || at(TokenKind::Number) || at(TokenKind::String) || at(TokenKind::FStringStart)) return true;
  return std::ranges::find(kExpressionStarts, symbol_) != kExpressionStarts.end();
}

const Expr* Grammar::expression() {
  if (at("lambda")) return lambda();
  const uint32_t begin = here();
  const Expr* body = operation(Precedence::Or);
  if (!accept("if")) return body;
  const Descent descent(*this);
  auto* node = module_.make<Conditional>();
  node->body = body;
  node->test = operation(Precedence::Or);
  if (!accept("else")) fail_expected("`else`", "a conditional expression is `a if condition else b`");
  node->orelse = expression();
  return finish(node, begin);
}

const Expr* Grammar::named_expression() {
  if (!at(TokenKind::Name) || !next_is(":=")) return expression();
  auto* node = module_.make<Named>();
  node->target = name_node(identifier());
  advance();
  node->value = expression();
  return finish(node, node->target->span.begin);
}

const Expr* Grammar::starred_or(Rule rule) {
  if (!at("*")) return (this->*rule)();
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Starred>();
  node->value = (this->*rule)();
  return finish(node, begin);
}

const Expr* Grammar::item_or_tuple(Rule item) {
  const uint32_t begin = here();
  const Expr* first = (this->*item)();
  if (!at(",")) return first;
  auto* node = module_.make<Tuple>();
  node->items = {first};
  while (accept(",") && (at_expression() || (item == &Grammar::slice && at(":"))))
    node->items.push_back((this->*item)());
  return finish(node, begin);
}

const Expr* Grammar::value() {
  if (at("yield")) return yield();
  const Expr* expr = item_or_tuple(&Grammar::star_expression);
  check_not_starred(*expr);
  return expr;
}

const Expr* Grammar::yield() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Yield>();
  if (accept("from")) {
    node->value = expression();
  } else if (at_expression()) {
    node->value = value();
  }
  return finish(node, begin);
}

const Expr* Grammar::lambda() {
  const Descent descent(*this);
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Lambda>();
  node->parameters = parameters(":");
  node->body = expression();
  return finish(node, begin);
}

const Expr* Grammar::operation(Precedence lowest) {
  const Descent descent(*this);
  const uint32_t begin = here();
  const Expr* left = prefix_operation(lowest);
  while (!symbol_.empty()) {
    const auto* rule = std::ranges::find(kBinaryRules, symbol_, &BinaryRule::symbol);
    if (rule != kBinaryRules.end() && rule->precedence >= lowest) {
      advance();
      auto* node = module_.make<Binary>();
      node->op = rule->op;
      node->left = left;
      node->right = operation(rule->op == BinaryOp::Pow ? Precedence::Sign : tighter(rule->precedence));
      left = finish(node, begin);
    } else if (lowest <= Precedence::Compare && comparison_here()) {
      left = comparison_chain(left, begin);
    } else if ((lowest <= Precedence::And && at("and")) || (lowest == Precedence::Or && at("or"))) {
      left = boolean_chain(left, begin);
    } else {
      break;
    }
  }
  return left;
}

const Expr* Grammar::prefix_operation(Precedence lowest) {
  if (symbol_.empty()) return primary();
  const uint32_t begin = here();
  for (const UnaryOp op : {UnaryOp::Minus, UnaryOp::Plus, UnaryOp::Invert, UnaryOp::Not}) {
    const Precedence precedence = op == UnaryOp::Not ? Precedence::Not : Precedence::Sign;
    if (precedence < lowest || !accept(spelling(op))) continue;
    auto* node = module_.make<Unary>();
    node->op = op;
    node->operand = operation(precedence);
    return finish(node, begin);
  }
  if (!accept("await")) return primary();
  auto* node = module_.make<Await>();
  node->value = primary();
  return finish(node, begin);
}

const Expr* Grammar::boolean_chain(const Expr* first, uint32_t begin) {
  const std::string_view keyword = symbol_;
  auto* node = module_.make<BoolOp>();
  node->is_and = at("and");
  node->values = {first};
  while (accept(keyword)) node->values.push_back(operation(node->is_and ? Precedence::Not : Precedence::And));
  return finish(node, begin, node->values.size() - 1);
}

std::optional<CompareOp> Grammar::comparison_here() const {
  if (at("is") && next_is("not")) return CompareOp::IsNot;
  if (at("not") && next_is("in")) return CompareOp::NotIn;
  for (const CompareOp op : {CompareOp::Eq, CompareOp::NotEq, CompareOp::Lt, CompareOp::LtE, CompareOp::Gt,
                             CompareOp::GtE, CompareOp::Is, CompareOp::In}) {
    if (at(spelling(op))) return op;
  }
  return std::nullopt;
}

const Expr* Grammar::comparison_chain(const Expr* first, uint32_t begin) {
  auto* node = module_.make<Compare>();
  node->operands = {first};
  while (const std::optional<CompareOp> op = comparison_here()) {
    advance();
    if (op == CompareOp::IsNot || op == CompareOp::NotIn) advance();
    node->ops.push_back(*op);
    node->operands.push_back(bitwise_or());
  }
  return finish(node, begin, node->ops.size());
}

const Expr* Grammar::primary() {
  const uint32_t begin = here();
  const Expr* expr = atom();
  while (true) {
    if (at(".")) {
      expr = attribute(expr, begin);
    } else if (at("(")) {
      auto* node = module_.make<Call>();
      node->function = expr;
      arguments(node->arguments, node->keywords);
      expr = finish(node, begin);
    } else if (accept("[")) {
      auto* node = module_.make<Subscript>();
      node->value = expr;
      node->index = index();
      close("]");
      expr = finish(node, begin);
    } else {
      return expr;
    }
  }
}

const Expr* Grammar::attribute(const Expr* value, uint32_t begin) {
  advance();
  auto* node = module_.make<Attribute>();
  node->value = value;
  node->name = identifier();
  return finish(node, begin);
}

void Grammar::arguments(Exprs& positional, std::vector<Keyword>& keywords) {
  const uint32_t open = advance().begin;
  std::unordered_set<std::string> names;
  while (!at(")")) {
    if (accept("**")) {
      keywords.push_back({{}, expression()});
    } else if ((at(TokenKind::Name) || at(TokenKind::Keyword)) && next_is("=")) {
      Identifier name = identifier();
      if (!names.insert(name.text).second) {
        fail(Problem::RepeatedName, name.span, fmt::format("the argument `{}` is given twice", name.text),
             "remove one of them");
      }
      advance();
      keywords.push_back({std::move(name), expression()});
    } else {
      const Expr* argument = star_named_expression();
      if (at_comprehension()) {
        Comprehension* node = comprehension(Comprehension::Form::Generator, argument);
        if (!positional.empty() || !keywords.empty() || !accept(")")) {
          fail(Problem::Syntax, span_from(argument->span.begin), "a generator expression must be the only argument",
               "put it in parentheses");
        }
        positional.push_back(finish(node, open, node->clauses.size()));
        return;
      }
      if (!keywords.empty() && (!argument->is<Starred>() || names.size() < keywords.size())) {
        fail(Problem::ArgumentOrder, argument->span, "a positional argument follows a keyword argument",
             "move it before the keyword arguments");
      }
      positional.push_back(argument);
    }
    if (!accept(",")) break;
  }
  close(")");
}

const Expr* Grammar::slice() {
  const uint32_t begin = here();
  const Expr* lower = at(":") ? nullptr : star_named_expression();
  if (!accept(":")) return lower;
  if (lower != nullptr) check_not_starred(*lower);
  auto* node = module_.make<Slice>();
  node->lower = lower;
  if (at_expression()) node->upper = expression();
  if (accept(":") && at_expression()) node->step = expression();
  return finish(node, begin);
}

const Expr* Grammar::index() {
  const Expr* expr = item_or_tuple(&Grammar::slice);
  if (!expr->is<Starred>()) return expr;
  auto* node = module_.make<Tuple>();
  node->items = {expr};
  return finish(node, expr->span.begin);
}

const Expr* Grammar::atom() {
  if (at(TokenKind::Name)) return name_node(identifier());
  if (at(TokenKind::String) || at(TokenKind::FStringStart)) return strings();
  if (at("(")) return parenthesized();
  if (at("[")) return bracketed();
  if (at("{")) return braced();
  auto* node = module_.make<Constant>();
  if (at(TokenKind::Number)) {
    decode_number(text_of(peek()), *node);
  } else if (at("True") || at("False")) {
    node->type = Constant::Type::Bool;
    node->integer = at("True") ? 1 : 0;
  } else if (at("...")) {
    node->type = Constant::Type::Ellipsis;
  } else if (!at("None")) {
    const std::string_view before = span_from(0).text();
    const bool c_step = before.ends_with("++") || before.ends_with("--");
    fail_expected("an expression", c_step ? fmt::format("Python has no `{0}{0}`; write `{0}= 1`", before.back()) : "");
  }
  return finish(node, advance().begin);
}

const Expr* Grammar::parenthesized() {
  const uint32_t begin = advance().begin;
  const Expr* first = nullptr;
  if (!at(")")) first = at("yield") ? yield() : star_named_expression();
  if (first != nullptr && at_comprehension()) {
    Comprehension* node = comprehension(Comprehension::Form::Generator, first, ")");
    return finish(node, begin, node->clauses.size());
  }
  if (first != nullptr && accept(")")) {
    check_not_starred(*first);
    return first;
  }
  auto* node = module_.make<Tuple>();
  node->items = remaining_items(first, ")");
  return finish(node, begin);
}

const Expr* Grammar::bracketed() {
  const uint32_t begin = advance().begin;
  const Expr* first = at("]") ? nullptr : star_named_expression();
  if (first != nullptr && at_comprehension())
    return finish(comprehension(Comprehension::Form::List, first, "]"), begin);
  auto* node = module_.make<List>();
  node->items = remaining_items(first, "]");
  return finish(node, begin);
}

const Expr* Grammar::braced() {
  const uint32_t begin = advance().begin;
  if (at("}") || at("**")) return dict(nullptr, begin);
  const Expr* first = star_named_expression();
  if (at(":")) return dict(first, begin);
  if (at_comprehension()) return finish(comprehension(Comprehension::Form::Set, first, "}"), begin);
  auto* node = module_.make<Set>();
  node->items = remaining_items(first, "}");
  return finish(node, begin);
}

const Expr* Grammar::dict(const Expr* first_key, uint32_t begin) {
  auto* node = module_.make<Dict>();
  for (const Expr* key = first_key; !at("}"); key = nullptr) {
    if (key != nullptr || !accept("**")) {
      if (key == nullptr) key = expression();
      check_not_starred(*key);
      expect(":");
    }
    const Expr* item = expression();
    if (key != nullptr && node->keys.empty() && at_comprehension()) {
      Comprehension* whole = comprehension(Comprehension::Form::Dict, key, "}");
      whole->value = item;
      return finish(whole, begin);
    }
    node->keys.push_back(key);
    node->values.push_back(item);
    if (!accept(",")) break;
  }
  close("}");
  return finish(node, begin);
}

Exprs Grammar::remaining_items(const Expr* first, std::string_view bracket) {
  Exprs items;
  if (first != nullptr) {
    items.push_back(first);
    while (accept(",") && !at(bracket)) items.push_back(star_named_expression());
  }
  close(bracket);
  return items;
}

Comprehension* Grammar::comprehension(Comprehension::Form form, const Expr* element, std::string_view bracket) {
  check_not_starred(*element);
  auto* node = module_.make<Comprehension>();
  node->form = form;
  node->element = element;
  while (at_comprehension()) {
    Comprehension::Clause clause;
    clause.is_async = accept("async");
    expect("for");
    clause.target = targets();
    clause.iterable = operation(Precedence::Or);
    while (accept("if")) clause.conditions.push_back(operation(Precedence::Or));
    node->clauses.push_back(std::move(clause));
  }
  if (!bracket.empty()) close(bracket);
  return node;
}

const Expr* Grammar::targets() {
  const Expr* target = item_or_tuple(&Grammar::star_target);
  check_not_starred(*target);
  check_target(*target);
  expect("in");
  return target;
}

void Grammar::check_target(const Expr& target, std::string_view action) const {
  if (target.is<Name>() || target.is<Attribute>() || target.is<Subscript>()) return;
  if (const auto* starred = target.get_if<Starred>()) return check_target(*starred->value, action);
  const Exprs* items = written_items(target);
  if (items == nullptr) {
    fail(Problem::WrongTarget, target.span, fmt::format("cannot {} {}", action, describe(target)),
         target.is<Call>() ? "an array is indexed with square brackets: `a[i]`"
                           : "only a name, an item or an attribute can stand here; to compare, write `==`");
  }
  int stars = 0;
  for (const Expr* item : *items) {
    if (item->is<Starred>() && ++stars > 1)
      fail(Problem::WrongTarget, item->span, "only one target may be starred", "remove this `*`");
    check_target(*item, action);
  }
}

void Grammar::check_not_starred(const Expr& expr) const {
  if (expr.is<Starred>()) {
    fail(Problem::Syntax, expr.span, "a starred expression cannot stand here",
         "remove the `*`; to read through a pointer, write `p[0]`");
  }
}

}  // namespace cudapy::syntax
