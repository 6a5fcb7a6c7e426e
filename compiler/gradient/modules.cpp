#include "compiler/gradient/modules.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/ir/verify.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

class Importer {
 public:
  explicit Importer(Pool& pool) : pool_(pool) {}

  void import(Function& function) {
    import(function.params);
    walk(function.body, [&](Stmt& stmt) {
      import(stmt.params);
      import(stmt.operands);
      import(stmt.results);
      for (Block& inner : stmt.blocks) import(inner.yields);
      if (stmt.label == 0) return;
      Label& label = labels_[stmt.label];
      stmt.label = label = label != 0 ? label : pool_.label();
    });
  }

 private:
  void import(std::vector<Expr>& exprs) {
    for (Expr& e : exprs) e = imported(e);
  }

  Expr imported(Expr e) {
    if (const auto* known = done_.find(e)) return known->second;
    const Expr copy = made_like(e);
    return done_[e] = copy;
  }

  Expr made_like(Expr e) {
    const auto number = static_cast<uint32_t>(e->payload);
    switch (e->op) {
      case Op::Constant:
        if (e->payload == 0) return pool_.zero(e->type);
        return e->type.is_float() ? pool_.real(*as_real(e), e->type) : pool_.integer(*as_integer(e), e->type);
      case Op::Value: return pool_.value(e->type, e->name);
      case Op::Slot: return pool_.slot(number, e->type);
      case Op::Special: return pool_.special(e->special(), e->axis());
      case Op::Address: return pool_.address(number, e->type.scalar);
      default: break;
    }
    std::vector<Expr> operands = e->operands;
    import(operands);
    return pool_.rebuild(e, std::move(operands));
  }

  Pool& pool_;
  ExprMap done_;
  std::unordered_map<Label, Label> labels_;
};

}  // namespace

Module in_new_pool(const Module& module) {
  Module copy = module;
  copy.pool = std::make_shared<Pool>();
  copy.separations.clear();
  copy.warnings.clear();
  Importer importer(*copy.pool);
  for (Function& function : copy.functions) importer.import(function);
  walk_functions(copy, [](Stmt& stmt) {
    stmt.update_number = 0;
    if (is_update(stmt)) stmt.update = kThreadsMeet;
  });
  return copy;
}

Module with_kernel(const Module& module, std::string name, Block body) {
  Module made = module;
  made.kernel().name = std::move(name);
  made.kernel().body = std::move(body);
  made.fuses_any = false;
  opt::remove_dead_functions(made);
  verify(made);
  return in_new_pool(made);
}

const Input& input_at(const Module& module, uint32_t slot) {
  const auto found = std::ranges::find_if(
      module.inputs, [&](const Input& input) { return input.slot == slot && input.type.kind != DataType::Kind::Void; });
  if (found == module.inputs.end()) throw InternalError("a slot belongs to no input");
  return *found;
}

Expr named(Pool& pool, Block& out, Span span, Expr e, std::string name) {
  if (e->operands.empty()) return e;
  const Expr value = pool.value(e->type, std::move(name));
  out.statements.push_back(let(span, value, e));
  return value;
}

void erase_statements(Block& block, FunctionRef<bool(const Stmt&)> test) {
  std::erase_if(block.statements, test);
  for (Stmt& stmt : block.statements) {
    for (Block& inner : stmt.blocks) erase_statements(inner, test);
  }
}

Expr length_of_range(Pool& pool, std::span<const Expr> range) {
  const Expr zero = pool.integer(0);
  const Expr one = pool.integer(1);
  const Expr distance = pool.sub(pool.convert(range[1], kInt64), pool.convert(range[0], kInt64));
  const Expr step = pool.convert(range[2], kInt64);
  if (step == one && range[0]->type == kInt64 && range[0] == zero) return pool.make(Op::Max, {distance, zero});
  const Expr ascends = pool.less(zero, step);
  const Expr has_any = pool.select(ascends, pool.less(range[0], range[1]), pool.less(range[1], range[0]));
  const Expr to_last = pool.add(distance, pool.select(ascends, pool.integer(-1), one));
  return pool.select(has_any, pool.add(pool.make(Op::FloorDiv, {to_last, step}), one), zero);
}

}  // namespace cudapy::gradient
