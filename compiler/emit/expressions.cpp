#include "compiler/emit/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace cudapy::emit {
namespace {

using ir::Expr;
using ir::Op;

Text spell_special(Expr e, std::string_view type) {
  if (e->special() < ir::Special::RealThreadIndex)
    throw InternalError("a thread position was not lowered before the emitter");
  constexpr std::array kVariables = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
  const int which = static_cast<int>(e->special()) - static_cast<int>(ir::Special::RealThreadIndex);
  const Text variable{fmt::format("{}.{}", kVariables[which], "xyz"[e->axis()])};
  return type.empty() ? variable : call(type, {variable});
}

Text prefix(char symbol, const Text& operand) {
  return {symbol + operand.within(Precedence::Primary), Precedence::Unary};
}

}  // namespace

Expressions::Expressions(const Context& context, const ir::Function& function, const Parameters* parameters,
                         Names& names, Lines& lines)
    : context_(context), parameters_(parameters), names_(names), lines_(lines) {
  ir::walk_uses(function.body, [this](Expr e) { count_use(e); });
  if (context.for_reading) reading_ = read_ahead(function);
}

void Expressions::count_use(Expr e) {
  if (++uses_[e] > 1) return;
  for (const Expr operand : e->operands) count_use(operand);
}

Text Expressions::print(Expr e) {
  if (const auto found = name_of_.find(e); found != name_of_.end()) return found->second;
  const Text text = spell(e);
  return needs_name(e) ? name(e, text) : text;
}

bool Expressions::needs_name(Expr e) {
  return context_.for_reading ? reading_.repeated.contains(e) : !e->operands.empty() && uses_[e] > 1;
}

// Whether it is an int64 that reads better as the narrower number that it is made from.
bool Expressions::is_widened(Expr e) const {
  if (!context_.for_reading || e->type != ir::kInt64 || name_of_.contains(e) || reading_.repeated.contains(e))
    return false;
  if (const auto value = ir::as_integer(e)) return *value > INT32_MIN && *value <= INT32_MAX;
  return e->op == Op::Convert && (*e)[0]->type.is_integer() && (*e)[0]->type.bits() <= 32;
}

Text Expressions::print_loosely(Expr e) {
  if (!is_widened(e)) return print(e);
  if (const auto value = ir::as_integer(e))
    return {std::to_string(*value), *value < 0 ? Precedence::Unary : Precedence::Primary};
  return (*e)[0]->op == Op::Special ? spell_special((*e)[0], "") : print((*e)[0]);
}

std::vector<Text> Expressions::print(std::span<const Expr> expressions) {
  std::vector<Text> texts;
  for (const Expr e : expressions) texts.push_back(print(e));
  return texts;
}

Text Expressions::print_named(Expr e) {
  const Text text = print(e);
  return e->operands.empty() || name_of_.contains(e) ? text : name(e, text);
}

Text Expressions::print_negated(Expr condition) {
  if (!needs_name(condition) && !name_of_.contains(condition)) {
    const bool is_order = condition->op == Op::Less || condition->op == Op::LessEqual;
    if (context_.for_reading && is_order && (*condition)[0]->type.is_integer())
      return spell_comparison(condition, true);
    if (condition->op == Op::Not) return print((*condition)[0]);
    if (condition->op == Op::Equal) return infix(condition, "!=", Precedence::Comparison);
    if (condition->op == Op::NotEqual) return infix(condition, "==", Precedence::Comparison);
  }
  return prefix('!', print(condition));
}

Text Expressions::name(Expr e, const Text& value) {
  std::string variable;
  if (e->type.is_pointer() && !constness(e).empty()) {
    variable = names_.fresh("");
    lines_.add(fmt::format("const {} const {} = {};", type_name(e->type, context_.prelude), variable, value.code));
  } else {
    variable = declare(e->type, e->type == ir::kThread ? "thread" : "", value.code);
  }
  bind(e, variable);
  return {variable};
}

std::string Expressions::declare(ir::Type type, std::string_view users_name, const std::string& code) {
  std::string variable = names_.fresh(users_name);
  // A thread is a cpy::Thread or, in a recursive function, a cpy::ThreadRef.
  const std::string spelled = type == ir::kThread ? "auto" : type_name(type, context_.prelude);
  lines_.add(type.is_pointer() ? fmt::format("{} const {} = {};", spelled, variable, code)
                               : fmt::format("const {} {} = {};", spelled, variable, code));
  return variable;
}

void Expressions::bind(Expr e, Text text) {
  name_of_[e] = std::move(text);
  bound_.push_back(e);
}

void Expressions::leave_scope() {
  for (; bound_.size() > scopes_.back(); bound_.pop_back()) name_of_.erase(bound_.back());
  scopes_.pop_back();
}

Text Expressions::spell(Expr e) {
  switch (e->op) {
    case Op::Constant: return literal(e, context_.prelude);
    case Op::Value: throw InternalError(fmt::format("the value `{}` is used out of its scope", e->name));
    case Op::Slot:
      if (parameters_ == nullptr) throw InternalError("a helper reads a slot after lowering");
      return parameters_->read(static_cast<uint32_t>(e->payload), e->type);
    case Op::Special: return spell_special(e, "i32");
    case Op::Address: return spell_address(e);

    case Op::Add: return spell_arithmetic(e, "+", Precedence::Sum, "add");
    case Op::Sub: return spell_arithmetic(e, "-", Precedence::Sum, "sub");
    case Op::Mul: return spell_arithmetic(e, "*", Precedence::Product, "mul");
    case Op::Neg:
      return is_signed(e->type.scalar) && !e->proven ? helper(Part::Integers, "neg", e) : prefix('-', print((*e)[0]));
    case Op::Div: return infix(e, "/", Precedence::Product);
    case Op::FloorDiv: return spell_division(e, "/", "floor_div");
    case Op::FloorMod: return spell_division(e, "%", "floor_mod");
    case Op::Power: return helper(Part::Integers, "power", e);
    case Op::ShiftLeft: return e->proven ? infix(e, "<<", Precedence::Bits) : helper(Part::Integers, "shift_left", e);
    case Op::ShiftRight: return e->proven ? infix(e, ">>", Precedence::Bits) : helper(Part::Integers, "shift_right", e);
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not: return spell_logic(e);
    case Op::Min:
    case Op::Max: return spell_extremum(e);
    case Op::Abs:
      if (e->type.is_integer()) return helper(Part::Integers, "abs", e);
      return call(e->type == ir::kFloat32 ? "fabsf" : "fabs", print(e->operands));
    case Op::Fma: return call(e->type == ir::kFloat32 ? "fmaf" : "fma", print(e->operands));

    case Op::Equal: return infix(e, "==", Precedence::Comparison);
    case Op::NotEqual: return infix(e, "!=", Precedence::Comparison);
    case Op::Less:
    case Op::LessEqual: return spell_comparison(e, false);
    case Op::AddFits:
    case Op::SubFits:
    case Op::MulFits: return helper(Part::Integers, name_of(e->op), e);
    case Op::Select: {
      for (const Expr side : {(*e)[1], (*e)[2]}) {
        if (context_.module.computes_both_sides && !may_trap(side)) print_named(side);
      }
      const std::vector<Text> parts = print(e->operands);
      return {
          fmt::format("{} ? {} : {}", parts[0].within(Precedence::Or), parts[1].within(Precedence::Or), parts[2].code),
          Precedence::Conditional};
    }

    case Op::Convert:
      if (context_.for_reading && (*e)[0]->op == Op::Special && e->type == ir::kInt64)
        return spell_special((*e)[0], "i64");
      return convert(print((*e)[0]), (*e)[0]->type.scalar, e->type.scalar, context_.prelude);
    case Op::Bitcast: return spell_bitcast(e);
    case Op::Math: return spell_math(e);

    case Op::WrapIndex: return helper(Part::Base, "wrap_index", e);
    case Op::InBounds: return helper(Part::Base, "in_bounds", e);
    case Op::Axis: return spell_offset(e);
    case Op::Advance: return infix(e, "+", Precedence::Sum);

    case Op::MakeThread: return spell_thread(e);
    case Op::EnterCall: {
      const uint64_t site = e->payload >> ir::kCallSiteBits == 0 ? e->payload : 0;
      return call("cpy::enter_call", {print((*e)[0]), {std::to_string(site)}});
    }
  }
  throw InternalError("unknown operation");
}

// An offset into an array that exists cannot overflow.
Text Expressions::spell_offset(Expr e) {
  if (!context_.for_reading) throw InternalError("an axis was not flattened before the emitter");
  const bool is_first = ir::as_integer((*e)[0]) == 0;
  const Text rest = is_first ? Text{} : print((*e)[0]);
  Text term;
  if (ir::as_integer((*e)[2]) == 1) {
    term = is_first ? print((*e)[1]) : print_loosely((*e)[1]);
  } else if (ir::as_integer((*e)[1]) == 1) {
    term = print((*e)[2]);
  } else {
    const auto [position, stride] = sides((*e)[1], (*e)[2]);
    term = binary(position, "*", Precedence::Product, stride);
  }
  return is_first ? term : binary(rest, "+", Precedence::Sum, term);
}

Text Expressions::spell_thread(Expr e) {
  if (!context_.for_reading || context_.stack_margin_bytes != 0) return helper(Part::Thread, "make_thread", e);
  context_.prelude.need(Part::Thread);
  const std::vector<Text> parts = print(e->operands);
  return {fmt::format("cpy::Thread{{{}, {}, {}, {}, {}}}", parameters_->status(), parts[1].code, parts[3].code,
                      parts[4].code, parts[5].code)};
}

Text Expressions::spell_comparison(Expr e, bool negated) {
  // The IR has no `>`. What is fixed for the launch reads better on the right.
  const auto fixedness = [](Expr side) { return side->op == Op::Constant ? 2 : side->op == Op::Slot ? 1 : 0; };
  const bool turned = context_.for_reading && fixedness((*e)[0]) > fixedness((*e)[1]);
  const auto [left, right] = sides((*e)[0], (*e)[1]);
  const std::string symbol =
      fmt::format("{}{}", turned != negated ? '>' : '<', (e->op == Op::Less) == negated ? "=" : "");
  return binary(turned ? right : left, symbol, Precedence::Comparison, turned ? left : right);
}

Text Expressions::spell_address(Expr e) {
  const ir::Global& global = context_.module.globals[e->payload];
  const std::string& variable = context_.global_names[e->payload];
  if (global.space == ir::Global::Space::Shared && global.element == e->type.scalar) return {variable};
  return {fmt::format("({}){}", type_name(e->type, context_.prelude), variable), Precedence::Unary};
}

Text Expressions::spell_arithmetic(Expr e, std::string_view symbol, Precedence precedence, std::string_view function) {
  const bool is_offset = context_.for_reading && has_axes(e);
  if (is_signed(e->type.scalar) && !e->proven && !is_offset) return helper(Part::Integers, function, e);
  if (context_.for_nvcc) {
    const bool may_fuse =
        e->op == Op::Mul && e->type.is_float() && (!context_.for_reading || reading_.summed.contains(e));
    if (may_fuse) return call(e->type == ir::kFloat32 ? "__fmul_rn" : "__dmul_rn", print(e->operands));
    return infix(e, symbol, precedence);
  }
  if (e->op == Op::Sub && e->type.is_float() && (*e)[0]->op == Op::Mul) return helper(Part::Floats, "unfused_sub", e);
  // g++ takes `0.0 - float(n)` for `-float(n)`, which is wrong for 0, unless the operand has a name.
  const auto is_zero = [](Expr operand) { return ir::as_real(operand) == 0.0; };
  if (std::ranges::any_of(e->operands, is_zero)) {
    for (const Expr operand : e->operands) print_named(operand);
  }
  return infix(e, symbol, precedence);
}

Text Expressions::spell_division(Expr e, std::string_view symbol, std::string_view function) {
  if (e->type.is_float()) return helper(Part::Floats, fmt::format("real_{}", function), e);
  if (!e->proven) {
    const bool is_wide = e->type.bits() == 64 && (*e)[1]->op != Op::Constant;
    return helper(Part::Integers, fmt::format("{}{}", is_wide ? "wide_" : "", function), e);
  }
  if (is_unsigned(e->type.scalar) || context_.for_reading) return infix(e, symbol, Precedence::Product);
  // The back end cannot see that neither is negative, and signed division takes several instructions more.
  return helper(Part::Integers, e->op == Op::FloorDiv ? "natural_div" : "natural_mod", e);
}

// A division may rely on the condition of the select around it.
bool Expressions::may_trap(Expr e) const {
  if (name_of_.contains(e)) return false;
  if (e->proven && (e->op == Op::FloorDiv || e->op == Op::FloorMod)) return true;
  return std::ranges::any_of(e->operands,
                             [this](Expr operand) { return uses_.find(operand)->second == 1 && may_trap(operand); });
}

Text Expressions::spell_logic(Expr e) {
  const bool logical = e->type.is_bool();
  if (e->op == Op::Not) return logical ? print_negated((*e)[0]) : prefix('~', print((*e)[0]));
  if (e->op == Op::And) return logical ? infix(e, "&&", Precedence::And) : infix(e, "&", Precedence::Bits);
  if (e->op == Op::Or) return logical ? infix(e, "||", Precedence::Or) : infix(e, "|", Precedence::Bits);
  return logical ? infix(e, "!=", Precedence::Comparison) : infix(e, "^", Precedence::Bits);
}

Text Expressions::spell_extremum(Expr e) {
  const std::string_view which = e->op == Op::Min ? "min" : "max";
  if (e->type.is_float() && context_.module.fastmath) return helper(Part::Floats, fmt::format("fast_{}", which), e);
  return helper(Part::Base, which, e);
}

Text Expressions::spell_bitcast(Expr e) {
  const Text value = print((*e)[0]);
  const std::string type = type_name(e->type, context_.prelude);
  if (e->type.is_pointer()) {
    return {fmt::format("({}{}){}", constness(e), type, value.within(Precedence::Unary)), Precedence::Unary};
  }
  if (e->type.is_float() || (*e)[0]->type.is_float()) return call(fmt::format("cpy::bit_cast<{}>", type), {value});
  return call(type, {value});
}

Text Expressions::spell_math(Expr e) {
  if (e->math() >= ir::Math::Brev) return spell_bit_function(e);
  if (describe(e->math()).name.find("quick_") != std::string_view::npos) {
    context_.prelude.need(Part::Division);
    return call(fmt::format("cpy::{}", describe(e->math()).name), print(e->operands));
  }
  // Those that give bool are overloaded instead.
  const bool single =
      !e->type.is_bool() && std::ranges::any_of(e->operands, [](Expr x) { return x->type == ir::kFloat32; });
  const Text result = call(fmt::format("{}{}", describe(e->math()).name, single ? "f" : ""), print(e->operands));
  return e->type.is_float() ? result : call(type_name(e->type, context_.prelude), {result});
}

Text Expressions::spell_bit_function(Expr e) {
  const ir::Type operand = (*e)[0]->type;
  const bool wide = operand.bits() == 64;
  std::string function = fmt::format("__{}{}", describe(e->math()).name, wide ? "ll" : "");
  if (e->math() == ir::Math::Mulhi)
    function = fmt::format("__{}mul{}hi", is_signed(operand.scalar) ? "" : "u", wide ? "64" : "");
  return call(type_name(e->type, context_.prelude), {call(function, print(e->operands))});
}

Text Expressions::infix(Expr e, std::string_view symbol, Precedence precedence) {
  if (e->op == Op::ShiftLeft || e->op == Op::ShiftRight) {
    const Text shifted = print((*e)[0]);
    return binary(shifted, symbol, precedence, print_loosely((*e)[1]));
  }
  const auto [left, right] = sides((*e)[0], (*e)[1]);
  return binary(left, symbol, precedence, right);
}

// One of them gives the operation its type.
std::pair<Text, Text> Expressions::sides(Expr left, Expr right) {
  const bool right_is_loose = is_widened(right);
  Text first = right_is_loose ? print(left) : print_loosely(left);
  return {std::move(first), right_is_loose ? print_loosely(right) : print(right)};
}

Text Expressions::helper(Part part, std::string_view function, Expr e) {
  context_.prelude.need(part);
  return call(fmt::format("cpy::{}", function), print(e->operands));
}

std::string Expressions::constness(Expr pointer) const {
  return parameters_ != nullptr && parameters_->points_to_const(pointer) ? "const " : "";
}

}  // namespace cudapy::emit
