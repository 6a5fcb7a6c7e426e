#include "compiler/passes/context.h"

#include "compiler/ir/print.h"

namespace cudapy::opt {

std::string Context::name_of(ir::Expr root) const {
  const auto index = static_cast<uint32_t>(root->payload);
  if (root->op == ir::Op::Slot) return "`" + ir::slot_name(module, index) + "`";
  const std::string& name = root->op == ir::Op::Address ? module.globals[index].name : root->name;
  return name.empty() ? "an array" : "`" + name + "`";
}

ir::Expr define_within(Context& context, ir::Block& block, const std::string& name, ir::Expr e, const Range& range) {
  const ir::Expr value = context.pool.value(ir::kInt64, name);
  block.statements.push_back(let(context.module.kernel().span, value, e));
  context.givens.ranges[value] = intersect(Range::of(ir::kInt64), range);
  return value;
}

}  // namespace cudapy::opt
