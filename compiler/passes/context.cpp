#include "compiler/passes/context.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/ir/print.h"

namespace cudapy::opt {

void Report::say(Span span, std::string text) { remarks_.push_back({span.line(), span.file, std::move(text)}); }

std::string Report::text() const {
  std::vector<Remark> remarks = remarks_;
  std::stable_sort(remarks.begin(), remarks.end(), [](const Remark& a, const Remark& b) { return a.line < b.line; });
  std::set<std::string> files;
  for (const Remark& remark : remarks) {
    if (remark.file != nullptr) files.insert(remark.file->name());
  }
  std::string text = summary_ + "\n";
  std::set<std::string> said;
  for (const Remark& remark : remarks) {
    std::string line = remark.text + "\n";
    if (remark.file != nullptr) {
      line = fmt::format("{}line {}: {}", files.size() > 1 ? remark.file->name() + ", " : "", remark.line, line);
    }
    if (said.insert(line).second) text += line;
  }
  return text;
}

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
