#include <fmt/core.h>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"

namespace cudapy::check {

bool is_scalar_array(const Value& value) {
  const auto* array = value.get_if<Array>();
  return array != nullptr && array->axes.empty() && array->element.record == nullptr;
}

Operand read_if_scalar_array(Builder& b, Operand given) {
  if (is_scalar_array(given.value)) given.value = read(b, given.value.as<Array>());
  return given;
}

void read_scalar_arrays(Builder& b, std::string_view builtin, Arguments& arguments) {
  const bool takes_place = builtin.starts_with("cuda.atomic.") || builtin.starts_with("cuda.const.");
  if (takes_place) return;
  for (Operand& each : arguments.positional) each = read_if_scalar_array(b, std::move(each));
  for (Arguments::Keyword& each : arguments.keywords) each.operand = read_if_scalar_array(b, std::move(each.operand));
}

void refuse_lost_update(Checker& c, const Operand& target, Span statement) {
  if (!is_scalar_array(target.value)) return;
  const std::string_view name = target.span.text();
  const std::optional<Variable> variable = find_variable(c.frame, name);
  if (!variable || variable->frame->definition == nullptr ||
      variable->symbol >= variable->frame->definition->formals.size()) {
    return;
  }
  // In a loop the update itself is a later use.
  if (c.frame->loop.next == nullptr && variable->frame->scope->symbols[variable->symbol].is_live_at(statement.end))
    return;
  c.b.fail(Problem::LostUpdate, statement,
           fmt::format("`{}` is an array of no dimensions, which this update would not reach", name),
           fmt::format("update `{0}[()]`; for a number of the thread's own, write `{0} = {0}[()]` first", name));
}

Value read_as_declared(Checker& c, const Operand& array, const DataType& type) {
  const Override at(c.b.span, array.span);
  const Operand given = read_if_scalar_array(c.b, array);
  Value result = to_declared(c, given, type, c.b.numba, fmt::format("the parameter `{}`", array.span.text()));
  if (is_integral(given.value) && is_integral(result) && !c.b.numba) {
    c.b.check(
        compare(c.b, syntax::CompareOp::Eq, given.value.as<Number>(), result.as<Number>()), "OverflowError",
        Message(fmt::format("the value given for `{}` does not fit its type, {}", array.span.text(), name_of(type))));
  }
  return result;
}

}  // namespace cudapy::check
