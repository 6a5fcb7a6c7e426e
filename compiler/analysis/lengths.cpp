#include "compiler/analysis/lengths.h"

#include <algorithm>

#include "compiler/analysis/polynomial.h"
#include "compiler/ir/node_map.h"

namespace cudapy::opt {
namespace {

using namespace ir;

int64_t remembered_length_of(Expr count, const Facts& facts, NodeMap<int64_t>& known);

int64_t guess_length(Expr count, const Facts& facts, NodeMap<int64_t>& known) {
  if (const auto exact = as_integer(count)) return std::clamp<int64_t>(*exact, 1, kLongestLoop);
  const int64_t longest = int64_t{1} << facts.launch.iteration_bits;
  const auto operand = [&](size_t index) { return remembered_length_of((*count)[index], facts, known); };
  switch (count->op) {
    case Op::Slot: {
      const auto found = std::ranges::find(facts.integers, count, &Facts::Integer::slot);
      return found != facts.integers.end() && found->bits != 0 ? int64_t{1} << found->bits : longest;
    }
    case Op::Convert: return operand(0);
    case Op::Min: return std::min(operand(0), operand(1));
    case Op::Max: return std::max(operand(0), operand(1));
    case Op::Mul: return std::min(operand(0) * operand(1), kLongestLoop);
    case Op::FloorDiv:
      return std::max<int64_t>(operand(0) / std::max<int64_t>(as_integer((*count)[1]).value_or(1), 1), 1);
    case Op::Add:
    case Op::Sub: {
      // The largest term stands for the sum.
      Polynomials polynomials;
      int64_t most = 0;
      for (const Polynomial::Term& term : polynomials(count).terms()) {
        int64_t product = std::clamp<int64_t>(term.coefficient, 0, kLongestLoop);
        for (const Expr atom : term.factors())
          product =
              std::min(product * (atom == count ? longest : remembered_length_of(atom, facts, known)), kLongestLoop);
        most = std::max(most, product);
      }
      return most != 0 ? most : std::clamp<int64_t>(polynomials(count).constant(), 1, kLongestLoop);
    }
    default: return longest;
  }
}

int64_t remembered_length_of(Expr count, const Facts& facts, NodeMap<int64_t>& known) {
  if (const auto* found = known.find(count)) return found->second;
  const int64_t length = guess_length(count, facts, known);
  return known[count] = length;
}

}  // namespace

int64_t length_of(Expr count, const Facts& facts) {
  NodeMap<int64_t> known;
  return remembered_length_of(count, facts, known);
}

}  // namespace cudapy::opt
