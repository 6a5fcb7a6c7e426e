// Members of enumerations, as values. That of an `IntEnum` is a Number; any other is an Object or an EnumChoice.

#include <fmt/core.h>

#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"

namespace cudapy::check {

std::optional<Value> members_of_enum(Checker& c, const Value& value) {
  return value.is<Object>() ? host_attribute(c, value.as<Object>().handle, "(members)", c.b.span) : std::nullopt;
}

Value find_enum_member(Checker& c, const Value& members, const Operand& wanted) {
  std::optional<Value> found;
  ir::Expr is_known = c.b.pool.boolean(false);
  for (const Value& member : members.items) {
    const Operand own{member.is<Object>() ? attribute(c, {member, c.b.span}, "value", c.b.span) : member, c.b.span};
    const ir::Expr is_meant = as_enum_choice(c.b.pool, wanted.value)
                                  ? same_enum_member(c, member, wanted.value)
                                  : apply_comparison(c, syntax::CompareOp::Eq, own, wanted);
    found = found ? either(c, is_meant, {member, c.b.span}, {*found, c.b.span}) : member;
    is_known = c.b.shallow(c.b.pool.either(is_known, is_meant));
  }
  if (!found) unsupported(c, c.b.span, "an enumeration without members", "give it some");
  c.b.check(is_known, "ValueError", Message(fmt::format("{} is the value of no member", quoted(wanted.span))));
  return *found;
}

Value attribute_of_choice(Checker& c, const EnumChoice& member, std::string_view name, Span span) {
  std::optional<Value> result;
  for (const Object& choice : member.choices) {
    Value own = attribute(c, {choice, span}, name, span);
    const ir::Expr is_chosen = c.b.pool.equal(member.handle, c.b.integer(choice.handle));
    result = result ? either(c, is_chosen, {std::move(own), span}, {*result, span}) : std::move(own);
  }
  return result.value();
}

ir::Expr same_enum_member(Checker& c, const Value& x, const Value& y) {
  ir::Pool& pool = c.b.pool;
  if (x.is<Maybe>() != y.is<Maybe>()) {
    const Value& maybe = x.is<Maybe>() ? x : y;
    const ir::Expr same = same_enum_member(c, maybe.items[0], x.is<Maybe>() ? y : x);
    return same != nullptr ? pool.both(maybe.as<Maybe>().present, same) : nullptr;
  }
  const std::optional<EnumChoice> first = as_enum_choice(pool, x);
  const std::optional<EnumChoice> second = as_enum_choice(pool, y);
  if (first && second) return pool.equal(first->handle, second->handle);
  if ((first || second) && !x.is<Maybe>()) return pool.boolean(false);
  const auto* left = x.get_if<Number>();
  const auto* right = y.get_if<Number>();
  if (left == nullptr || right == nullptr || left->enumeration == nullptr || right->enumeration == nullptr)
    return nullptr;
  return left->enumeration == right->enumeration ? compare(c.b, syntax::CompareOp::Eq, *left, *right)
                                                 : pool.boolean(false);
}

}  // namespace cudapy::check
