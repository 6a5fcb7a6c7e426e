#include <fmt/core.h>

#include <utility>

#include "compiler/support/limits.h"
#include "compiler/support/suggest.h"
#include "compiler/syntax/grammar.h"

namespace cudapy::syntax {
namespace {

/// The operator of `+=` and its like.
std::optional<BinaryOp> augmented_operator(std::string_view symbol) {
  if (!symbol.ends_with('=')) return std::nullopt;
  symbol.remove_suffix(1);
  for (int op = 0; op <= static_cast<int>(BinaryOp::BitXor); ++op) {
    if (spelling(static_cast<BinaryOp>(op)) == symbol) return static_cast<BinaryOp>(op);
  }
  return std::nullopt;
}

/// Advice on a statement that starts with this word, directly followed by another expression.
std::string fix_for_leading_word(const std::string& word) {
  for (const char* type : {"int", "float", "double", "bool", "long", "unsigned", "const", "auto", "var", "let"}) {
    if (word == type) return "variables are not declared in Python; write `x = 0`, or `x: int = 0`";
  }
  if (word == "void" || word == "function" || word == "__global__") return "a function starts with `def`";
  return did_you_mean(word,
                      {"assert", "class", "def", "elif", "for", "from", "if", "import", "raise", "return", "while"});
}

}  // namespace

void Grammar::statement(Block& block) {
  if (at(TokenKind::Indent)) {
    fail(Problem::Indentation, span_of(peek(1)), "this line is indented, but no block starts here",
         "line it up with the statement above");
  }
  if (at("else") || at("elif") || at("except") || at("finally")) {
    fail(Problem::Misplaced, span_of(peek()), fmt::format("this `{}` belongs to no statement", symbol_),
         fmt::format("line it up with its `{}`", symbol_.starts_with("el") ? "if" : "try"));
  }
  if (const Stmt* compound = compound_statement()) {
    block.push_back(compound);
  } else {
    simple_statements(block);
  }
}

const Stmt* Grammar::compound_statement() {
  if (at("if")) return if_statement();
  if (at("while")) return while_statement();
  if (at("for") || (at("async") && next_is("for"))) return for_statement();
  if (at("with") || (at("async") && next_is("with"))) return with_statement();
  if (at("try")) return try_statement();
  if (at("def") || at("class") || at("@") || (at("async") && next_is("def"))) return definition();
  return at_match() ? match_statement() : nullptr;
}

void Grammar::simple_statements(Block& block) {
  do {
    block.push_back(simple_statement());
  } while (accept(";") && !at(TokenKind::Newline));
  if (!accept(TokenKind::Newline)) fail_after(*block.back());
}

void Grammar::fail_after(const Stmt& stmt) const {
  std::string fix = at_expression() ? "an operator or a comma may be missing" : "";
  const Name* word = stmt.is<ExprStmt>() ? stmt.as<ExprStmt>().value->get_if<Name>() : nullptr;
  if (word != nullptr && at_expression()) {
    if (word->id == "print" || word->id == "exec") {
      fail(Problem::OtherLanguage, word->span, fmt::format("`{}` without parentheses is Python 2", word->id),
           fmt::format("write `{}(...)`", word->id));
    }
    if (std::string advice = fix_for_leading_word(word->id); !advice.empty()) fix = std::move(advice);
  }
  if (stmt.is<Raise>() && at(",")) fix = "`raise Error, message` is Python 2; write `raise Error(message)`";
  if (at(":=")) fix = "assign with `=`";
  fail_expected("the end of the statement", fix);
}

const Stmt* Grammar::simple_statement() {
  if (at("pass")) return finish(module_.make<Pass>(), advance().begin);
  if (at("return") || at("break") || at("continue")) return jump();
  if (at("raise")) return raise();
  if (at("assert")) return assertion();
  if (at("del")) return deletion();
  if (at("global") || at("nonlocal")) return global();
  if (at("import") || at("from")) return import();
  if (at_word("type") && peek(1).kind == TokenKind::Name) return type_alias();
  if (at(TokenKind::Keyword) && next_is("=")) identifier();  // Fails, and says that the word is taken.
  return expression_statement();
}

const Stmt* Grammar::expression_statement() {
  const uint32_t begin = here();
  const Expr* expr = value();
  if (at(":") || augmented_operator(symbol_)) return single_assignment(expr, begin);
  if (!at("=")) {
    auto* node = module_.make<ExprStmt>();
    node->value = expr;
    return finish(node, begin);
  }
  auto* node = module_.make<Assign>();
  for (; accept("="); expr = value()) {
    check_target(*expr);
    node->targets.push_back(expr);
  }
  node->value = expr;
  return finish(node, begin);
}

const Stmt* Grammar::single_assignment(const Expr* target, uint32_t begin) {
  if (at(":") && peek(1).kind == TokenKind::Newline) {
    fail(Problem::Syntax, span_of(peek()), "invalid syntax: this statement does not start a block",
         "remove the `:`, or check the line's first word");
  }
  check_target(*target);
  if (written_items(*target) != nullptr) {
    fail(Problem::WrongTarget, target->span, fmt::format("`{}` takes a single target", symbol_),
         "write one statement for each");
  }
  if (const std::optional<BinaryOp> op = augmented_operator(text_of(advance()))) {
    auto* node = module_.make<AugAssign>();
    node->target = target;
    node->op = *op;
    node->value = value();
    return finish(node, begin);
  }
  auto* node = module_.make<AnnAssign>();
  node->target = target;
  node->annotation = expression();
  if (accept("=")) node->value = value();
  return finish(node, begin);
}

const Stmt* Grammar::jump() {
  const bool returns = at("return");
  if (!(returns ? context_.in_function : context_.in_loop)) {
    fail(Problem::Misplaced, span_of(peek()),
         fmt::format("`{}` is outside any {}", symbol_, returns ? "function" : "loop"),
         returns ? "indent it to the function's body" : "check its indentation; to leave a function, write `return`");
  }
  if (at("break")) return finish(module_.make<Break>(), advance().begin);
  if (at("continue")) return finish(module_.make<Continue>(), advance().begin);
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Return>();
  if (at_expression()) node->value = value();
  return finish(node, begin);
}

const Stmt* Grammar::raise() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Raise>();
  if (at_expression()) {
    node->exception = expression();
    if (accept("from")) node->cause = expression();
  }
  return finish(node, begin);
}

const Stmt* Grammar::assertion() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Assert>();
  node->test = expression();
  if (accept(",")) node->message = expression();
  return finish(node, begin);
}

const Stmt* Grammar::deletion() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Delete>();
  do {
    node->targets.push_back(bitwise_or());
    check_target(*node->targets.back(), "delete");
  } while (accept(",") && at_expression());
  return finish(node, begin);
}

const Stmt* Grammar::global() {
  auto* node = module_.make<Global>();
  node->is_nonlocal = at("nonlocal");
  const uint32_t begin = advance().begin;
  do {
    node->names.push_back(identifier());
  } while (accept(","));
  return finish(node, begin);
}

const Stmt* Grammar::type_alias() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<TypeAlias>();
  node->name = name_node(identifier());
  node->type_parameters = type_parameters();
  expect("=");
  node->value = expression();
  return finish(node, begin);
}

const Stmt* Grammar::import() {
  const uint32_t begin = here();
  auto* node = module_.make<Import>();
  node->is_from = accept("from");
  if (node->is_from) {
    while (at(".") || at("...")) node->level += static_cast<int>(text_of(advance()).size());
    if (node->level == 0 || !at("import")) node->module = dotted_name().text;
  }
  expect("import");
  if (node->is_from && at("*")) {
    node->names.push_back({{"*", span_of(advance())}});
    return finish(node, begin);
  }
  const bool enclosed = node->is_from && accept("(");
  do {
    Import::Alias alias{node->is_from ? identifier() : dotted_name()};
    if (accept("as")) alias.alias = identifier();
    node->names.push_back(std::move(alias));
  } while (accept(",") && !at(")"));
  if (enclosed) close(")");
  return finish(node, begin);
}

Identifier Grammar::dotted_name() {
  Identifier name = identifier();
  while (accept(".")) name.text += "." + identifier().text;
  name.span.end = previous_end_;
  return name;
}

void Grammar::colon(std::string_view keyword) {
  if (accept(":")) return;
  std::string fix = fmt::format("end the `{}` line with a colon", keyword);
  if (at("{")) fix = "a block starts with a colon and is indented; it has no braces";
  if (keyword == "else" && at("if")) fix = "write `elif`";
  if (keyword == "except" && at(",")) fix = "write `except Error as name`, or put several errors in parentheses";
  fail_expected("`:`", fix);
}

Block Grammar::suite(std::string_view keyword) {
  colon(keyword);
  Block block;
  if (!accept(TokenKind::Newline)) {
    simple_statements(block);
    return block;
  }
  if (!accept(TokenKind::Indent)) {
    fail(Problem::Indentation, peek().kind < TokenKind::Newline ? span_of(peek()) : span_from(previous_end_ - 1),
         fmt::format("expected an indented block after `{}`", keyword),
         "indent its body, or write `pass` for an empty one");
  }
  while (!accept(TokenKind::Dedent)) statement(block);
  return block;
}

Block Grammar::else_suite() { return accept("else") ? suite("else") : Block(); }

Block Grammar::loop_suite(std::string_view keyword) {
  const bool outer = std::exchange(context_.in_loop, true);
  Block body = suite(keyword);
  context_.in_loop = outer;
  return body;
}

const Stmt* Grammar::if_statement() {
  const uint32_t begin = here();
  const int outer = context_.branches;
  auto* node = module_.make<If>();
  do {
    if (++context_.branches > limits::kTreeDepth) {
      fail(Problem::NestedTooDeeply, span_of(peek()),
           fmt::format("too many branches: the limit is {}", limits::kTreeDepth),
           "look the value up in a table, or split the chain among functions");
    }
    const std::string_view keyword = text_of(advance());
    node->branches.push_back({named_expression(), suite(keyword)});
  } while (at("elif"));
  node->orelse = else_suite();
  context_.branches = outer;
  return finish(node, begin);
}

const Stmt* Grammar::while_statement() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<While>();
  node->test = named_expression();
  node->body = loop_suite("while");
  node->orelse = else_suite();
  return finish(node, begin);
}

const Stmt* Grammar::for_statement() {
  const uint32_t begin = here();
  auto* node = module_.make<For>();
  node->is_async = accept("async");
  advance();
  const size_t declared = peek(2).kind == TokenKind::Name ? 1 : 0;
  if (at("(") && text_of(peek(2 + declared)) == "=") {
    fail(Problem::OtherLanguage, span_of(peek()), "invalid syntax: this is C's `for`",
         "write `for i in range(start, stop):`");
  }
  node->target = targets();
  node->iterable = value();
  node->body = loop_suite("for");
  node->orelse = else_suite();
  return finish(node, begin);
}

const Stmt* Grammar::with_statement() {
  const uint32_t begin = here();
  auto* node = module_.make<With>();
  accept("async");
  advance();
  const bool enclosed = at_parenthesized_items() && accept("(");
  do {
    With::Item item{expression()};
    if (accept("as")) {
      item.target = bitwise_or();
      check_target(*item.target);
    }
    node->items.push_back(item);
  } while (accept(",") && !at(")"));
  if (enclosed) close(")");
  node->body = suite("with");
  return finish(node, begin);
}

bool Grammar::at_parenthesized_items() const {
  if (!at("(") || next_is(")")) return false;
  int depth = 0;
  std::string_view previous;
  for (size_t ahead = 0; peek(ahead).kind < TokenKind::Newline; ++ahead) {
    const std::string_view text = peek(ahead).kind <= TokenKind::Operator ? text_of(peek(ahead)) : "";
    if (text == "(" || text == "[" || text == "{") ++depth;
    if (text == ")" || text == "]" || text == "}") --depth;
    if (depth == 0) return text_of(peek(ahead + 1)) == ":";
    // These can only be part of one expression in parentheses.
    const bool starred = text == "*" && (previous == "(" || previous == ",");
    if (depth == 1 && (starred || text == "for" || text == "yield" || text == ":=")) return false;
    previous = text;
  }
  return false;
}

const Stmt* Grammar::try_statement() {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<Try>();
  node->body = suite("try");
  if (!at("except") && !at("finally")) fail_expected("`except` or `finally`", "add one, lined up with the `try`");
  while (accept("except")) {
    accept("*");
    Try::Handler handler;
    if (at_expression()) {
      handler.type = expression();
      if (accept("as")) handler.name = identifier();
    }
    handler.body = suite("except");
    node->handlers.push_back(std::move(handler));
  }
  node->orelse = else_suite();
  if (accept("finally")) node->finally = suite("finally");
  return finish(node, begin);
}

}  // namespace cudapy::syntax
