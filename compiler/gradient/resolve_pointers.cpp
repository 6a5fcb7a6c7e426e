#include "compiler/gradient/normal_form.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/data_flow.h"
#include "compiler/gradient/gradient.h"
#include "compiler/gradient/modules.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

/// Where paths meet, a pointer is replaced by the number of its array, which is the id of that root.
class PointerResolver {
 public:
  explicit PointerResolver(Module& module) : pool_(*module.pool), flow_(module), resolved_(pool_) {}

  void run(Block& body) {
    resolve(body);
    body.statements.insert(body.statements.begin(), allocations_.begin(), allocations_.end());
  }

 private:
  void resolve(Block& block) {
    for (Stmt& stmt : std::exchange(block.statements, {})) {
      span_ = stmt.span;
      stmt.operands = resolved_(stmt.operands);
      if (stmt.kind == Kind::Allocate) {
        allocations_.push_back(std::move(stmt));
      } else if (stmt.kind == Kind::Let && Let(stmt).name()->type.is_pointer()) {
        resolved_.bind(Let(stmt).name(), Let(stmt).value());
      } else if (is_access(stmt)) {
        place_access(std::move(stmt), block);
      } else {
        resolve_joins(stmt);
        block.statements.push_back(std::move(stmt));
      }
    }
    block.yields = resolved_(block.yields);
    pass_numbers(block.yields);
  }

  void resolve_joins(Stmt& stmt) {
    if (stmt.kind == Kind::Call) {
      if (std::ranges::any_of(stmt.results, [](Expr result) { return result->type.is_pointer(); }))
        refuse(span_, "a kernel with a recursive function that returns an array");
      return;
    }
    pass_numbers(stmt.operands);
    take_numbers(stmt.params);
    for (Block& inner : stmt.blocks) resolve(inner);
    take_numbers(stmt.results);
  }

  void pass_numbers(std::vector<Expr>& exprs) {
    for (Expr& e : exprs) e = e->type.is_pointer() ? number_of(e) : e;
  }

  Expr number_of(Expr pointer) {
    if (pointer->op == Op::Bitcast) return number_of((*pointer)[0]);
    if (pointer->op == Op::Select)
      return pool_.select((*pointer)[0], number_of((*pointer)[1]), number_of((*pointer)[2]));
    if (pointer->op == Op::Advance) refuse(span_, "a kernel that chooses among views of this kind");
    return pool_.integer(pointer->id, kInt32);
  }

  void take_numbers(std::vector<Expr>& values) {
    for (Expr& value : values) {
      if (!value->type.is_pointer()) continue;
      std::vector<Expr> roots = flow_.roots({value});
      std::ranges::sort(roots, ById());
      const Expr number = pool_.value(kInt32, value->name);
      Expr pointer = nullptr;
      for (const Expr root : roots) {
        if (root->op == Op::Constant) continue;
        const Expr cast = pool_.bitcast(root, value->type);
        pointer = pointer == nullptr ? cast : pool_.select(pool_.equal(number, number_of(root)), cast, pointer);
      }
      resolved_.bind(value, pointer != nullptr ? pointer : pool_.zero(value->type));
      value = number;
    }
  }

  void place_access(Stmt access, Block& out) {
    const Expr root = Access(access).root();
    if (root->op == Op::Constant) {
      // The variable is unassigned on this path, so a check has ended the thread.
      for (const Expr result : access.results) out.statements.push_back(let(span_, result, pool_.zero(result->type)));
      return;
    }
    if (root->op != Op::Select) return out.statements.push_back(std::move(access));
    std::array<Block, 2> arms;
    for (const size_t arm : {0, 1}) {
      Substitution chosen(pool_);
      chosen.bind(root, (*root)[1 + arm]);
      Stmt copy = chosen.clone(access);
      arms[arm].yields = copy.results;
      place_access(std::move(copy), arms[arm]);
    }
    out.statements.push_back(branch(span_, (*root)[0], std::move(arms[0]), std::move(arms[1]), access.results));
  }

  Pool& pool_;
  opt::DataFlow flow_;
  Substitution resolved_;
  std::vector<Stmt> allocations_;
  Span span_;
};

}  // namespace

void resolve_pointers(Module& module) { PointerResolver(module).run(module.kernel().body); }

}  // namespace cudapy::gradient
