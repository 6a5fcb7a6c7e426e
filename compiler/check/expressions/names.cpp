// What a name means: a variable, something of the host's, or a builtin.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/staging/staging.h"
#include "compiler/support/suggest.h"

namespace cudapy::check {
namespace {

/// A module variable does not hide these: a script's own `for idx in ...` must not change its kernels.
constexpr std::array<std::string_view, 8> kThreadNames = {"idx",      "idy",      "idz",     "threadIdx",
                                                          "blockIdx", "blockDim", "gridDim", "warpSize"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kImports = {{
    {"np", "import numpy as np"},
    {"numpy", "import numpy"},
    {"cp", "import cudapy as cp"},
    {"cudapy", "import cudapy"},
    {"cuda", "from cudapy import cuda"},
    {"cmath", "import cmath"},
    {"operator", "import operator"},
    {"__syncthreads", "from cudapy import cuda`, and call `cuda.syncthreads()"},
    {"atomicAdd", "from cudapy import cuda`, and call `cuda.atomic.add(array, index, value)"},
}};

struct FromHost {
  Checker& c;
  Span span;

  Value operator()(const host::None& /*none*/) const { return None{}; }
  Value operator()(const host::Text& text) const { return text_value(text.text); }
  Value operator()(const host::Function& function) const { return Function{function.handle}; }
  Value operator()(const host::Builtin& builtin) const { return builtin_value(c, builtin.name, span); }
  Value operator()(const host::Type& type) const { return Type{type.type}; }
  Value operator()(const host::ExceptionClass& type) const { return Exception{type.base, type.handle}; }
  Value operator()(const host::Object& object) const {
    return Object{object.handle, object.description, object.is_member};
  }
  Value operator()(const host::Refused& refused) const {
    c.b.fail(Problem::HostValue, span, refused.cause, refused.fix);
  }

  Value operator()(const host::Number& given) const {
    const Scalar scalar = given.type.element.scalar;
    const ir::Type type = type_of(grade_of(scalar));
    const ir::Expr real = type.is_float() ? c.b.pool.real(given.real.real(), type)
                                          : c.b.pool.integer(static_cast<int64_t>(given.bits), type);
    const Number number =
        widen(c.b, scalar, real, is_complex(scalar) ? c.b.pool.real(given.real.imag(), type) : nullptr);
    Number result = given.type.python ? as_python(c.b, number) : number;
    result.enumeration = given.enumeration;
    return result;
  }

  Value operator()(const host::Tuple& tuple) const {
    std::vector<Value> items;
    for (const HostValue& item : tuple.items) items.push_back(from_host(c, item, span));
    Value result = make_tuple(c, std::move(items));
    result.as<Tuple>().names = tuple.names;
    return result;
  }

  Value operator()(const host::ConstantArray& array) const { return constant_view(c.b, array, span.text()); }

  Value operator()(const host::Input& given) const {
    std::vector<ir::Input>& inputs = c.b.module.inputs;
    const auto same = [&](const ir::Input& input) { return input.slot == given.input.slot; };
    if (std::none_of(inputs.begin(), inputs.end(), same)) inputs.push_back(given.input);
    Value value = staged_input(c.b, given);
    if (given.first_value && value.is<Number>() && value.as<Number>().real->type.is_integer())
      c.b.note_first_value(value.as<Number>().real, *given.first_value);
    if (value.is<Number>()) value.as<Number>().enumeration = given.enumeration;
    return value;
  }
};

// What Numba reads from an unassigned variable. Nothing unless it holds only numbers.
std::optional<Value> zero_like(Builder& b, Value value) {
  if (any_part(value, [](const Value& part) { return !part.is<Number>() && !part.is<Tuple>(); })) return std::nullopt;
  if (value.is<Number>()) value.as<Number>().big = nullptr;
  for_leaves(value, [&](ir::Expr& leaf) { leaf = b.pool.zero(leaf->type); });
  return value;
}

Value read_variable(Checker& c, Variable variable, Span span) {
  const Symbol& symbol = variable.frame->scope->symbols[variable.symbol];
  const Value& value = c.flow.get(variable.var()).value;
  const auto* maybe = value.get_if<Maybe>();
  if (value.is<Conflict>()) refuse_conflict(c, value, span, fmt::format("`{}`", symbol.name));
  if (!value.is<Unbound>() && (maybe == nullptr || !maybe->or_unbound)) return value;
  const std::string message =
      fmt::format("cannot access local variable '{}' where it is not associated with a value", symbol.name);
  if (maybe != nullptr) {
    if (const std::optional<Value> zero = c.b.numba ? zero_like(c.b, value.items[0]) : std::nullopt)
      return either(c, maybe->present, {value.items[0], span}, {*zero, span});
    c.b.check(maybe->present, "UnboundLocalError", Message(message));
    return value.items[0];
  }
  if (variable.frame->finished) {
    unsupported(c, span, fmt::format("using `{}` after the branch or loop that called its function", symbol.name),
                "call the function that makes this one before that branch or loop");
  }
  if (variable.frame != c.frame || !symbol.first_assigned || *symbol.first_assigned > span.begin) {
    c.b.fail(Problem::ReadBeforeAssigned, span,
             fmt::format("`{}` is read here before anything has been assigned to it", symbol.name),
             fmt::format("give it a value first, as in `{} = 0`; a name that a function assigns is its own variable, "
                         "even if there is one of that name outside",
                         symbol.name));
  }
  if (c.b.numba) return make_int(c.b.integer(0));
  c.b.raise({"UnboundLocalError"}, Message(message));
  throw Unreachable{};
}

std::optional<Value> outer_name(Checker& c, Function owner, std::string_view name, Span span) {
  const bool is_thread_name = std::find(kThreadNames.begin(), kThreadNames.end(), name) != kThreadNames.end();
  if (owner.library != nullptr) {
    if (std::optional<Value> function = library_function(name)) return function;
    if (name == "np") return Builtin{"numpy"};
  } else {
    std::optional<HostValue> found = c.host.enclosed(owner.handle, name);
    if (!found && !is_thread_name) found = c.host.global(owner.handle, name);
    if (found) return from_host(c, *found, span);
  }
  if (is_thread_name || name == "double") return builtin_value(c, fmt::format("cudapy.{}", name), span);
  if (name == "math") return Builtin{"math"};
  const std::string builtin = fmt::format("builtins.{}", name == "xrange" ? "range" : name);
  return is_known_builtin(builtin) ? std::optional(builtin_value(c, builtin, span)) : std::nullopt;
}

std::string fix_for_unknown(Checker& c, std::string_view name) {
  for (const auto& [module, statement] : kImports) {
    if (module == name) return fmt::format("at the top of the file, add `{}`", statement);
  }
  if (scalar_named(name)) return fmt::format("write `cp.{0}`, or add `from cudapy import {0}`", name);
  std::vector<std::string> names{kThreadNames.begin(), kThreadNames.end()};
  for (const Frame* frame = c.frame; frame != nullptr; frame = frame->parent) {
    for (const Symbol& symbol : frame->scope->symbols) {
      if (symbol.is_local) names.emplace_back(symbol.name);
    }
  }
  if (name.size() > 1 && is_known_builtin(fmt::format("math.{}", name)))
    return fmt::format("did you mean `math.{}`?", name);
  for (const auto& more :
       {c.host.names(c.frame->owner.handle), members_of("builtins"), {"True", "False", "None", "math"}}) {
    names.insert(names.end(), more.begin(), more.end());
  }
  const std::string guess = did_you_mean(name, names);
  return !guess.empty() ? guess : "define it before the kernel is compiled, or pass it as an argument";
}

// The host is asked once. Nothing is remembered of a name that is missing.
template <class Ask>
std::optional<Value> remembered(Checker& c, bool is_attribute, Handle handle, std::string_view name, const Ask& ask) {
  std::tuple key(is_attribute, handle, std::string(name));
  if (const auto known = c.answers.find(key); known != c.answers.end()) return known->second;
  std::optional<Value> answer = ask();
  if (answer) c.answers.emplace(std::move(key), *answer);
  return answer;
}

}  // namespace

std::optional<Variable> find_variable(Frame* frame, std::string_view name) {
  for (; frame != nullptr; frame = frame->parent) {
    const auto found = frame->scope->numbers.find(name);
    if (found == frame->scope->numbers.end()) continue;
    const Symbol& symbol = frame->scope->symbols[found->second];
    if (symbol.is_global) break;
    if (symbol.is_local) return Variable{frame, found->second};
  }
  return std::nullopt;
}

std::optional<Value> find_name(Checker& c, std::string_view name, Span span) {
  if (const std::optional<Variable> variable = find_variable(c.frame, name)) return read_variable(c, *variable, span);
  const Function owner = c.frame->owner;
  if (owner.library != nullptr) return outer_name(c, owner, name, span);
  return remembered(c, false, owner.handle, name, [&] { return outer_name(c, owner, name, span); });
}

Value read_name(Checker& c, std::string_view name, Span span) {
  std::optional<Value> value = find_name(c, name, span);
  if (!value)
    c.b.fail(Problem::UnknownName, span, fmt::format("the name `{}` is not defined", name), fix_for_unknown(c, name));
  return std::move(*value);
}

Value from_host(Checker& c, const HostValue& value, Span span) {
  c.step();
  return std::visit(FromHost{c, span}, static_cast<const HostValue::variant&>(value));
}

std::optional<Value> host_attribute(Checker& c, Handle object, std::string_view name, Span span) {
  return remembered(c, true, object, name, [&]() -> std::optional<Value> {
    const std::optional<HostValue> found = c.host.attribute(object, name);
    return found ? std::optional(from_host(c, *found, span)) : std::nullopt;
  });
}

void refuse_conflict(Checker& c, const Value& value, Span span, std::string_view subject) {
  if (!value.is<Conflict>()) return;
  auto [first, second] = *value.as<Conflict>().sides;
  // Builtins are described by their quoted names.
  const bool same = first.description == second.description;
  const bool alike = same || (first.description.starts_with('`') && second.description.starts_with('`'));
  if (same) second.description = "a different one";
  c.b.fail(Problem::TypesDiffer, span,
           fmt::format("{} is {} on one path and {} on another", subject, first.description, second.description),
           alike ? "which one it is must be known when the kernel is compiled: use each inside its own branch"
                 : "a value has one type in a kernel: make the two alike, or give each a variable of its own",
           {{first.origin, "here it is " + first.description}, {second.origin, "and here " + second.description}});
}

}  // namespace cudapy::check
