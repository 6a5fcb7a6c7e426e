#include "compiler/opt/context.h"

#include "compiler/ir/print.h"

namespace cudapy::opt {

std::string Context::name_of(ir::Expr root) const {
  const auto index = static_cast<uint32_t>(root->payload);
  if (root->op == ir::Op::Slot) return "`" + ir::slot_name(module, index) + "`";
  const std::string& name = root->op == ir::Op::Address ? module.globals[index].name : root->name;
  return name.empty() ? "an array" : "`" + name + "`";
}

}  // namespace cudapy::opt
