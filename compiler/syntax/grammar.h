#pragma once

// The recursive-descent parser behind parser.h. Its rules are defined in the `grammar_*.cpp` files.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/ast.h"
#include "compiler/syntax/lexer.h"
#include "compiler/syntax/literals.h"

namespace cudapy::syntax {

/// From the loosest binding to the tightest.
enum class Precedence : uint8_t { Or, And, Not, Compare, BitOr, BitXor, BitAnd, Shift, Sum, Product, Sign, Power };

class Grammar {
 public:
  Grammar(Module& module, Layout layout);

  Block whole_module();
  const Expr* whole_expression();
  const Expr* lambda_at(uint32_t offset);

 private:
  using Rule = const Expr* (Grammar::*)();

  /// Counts one level of the parser's own recursion while it lives.
  class Descent {
   public:
    explicit Descent(Grammar& grammar);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --grammar_.depth_; }

   private:
    Grammar& grammar_;
  };

  /// What encloses the statement being read.
  struct Context {
    bool in_function = false;
    bool in_loop = false;
    int branches = 0;
  };

  // Tokens and errors: grammar.cpp.
  const Token& peek(size_t ahead = 0) const;
  std::string_view text_of(const Token& token) const;
  Span span_of(const Token& token) const { return {&module_.file(), token.begin, token.end}; }
  Span span_from(uint32_t begin) const { return {&module_.file(), begin, previous_end_}; }
  uint32_t here() const { return peek().begin; }
  /// Whether the next token is this keyword or operator.
  bool at(std::string_view symbol) const { return symbol_ == symbol; }
  bool at(TokenKind kind) const { return peek().kind == kind; }
  bool at_word(std::string_view word) const { return at(TokenKind::Name) && text_of(peek()) == word; }
  bool next_is(std::string_view symbol) const;
  std::vector<Span> comments_between(uint32_t begin, uint32_t end) const;
  void seek(size_t index);
  Token advance();
  template <class Wanted>
  bool accept(Wanted wanted) {
    if (!at(wanted)) return false;
    advance();
    return true;
  }
  void expect(std::string_view symbol);
  /// Expects the bracket that ends a list of items.
  void close(std::string_view bracket);
  Identifier identifier();
  [[noreturn]] void fail(Problem kind, Span span, std::string message, std::string fix) const;
  [[noreturn]] void fail_expected(std::string_view what, std::string fix = "") const;
  [[noreturn]] void fail_too_deep(Span span) const;
  /// Completes a node that began at `begin` and ends with the last token read. `links` counts a chain's operands.
  const Expr* finish(Expr* node, uint32_t begin, size_t links = 1);
  const Stmt* finish(Stmt* node, uint32_t begin) const;
  const Name* name_node(const Identifier& identifier);

  // grammar_expressions.cpp
  bool at_expression() const;
  bool at_comprehension() const { return at("for") || at("async"); }
  const Expr* expression();
  const Expr* named_expression();
  const Expr* starred_or(Rule rule);
  const Expr* star_expression() { return starred_or(&Grammar::expression); }
  const Expr* star_named_expression() { return starred_or(&Grammar::named_expression); }
  const Expr* star_target() { return starred_or(&Grammar::bitwise_or); }
  const Expr* bitwise_or() { return operation(Precedence::BitOr); }
  /// One item, or a Tuple of them if there is a comma.
  const Expr* item_or_tuple(Rule item);
  /// What may stand on the right of `=`.
  const Expr* value();
  const Expr* yield();
  const Expr* lambda();
  const Expr* operation(Precedence lowest);
  const Expr* prefix_operation(Precedence lowest);
  const Expr* boolean_chain(const Expr* first, uint32_t begin);
  std::optional<CompareOp> comparison_here() const;
  const Expr* comparison_chain(const Expr* first, uint32_t begin);
  const Expr* primary();
  const Expr* attribute(const Expr* value, uint32_t begin);
  void arguments(Exprs& positional, std::vector<Keyword>& keywords);
  const Expr* slice();
  const Expr* index();
  const Expr* atom();
  const Expr* parenthesized();
  const Expr* bracketed();
  const Expr* braced();
  const Expr* dict(const Expr* first_key, uint32_t begin);
  Exprs remaining_items(const Expr* first, std::string_view bracket);
  Comprehension* comprehension(Comprehension::Form form, const Expr* element, std::string_view bracket = "");
  const Expr* targets();
  void check_target(const Expr& target, std::string_view action = "assign to") const;
  void check_not_starred(const Expr& expr) const;

  // grammar_strings.cpp
  const Expr* strings();
  std::string text_without_comments(uint32_t begin, uint32_t end) const;
  void fstring_parts(FString& fstring, const StringStyle& style);
  void fstring_field(FString& fstring, StringStyle style);

  // grammar_definitions.cpp
  const Stmt* definition();
  const Stmt* function_definition(Exprs decorators, size_t first_token);
  const Stmt* class_definition(Exprs decorators);
  std::vector<Span> comments_above(size_t first_token) const;
  Block definition_body(std::string_view keyword, bool is_function);
  std::vector<Parameter> parameters(std::string_view closer);
  Parameter parameter(Parameter::Kind kind, bool annotated);
  void check_parameters(const std::vector<Parameter>& parameters) const;
  std::vector<Parameter> type_parameters();

  // grammar_statements.cpp
  void statement(Block& block);
  const Stmt* compound_statement();
  void simple_statements(Block& block);
  [[noreturn]] void fail_after(const Stmt& stmt) const;
  const Stmt* simple_statement();
  const Stmt* expression_statement();
  const Stmt* single_assignment(const Expr* target, uint32_t begin);
  const Stmt* jump();
  const Stmt* raise();
  const Stmt* assertion();
  const Stmt* deletion();
  const Stmt* global();
  const Stmt* type_alias();
  const Stmt* import();
  Identifier dotted_name();
  void colon(std::string_view keyword);
  Block suite(std::string_view keyword);
  Block else_suite();
  Block loop_suite(std::string_view keyword);
  const Stmt* if_statement();
  const Stmt* while_statement();
  const Stmt* for_statement();
  const Stmt* with_statement();
  bool at_parenthesized_items() const;
  const Stmt* try_statement();

  // grammar_patterns.cpp
  bool at_match() const;
  const Stmt* match_statement();
  const Expr* open_pattern();
  const Expr* star_pattern();
  const Expr* pattern();
  const Expr* closed_pattern();
  const Expr* named_pattern();
  const Expr* sequence_pattern();
  const Expr* mapping_pattern();

  Module& module_;
  Tokens lexed_;
  size_t index_ = 0;
  std::string_view symbol_;  ///< The next token's text if it is a keyword or an operator.
  uint32_t previous_end_ = 0;
  int depth_ = 0;
  Context context_;
};

}  // namespace cudapy::syntax
