#include "compiler/opt/passes/split_addresses.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/rewrite.h"
#include "compiler/opt/analysis/addresses.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kLargestImmediate = 1 << 20;

class AddressSplitter {
 public:
  explicit AddressSplitter(Context& context) : context_(context), pool_(context.pool) {}

  void run(Block& block, int depth) {
    for (Stmt& stmt : block.statements) {
      if (is_access(stmt) && stmt.operands[1]->type == kInt64) split(stmt.operands[0], stmt.operands[1]);
      const int inner_depth = depth + (is_loop(stmt) ? 1 : 0);
      for (const Expr param : stmt.params) depths_[param] = inner_depth;
      for (const Expr result : stmt.results) depths_[result] = depth;
      for (Block& inner : stmt.blocks) run(inner, inner_depth);
    }
  }

 private:
  // How many loops lie around the innermost definition that it uses.
  int depth_of(Expr e) {
    if (const auto found = depths_.find(e); found != depths_.end()) return found->second;
    int depth = 0;
    for (const Expr operand : e->operands) depth = std::max(depth, depth_of(operand));
    return depths_[e] = depth;
  }

  int depth_of(const Polynomial::Term& term) {
    int depth = 0;
    for (size_t i = 0; i < term.degree(); ++i) depth = std::max(depth, depth_of(term.atoms[i]));
    return depth;
  }

  void split(Expr& pointer, Expr& index) {
    const Polynomial whole = polynomials_(index);
    if (whole.terms().empty() || std::abs(whole.constant()) > kLargestImmediate) return;
    std::vector<int> depths;
    for (const auto& term : whole.terms()) depths.push_back(depth_of(term));
    std::sort(depths.begin(), depths.end());
    depths.erase(std::unique(depths.begin(), depths.end()), depths.end());
    const Facts::Array* array = context_.facts.array_at(pointer);
    const bool small = array != nullptr && context_.facts.launch.sizes == Sizes::Below2To30;
    index = pool_.integer(0);
    for (const int depth : depths) {
      pointer = pool_.make(Op::Advance, {pointer, index});
      index = whole.filter([&](const auto& term) { return depth_of(term) == depth; }).to_expr(pool_);
    }
    if (small && depths.size() == 1) index = pool_.convert(index, kInt32);
    if (whole.constant() == 0) return;
    pointer = pool_.make(Op::Advance, {pointer, index});
    index = pool_.integer(whole.constant());
  }

  Context& context_;
  Pool& pool_;
  Polynomials polynomials_;
  NodeMap<int> depths_;
};

}  // namespace

void split_addresses(Context& context, Block& body) { AddressSplitter(context).run(body, 0); }

}  // namespace cudapy::opt
