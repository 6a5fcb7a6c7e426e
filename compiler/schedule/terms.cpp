#include "compiler/schedule/terms.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

class TermCutter {
 public:
  TermCutter(Pool& pool, FunctionRef<int(Expr)> group_of) : pool_(pool), group_of_(group_of) {}

  Expr cut(Expr e) {
    if (const auto* found = done_.find(e)) return found->second;
    const int group = group_of_(e);
    if (group >= 0) return done_[e] = e->type.is_bool() ? cut_condition(e, group) : cut_number(e, group);
    std::vector<Expr> operands = e->operands;
    for (Expr& operand : operands) operand = cut(operand);
    return done_[e] = pool_.rebuild(e, std::move(operands));
  }

  std::vector<Term> terms;

 private:
  struct Word {
    size_t term = 0;
    uint32_t next_bit = 0;
  };

  Expr cut_number(Expr e, int group) {
    terms.push_back({pool_.value(as_word(e->type)), pool_.convert(e, as_word(e->type)), group});
    return pool_.convert(terms.back().name, e->type);
  }

  Expr cut_condition(Expr e, int group) {
    const Expr zero = pool_.zero(kUInt32);
    Word& word = words_[group];
    if (word.next_bit == 0) {
      word = {terms.size(), 1};
      terms.push_back({pool_.value(kUInt32, "conditions"), zero, group});
    }
    const Expr bit = pool_.integer(word.next_bit, kUInt32);
    word.next_bit <<= 1;
    Term& term = terms[word.term];
    term.value = pool_.make(Op::Or, {term.value, pool_.select(e, bit, zero)});
    return pool_.make(Op::NotEqual, {pool_.make(Op::And, {term.name, bit}), zero});
  }

  Pool& pool_;
  FunctionRef<int(Expr)> group_of_;
  ExprMap done_;
  std::map<int, Word> words_;
};

}  // namespace

std::vector<Term> cut_terms(Pool& pool, std::vector<Expr>& exprs, FunctionRef<int(Expr)> group_of) {
  TermCutter cutter(pool, group_of);
  for (Expr& e : exprs) e = cutter.cut(e);
  return std::move(cutter.terms);
}

bool is_worth_sharing(const MainPath& path, Expr e) {
  constexpr int kLightestShared = 4;
  const uint32_t sources = path.sources_of(e);
  if ((sources & (kCounter | kCarried)) != kCounter) return false;
  const auto moves = [&](const Cell& cell) { return (path.sources_of(cell.offset) & kCounter) != 0; };
  return std::ranges::any_of(path.cells_in({&e, 1}), moves) || weight_of(std::vector{e}) >= kLightestShared;
}

Type as_word(Type type) { return type.bits() >= 32 ? type : type.is_float() ? kFloat32 : kInt32; }

int weight_of(const std::vector<Expr>& exprs) { return weight_of(Block{{}, exprs}); }

int64_t bytes_of(const std::vector<Term>& terms) {
  int64_t bytes = 0;
  for (const Term& term : terms) bytes += size_bytes(term.name->type.scalar);
  return bytes;
}

std::optional<int64_t> step_of(const Cell& cell, Expr variable) {
  return Polynomials()(cell.offset).coefficient_of(variable).as_constant();
}

bool is_along(const Cell& cell, Expr variable) {
  Polynomials polynomials;
  const Polynomial offset = polynomials(cell.offset);
  int64_t step = offset.coefficient_of(variable).as_constant().value_or(0);
  // The last digit of a flat index moves as that does, but for now and then.
  for (const Polynomial::Term& term : offset.terms()) {
    if (step == 0 && term.degree() == 1 && term.atoms[0]->op == Op::FloorMod && std::abs(term.coefficient) == 1)
      step = polynomials((*term.atoms[0])[0]).coefficient_of(variable).as_constant().value_or(0);
  }
  return step != 0 && step >= -kLongestStep && step <= kLongestStep;
}

bool is_along(const Cell& cell, const ThreadAxis& axis) {
  return std::ranges::any_of(axis.spellings, [&](Expr spelling) { return is_along(cell, spelling); });
}

std::vector<uint32_t> axes_of_carried(const MainPath& path, const Phase& phase) {
  const size_t count = phase.carried.size();
  std::vector<uint32_t> axes;
  std::vector<Dependence> uses(count);
  for (size_t i = 0; i < count; ++i) {
    axes.push_back((path.sources_of(phase.initial[i]) | path.sources_of(phase.next[i])) & kAnyAxis);
    uses[i].add(phase.carried[i]);
  }
  for (bool grew = true; std::exchange(grew, false);) {
    for (size_t from = 0; from < count; ++from) {
      for (size_t to = 0; to < count; ++to) {
        if ((axes[from] & ~axes[to]) == 0 || !uses[from](phase.next[to])) continue;
        axes[to] |= axes[from];
        grew = true;
      }
    }
  }
  return axes;
}

std::vector<Cell> cells_of(const MainPath& path, const Phase& phase) {
  std::vector<Expr> values = phase.next;
  for (const Write& write : phase.writes) values.push_back(write.value);
  std::vector<Cell> cells = path.cells_in(values);
  for (const Write& write : phase.writes) cells.push_back(write.cell);
  return cells;
}

std::vector<Expr> reads_in(const MainPath& path, const std::vector<Expr>& exprs) {
  std::vector<Expr> reads;
  ExprSet seen;
  const auto search = [&](const auto& self, Expr root) -> void {
    visit_once(root, seen, [&](Expr e) {
      const auto* cell = path.reads.find(e);
      if (cell == nullptr) return;
      self(self, cell->second.offset);
      reads.push_back(e);
    });
  };
  for (const Expr e : exprs) search(search, e);
  return reads;
}

bool is_ragged(const MainPath& path) {
  return std::ranges::any_of(path.phases, [&](const Phase& phase) { return path.sources_of(phase.iterations) != 0; });
}

bool has_one_reading_loop(const MainPath& path) {
  const Phase& phase = path.phases[0];
  const auto is_stored_before = [&](const Cell& cell) {
    return (path.sources_of(cell.offset) & kCounter) != 0 &&
           std::ranges::any_of(phase.writes_before, [&](const Write& write) { return write.cell.array == cell.array; });
  };
  return path.phases.size() == 1 && phase.writes.empty() && (path.sources_of(phase.iterations) & kWrittenArray) == 0 &&
         std::ranges::none_of(path.cells_in(phase.next), is_stored_before);
}

int stored_axis(Pool& pool, const MainPath& path, const std::vector<int>& axes) {
  Substitution names(pool);
  int found = -1;
  walk(path.rest, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Let) names.bind(Let(stmt).name(), names(Let(stmt).value()));
    if (stmt.kind != Kind::Store || found >= 0) return;
    const Cell cell{.offset = pool.convert(names(Access(stmt).index()), kInt64)};
    const auto along = std::ranges::find_if(axes, [&](int axis) { return is_along(cell, path.axes[axis]); });
    if (along != axes.end()) found = *along;
  });
  return found >= 0 ? found : axes[0];
}

}  // namespace cudapy::opt
