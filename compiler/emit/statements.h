#pragma once

#include "compiler/emit/expressions.h"

namespace cudapy::emit {

/// Writes the statements that hold no blocks and jump nowhere.
class SimpleStatements {
 public:
  SimpleStatements(const Context& context, Expressions& expressions, Names& names, Lines& lines)
      : context_(context), prelude_(context.prelude), expressions_(expressions), names_(names), lines_(lines) {}

  void let(const ir::Stmt& stmt);
  void allocate(const ir::Stmt& stmt);
  void load(const ir::Stmt& stmt);
  void store(const ir::Stmt& stmt);
  void atomic(const ir::Stmt& stmt);
  void sync(const ir::Stmt& stmt);
  void call_helper(const ir::Stmt& stmt);
  void check(const ir::Stmt& stmt);
  void fail(const ir::Stmt& stmt);
  void check_stack(const ir::Stmt& stmt);
  void print(const ir::Stmt& stmt);
  /// `counter` names the variable that counts the iterations of the function's loops; it is empty outside of loops.
  void poll(const ir::Stmt& stmt, const std::string& counter);

 private:
  void define(ir::Expr result, const Text& value);
  /// Defines the statement's one result as `value`, or only evaluates that if there is none.
  void finish(const ir::Stmt& stmt, const Text& value);
  /// Of the element that an access names, or of the one `offset` further on.
  Text address(const ir::Stmt& stmt, size_t offset = 0);
  Text element(const ir::Stmt& stmt);
  /// A call of the prelude's `function` with the thread, the site and the values that follow the thread.
  std::string record(std::string_view function, const ir::Stmt& stmt);
  std::string failure(const ir::Stmt& stmt);

  const Context& context_;
  Prelude& prelude_;
  Expressions& expressions_;
  Names& names_;
  Lines& lines_;
};

}  // namespace cudapy::emit
