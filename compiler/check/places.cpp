// Where a record that is held by value came from, so that `v.shift(1).shift(2)` reaches `v` as it does in Python.

#include "compiler/check/checker.h"
#include "compiler/check/numbers.h"

namespace cudapy::check {
namespace {

Value read_again(Checker& c, const syntax::Expr& place) {
  const Override retracing(c.frame->retracing, true);
  return present(c, operand(c, place)).value;
}

}  // namespace

const Frame::Result* result_of(const Checker& c, const syntax::Expr* node) {
  const auto found = c.frame->results.find(node);
  return found != c.frame->results.end() ? &found->second : nullptr;
}

bool is_place(const Checker& c, const syntax::Expr* node) {
  if (node == nullptr) return false;
  if (const auto* access = node->get_if<syntax::Attribute>()) return is_place(c, access->value);
  if (const auto* access = node->get_if<syntax::Subscript>())
    return c.frame->field_indices.contains(access) && is_place(c, access->value);
  const Frame::Result* result = result_of(c, node);
  return result != nullptr ? !result->sources.empty() : node->is<syntax::Name>();
}

Value retrace(Checker& c, const Frame::Result& result) {
  Value value = result.value;
  for (const Frame::Source& source : result.sources) {
    value = choose(
        c, source.condition, [&] { return Binding{read_again(c, *source.place)}; }, [&] { return Binding{value}; });
  }
  return value;
}

void refresh(Checker& c, Value& record, const syntax::Expr* place, size_t since) {
  const bool can_change = record.is<Struct>() || (record.is<Tuple>() && record.as<Tuple>().form == Tuple::Form::Field);
  if (c.record_changes != since && can_change && is_place(c, place)) record = read_again(c, *place);
}

ir::Expr is_callers_record(Checker& c, const syntax::Expr* node, uint32_t parameter) {
  ir::Pool& pool = c.b.pool;
  c.step();
  ir::Expr found = pool.boolean(false);
  if (const Frame::Result* result = result_of(c, node)) {
    for (const Frame::Source& source : result->sources) {
      found =
          c.b.shallow(pool.either(found, pool.both(source.condition, is_callers_record(c, source.place, parameter))));
    }
  }
  const auto* name = node != nullptr ? node->get_if<syntax::Name>() : nullptr;
  if (name == nullptr || c.frame->scope->local(name->id) != parameter) return found;
  const auto original = c.frame->originals.find(parameter);
  return original == c.frame->originals.end() ? pool.boolean(true)
                                              : c.flow.get(original->second).value.items[0].as<Number>().real;
}

}  // namespace cudapy::check
