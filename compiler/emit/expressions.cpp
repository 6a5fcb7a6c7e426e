#include "compiler/emit/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace cudapy::emit {
namespace {

using ir::Expr;
using ir::Op;

Text spell_special(Expr e) {
  if (e->special() < ir::Special::RealThreadIndex)
    throw InternalError("a thread position was not lowered before the emitter");
  constexpr std::array kVariables = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
  const int which = static_cast<int>(e->special()) - static_cast<int>(ir::Special::RealThreadIndex);
  return {fmt::format("i32({}.{})", kVariables[which], "xyz"[e->axis()])};
}

Text prefix(char symbol, const Text& operand) {
  return {symbol + operand.within(Precedence::Primary), Precedence::Unary};
}

}  // namespace

Expressions::Expressions(const Context& context, const ir::Function& function, const Parameters* parameters,
                         Names& names, Lines& lines)
    : context_(context), parameters_(parameters), names_(names), lines_(lines) {
  ir::walk_uses(function.body, [this](Expr e) { count_use(e); });
}

void Expressions::count_use(Expr e) {
  if (++uses_[e] > 1) return;
  for (const Expr operand : e->operands) count_use(operand);
}

Text Expressions::print(Expr e) {
  if (const auto found = name_of_.find(e); found != name_of_.end()) return {found->second};
  const Text text = spell(e);
  return !e->operands.empty() && uses_[e] > 1 ? name(e, text) : text;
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
  if (uses_[condition] == 1 && !name_of_.contains(condition)) {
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

void Expressions::bind(Expr e, std::string name) {
  name_of_[e] = std::move(name);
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
    case Op::Special: return spell_special(e);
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
    case Op::Less: return infix(e, "<", Precedence::Comparison);
    case Op::LessEqual: return infix(e, "<=", Precedence::Comparison);
    case Op::AddFits:
    case Op::SubFits:
    case Op::MulFits: return helper(Part::Integers, name_of(e->op), e);
    case Op::Select: {
      const std::vector<Text> parts = print(e->operands);
      return {
          fmt::format("{} ? {} : {}", parts[0].within(Precedence::Or), parts[1].within(Precedence::Or), parts[2].code),
          Precedence::Conditional};
    }

    case Op::Convert: return convert(print((*e)[0]), (*e)[0]->type.scalar, e->type.scalar, context_.prelude);
    case Op::Bitcast: return spell_bitcast(e);
    case Op::Math: return spell_math(e);

    case Op::WrapIndex: return helper(Part::Base, "wrap_index", e);
    case Op::InBounds: return helper(Part::Base, "in_bounds", e);
    case Op::Axis: throw InternalError("an axis was not flattened before the emitter");
    case Op::Advance: return infix(e, "+", Precedence::Sum);

    case Op::MakeThread: return helper(Part::Thread, "make_thread", e);
    case Op::EnterCall: {
      const uint64_t site = e->payload >> ir::kCallSiteBits == 0 ? e->payload : 0;
      return call("cpy::enter_call", {print((*e)[0]), {std::to_string(site)}});
    }
  }
  throw InternalError("unknown operation");
}

Text Expressions::spell_address(Expr e) {
  const ir::Global& global = context_.module.globals[e->payload];
  const std::string& variable = context_.global_names[e->payload];
  if (global.space == ir::Global::Space::Shared && global.element == e->type.scalar) return {variable};
  return {fmt::format("({}){}", type_name(e->type, context_.prelude), variable), Precedence::Unary};
}

Text Expressions::spell_arithmetic(Expr e, std::string_view symbol, Precedence precedence, std::string_view function) {
  if (is_signed(e->type.scalar) && !e->proven) return helper(Part::Integers, function, e);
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
  if (is_unsigned(e->type.scalar)) return infix(e, symbol, Precedence::Product);
  // The back end cannot see that neither is negative, and signed division takes several instructions more.
  return helper(Part::Integers, e->op == Op::FloorDiv ? "natural_div" : "natural_mod", e);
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
  const std::vector<Text> sides = print(e->operands);
  return binary(sides[0], symbol, precedence, sides[1]);
}

Text Expressions::helper(Part part, std::string_view function, Expr e) {
  context_.prelude.need(part);
  return call(fmt::format("cpy::{}", function), print(e->operands));
}

std::string Expressions::constness(Expr pointer) const {
  return parameters_ != nullptr && parameters_->points_to_const(pointer) ? "const " : "";
}

}  // namespace cudapy::emit
