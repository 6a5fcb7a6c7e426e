// Assigning to an item of a list that the kernel has made. The variable gets a new list, and its other names go stale.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/expressions/expressions.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

class ItemAssigner {
 public:
  ItemAssigner(Checker& c, const Operand& value) : c_(c), value_(value) {}

  void assign_within(Value& list, std::span<const Operand> path, ir::Expr is_meant) {
    if (!list.is<Tuple>() || path[0].value.is<Slice>())
      unsupported(c_, c_.b.span, "this change to a list",
                  "assign to one item, or make it an array with `np.array(...)`");
    if (path.size() == 1) unite(changed, list.as<Tuple>().identity.objects);
    const ir::Expr position = checked_position(list, path[0], is_meant);
    for (size_t i = 0; i < list.items.size(); ++i) {
      const ir::Expr is_this =
          c_.b.pool.both(is_meant, c_.b.pool.equal(position, c_.b.integer(static_cast<int64_t>(i))));
      if (ir::as_integer(is_this) == 0) continue;
      if (path.size() > 1) {
        assign_within(list.items[i], path.subspan(1), is_this);
      } else {
        list.items[i] = either(c_, is_this, {value_.value, value_.span}, {list.items[i], c_.b.span});
      }
    }
  }

  Objects changed;

 private:
  ir::Expr checked_position(const Value& list, const Operand& index, ir::Expr is_meant) {
    c_.b.when(is_meant, [&] { tuple_position(c_, list, index); });
    const Override unchecked(c_.b.checked, false);
    return tuple_position(c_, list, index);
  }

  Checker& c_;
  const Operand& value_;
};

}  // namespace

void assign_list_item(Checker& c, const Operand& list, const Operand& index, const Operand& value) {
  std::vector<Operand> path{index};
  const syntax::Expr* node = list.node;
  // The outer indices are evaluated again, so they must have no effects.
  while (node->is<syntax::Subscript>() &&
         node->as<syntax::Subscript>().index->span.text().find_first_of("(=") == std::string_view::npos) {
    path.insert(path.begin(), operand(c, *node->as<syntax::Subscript>().index));
    node = node->as<syntax::Subscript>().value;
  }
  const auto variable = node->is<syntax::Name>() ? find_variable(c.frame, node->as<syntax::Name>().id) : std::nullopt;
  if (!variable) {
    unsupported(c, c.b.span, "changing a list that is reached in this way",
                "keep the list and its indices in variables, as in `rows[i][j] = x`; or make it an array");
  }
  Value whole = present(c, operand(c, *node)).value;
  ItemAssigner assigner(c, value);
  assigner.assign_within(whole, path, c.b.pool.boolean(true));
  Objects seen;
  for_identities(whole, [&](const Identity& identity) {
    if (!overlap(identity.objects, assigner.changed)) return;
    if (overlap(identity.objects, seen)) {
      c.b.fail(Problem::StaleCopy, list.span, "this list may be in several places of the one that holds it",
               "make each row anew, as in `[[0] * 3 for _ in range(3)]`, or use `np.zeros`");
    }
    unite(seen, identity.objects);
  });
  change_objects(c, list, assigner.changed);
  c.flow.identities.stamp(whole);
  set_variable(c, *variable, c.b.span, std::move(whole));
}

}  // namespace cudapy::check
