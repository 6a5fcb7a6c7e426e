#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/emit/context.h"
#include "compiler/emit/lines.h"
#include "compiler/emit/names.h"
#include "compiler/emit/parameters.h"
#include "compiler/emit/reading.h"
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
  /// Where C++ will convert it to its type, as in an assignment or an index.
  Text print_loosely(ir::Expr e);
  /// The opposite of a condition.
  Text print_negated(ir::Expr condition);

  /// Adds `const type name = code;` and returns the name.
  std::string declare(ir::Type type, std::string_view users_name, const std::string& code);
  /// From here to the end of the scope, `e` is printed as `name`.
  void bind(ir::Expr e, std::string name) { bind(e, Text{std::move(name)}); }
  void bind(ir::Expr e, Text text);
  bool is_used(ir::Expr e) const { return uses_.contains(e); }
  bool is_used_once(ir::Expr e) const { return is_used(e) && uses_.find(e)->second == 1; }
  /// Whether the load that gives it can be written where it is used.
  bool may_defer(ir::Expr loaded) const {
    return context_.for_reading && loaded->name.empty() && !reading_.held.contains(loaded);
  }

  /// Names that are bound after `enter_scope` are forgotten by the matching `leave_scope`.
  void enter_scope() { scopes_.push_back(bound_.size()); }
  void leave_scope();

 private:
  void count_use(ir::Expr e);
  bool needs_name(ir::Expr e);
  bool is_widened(ir::Expr e) const;
  Text name(ir::Expr e, const Text& value);
  Text spell(ir::Expr e);
  Text spell_offset(ir::Expr e);
  Text spell_thread(ir::Expr e);
  Text spell_comparison(ir::Expr e, bool negated);
  Text spell_address(ir::Expr e);
  Text spell_arithmetic(ir::Expr e, std::string_view symbol, Precedence precedence, std::string_view helper);
  Text spell_division(ir::Expr e, std::string_view symbol, std::string_view helper);
  bool may_trap(ir::Expr e) const;
  Text spell_logic(ir::Expr e);
  Text spell_extremum(ir::Expr e);
  Text spell_bitcast(ir::Expr e);
  Text spell_math(ir::Expr e);
  Text spell_bit_function(ir::Expr e);
  Text infix(ir::Expr e, std::string_view symbol, Precedence precedence);
  std::pair<Text, Text> sides(ir::Expr left, ir::Expr right);
  Text helper(Part part, std::string_view function, ir::Expr e);
  std::string constness(ir::Expr pointer) const;

  const Context& context_;
  const Parameters* parameters_;
  Names& names_;
  Lines& lines_;
  ir::NodeMap<uint32_t> uses_;
  Reading reading_;
  ir::NodeMap<Text> name_of_;
  std::vector<ir::Expr> bound_;
  std::vector<size_t> scopes_;
};

}  // namespace cudapy::emit
