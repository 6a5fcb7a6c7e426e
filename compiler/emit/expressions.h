#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/emit/context.h"
#include "compiler/emit/lines.h"
#include "compiler/emit/names.h"
#include "compiler/emit/parameters.h"
#include "compiler/emit/spelling.h"
#include "compiler/ir/node_map.h"

namespace cudapy::emit {

/// Prints the expressions of one function. A node with one use is printed in place. One with several is named by a line
/// added to `lines` at its first use in a scope, so nothing is computed ahead of the statement that needs it.
class Expressions {
 public:
  /// `parameters` is null in a helper.
  Expressions(const Context& context, const ir::Function& function, const Parameters* parameters, Names& names,
              Lines& lines);

  Text print(ir::Expr e);
  std::vector<Text> print(std::span<const ir::Expr> expressions);
  /// As a name or a literal, for code that evaluates it repeatedly.
  Text print_named(ir::Expr e);
  /// The opposite of a condition.
  Text print_negated(ir::Expr condition);

  /// Adds `const type name = code;` and returns the name.
  std::string declare(ir::Type type, std::string_view users_name, const std::string& code);
  /// From here to the end of the scope, `e` is printed as `name`.
  void bind(ir::Expr e, std::string name);
  bool is_used(ir::Expr e) const { return uses_.contains(e); }

  /// Names that are bound after `enter_scope` are forgotten by the matching `leave_scope`.
  void enter_scope() { scopes_.push_back(bound_.size()); }
  void leave_scope();

 private:
  void count_use(ir::Expr e);
  Text name(ir::Expr e, const Text& value);
  Text spell(ir::Expr e);
  Text spell_address(ir::Expr e);
  Text spell_arithmetic(ir::Expr e, std::string_view symbol, Precedence precedence, std::string_view helper);
  Text spell_division(ir::Expr e, std::string_view symbol, std::string_view helper);
  Text spell_logic(ir::Expr e);
  Text spell_extremum(ir::Expr e);
  Text spell_bitcast(ir::Expr e);
  Text spell_math(ir::Expr e);
  Text spell_bit_function(ir::Expr e);
  Text infix(ir::Expr e, std::string_view symbol, Precedence precedence);
  Text helper(Part part, std::string_view function, ir::Expr e);
  std::string constness(ir::Expr pointer) const;

  const Context& context_;
  const Parameters* parameters_;
  Names& names_;
  Lines& lines_;
  ir::NodeMap<uint32_t> uses_;
  ir::NodeMap<std::string> name_of_;
  std::vector<ir::Expr> bound_;
  std::vector<size_t> scopes_;
};

}  // namespace cudapy::emit
