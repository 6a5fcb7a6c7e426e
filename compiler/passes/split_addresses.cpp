#include "compiler/passes/indices.h"

#include <algorithm>
#include <set>

#include "compiler/analysis/variation.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kLargestImmediate = 1 << 20;

class AddressSplitter {
 public:
  explicit AddressSplitter(Context& context) : context_(context), pool_(context.pool) {}

  void run(Block& block, int depth, bool whole_indices) {
    for (Stmt& stmt : block.statements) {
      if (is_access(stmt) && Access(stmt).index()->type == kInt64)
        split(Access(stmt).pointer(), Access(stmt).index(), whole_indices);
      const int inner_depth = depth + (is_loop(stmt) ? 1 : 0);
      for (const Expr param : stmt.params) depths_[param] = inner_depth;
      for (const Expr result : stmt.results) depths_[result] = depth;
      for (Block& inner : stmt.blocks) run(inner, inner_depth, is_loop(stmt) ? crosses_rows(stmt) : whole_indices);
    }
  }

 private:
  // Whether it is an innermost loop that steps by a stride. A 64-bit product for each access would cost more than
  // keeping a pointer ready saves.
  bool crosses_rows(const Stmt& loop) {
    const Block& body = loop.blocks[0];
    if (loop.kind != Kind::For || contains(body, is_loop)) return false;
    Dependence moves = variation_with({ForLoop(loop).counter()}, body);
    return contains(body, [&](const Stmt& stmt) {
      if (!is_access(stmt) || Access(stmt).index()->type != kInt64) return false;
      const auto& terms = polynomials_(Access(stmt).index()).terms();
      return std::ranges::any_of(terms, [&](const Polynomial::Term& term) {
        return term.degree() == 2 && moves(term.atoms[0]) != moves(term.atoms[1]);
      });
    });
  }

  // How many loops lie around the innermost definition that it uses.
  int depth_of(Expr e) {
    if (const auto found = depths_.find(e); found != depths_.end()) return found->second;
    int depth = 0;
    for (const Expr operand : e->operands) depth = std::max(depth, depth_of(operand));
    return depths_[e] = depth;
  }

  int depth_of(const Polynomial::Term& term) {
    int depth = 0;
    for (const Expr atom : term.factors()) depth = std::max(depth, depth_of(atom));
    return depth;
  }

  void split(Expr& pointer, Expr& index, bool whole_index) {
    const Polynomial whole = polynomials_(index);
    if (whole.terms().empty() || std::abs(whole.constant()) > kLargestImmediate) return;
    const bool small = context_.facts.array_at(pointer) != nullptr && context_.facts.launch.sizes == Sizes::Below2To30;
    const auto part_of = [&](const Polynomial::Term& term) { return small && whole_index ? 0 : depth_of(term); };
    std::set<int> parts;
    for (const auto& term : whole.terms()) parts.insert(part_of(term));
    index = pool_.integer(0);
    for (const int part : parts) {
      pointer = pool_.make(Op::Advance, {pointer, index});
      index = whole.filter([&](const auto& term) { return part_of(term) == part; }).to_expr(pool_);
    }
    if (small && parts.size() == 1) index = pool_.convert(index, kInt32);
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

void split_addresses(Context& context, Block& body) { AddressSplitter(context).run(body, 0, false); }

}  // namespace cudapy::opt
