#include "compiler/gradient/touches.h"

#include <algorithm>

#include "compiler/analysis/polynomial.h"
#include "compiler/gradient/modules.h"
#include "compiler/ir/evaluate.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

class TouchFinder {
 public:
  TouchFinder(const Module& module, const Request& request, const Slots& slots)
      : module_(module), pool_(*module.pool), request_(request), slots_(slots) {
    for (int axis = 2; axis >= 0; --axis) {
      if (!request.has_axis[axis]) continue;
      here_.variables.push_back(
          {pool_.special(Special::GlobalIndex, axis), pool_.integer(0), pool_.slot(slots.extents + axis, kInt64)});
    }
  }

  void find(Block& block) {
    for (Stmt& stmt : block.statements) {
      if (const std::optional<uint32_t> array = adjoint_touched(stmt, slots_)) add(stmt, *array);
      if (stmt.kind == Kind::For) {
        const ForLoop loop(stmt);
        here_.variables.push_back({loop.counter(), after(loop.stop()), after(loop.start()), stmt.label});
        find(stmt.blocks[0]);
        here_.variables.pop_back();
      }
      for (size_t arm = 0; stmt.kind == Kind::If && arm < 2; ++arm) {
        here_.arms.emplace_back(&stmt, arm);
        find(stmt.blocks[arm]);
        here_.arms.pop_back();
      }
    }
  }

  std::vector<Touch> touches;

 private:
  Expr after(Expr e) { return (polynomials_(e) + 1).to_expr(pool_); }

  void add(Stmt& access, uint32_t array) {
    Touch& touch = touches.emplace_back(here_);
    touch.how = access.kind == Kind::Load        ? Touch::How::Reads
                : access.atomic == AtomicOp::Add ? Touch::How::Gives
                                                 : Touch::How::Takes;
    touch.number = access.update_number = static_cast<uint32_t>(touches.size());
    touch.array = array;
    touch.positions = positions_of(access, input_at(module_, request_.arrays[array].slot));
  }

  std::optional<std::vector<Expr>> positions_of(const Stmt& access, const Input& input) {
    const Element& element = input.type.element;
    if (Access(access).pointer()->op != Op::Slot || element.record != nullptr || is_complex(element.scalar))
      return std::nullopt;
    std::vector<Expr> positions(input.type.rank, pool_.integer(0));
    Expr index = Access(access).index();
    for (; index->op == Op::Axis; index = (*index)[0]) {
      const Expr stride = (*index)[2];
      const uint64_t axis = stride->payload - input.stride_slot(0);
      if (stride->op != Op::Slot || axis >= positions.size()) return std::nullopt;
      positions[axis] = pool_.add(positions[axis], (*index)[1]);
    }
    if (as_integer(index) != 0) return std::nullopt;
    for (Expr& position : positions) position = polynomials_(position).to_expr(pool_);
    return positions;
  }

  const Module& module_;
  Pool& pool_;
  const Request& request_;
  const Slots& slots_;
  opt::Polynomials polynomials_;
  Touch here_;
};

// Whether the element tells the thread, and the iteration of each loop around the touch.
bool is_made_once(Pool& pool, const Touch& touch) {
  opt::Polynomials polynomials;
  return std::ranges::all_of(touch.variables, [&](const Variable& variable) {
    return std::ranges::any_of(*touch.positions, [&](Expr position) {
      const opt::Polynomial rest = polynomials(position) - opt::Polynomial::of_atom(variable.value);
      return rest.valid() && is_evaluable(rest.to_expr(pool));
    });
  });
}

bool differ_by_a_constant_position(const Touch& a, const Touch& b) {
  for (size_t axis = 0; axis < a.positions->size(); ++axis) {
    const std::optional<int64_t> x = as_integer((*a.positions)[axis]);
    const std::optional<int64_t> y = as_integer((*b.positions)[axis]);
    if (x && y && *x != *y) return true;
  }
  return false;
}

bool exclude_each_other(const Touch& a, const Touch& b) {
  const auto [x, y] = std::ranges::mismatch(a.arms, b.arms);
  return x != a.arms.end() && y != b.arms.end() && x->first == y->first;
}

}  // namespace

std::optional<uint32_t> adjoint_touched(const Stmt& stmt, const Slots& slots) {
  if (!is_access(stmt) || Access(stmt).root()->op != Op::Slot) return std::nullopt;
  const auto found = std::ranges::find(slots.adjoints, Access(stmt).root()->payload);
  if (found == slots.adjoints.end()) return std::nullopt;
  return static_cast<uint32_t>(found - slots.adjoints.begin());
}

std::vector<Touch> find_touches(const Module& module, const Request& request, const Slots& slots, Block& body) {
  TouchFinder finder(module, request, slots);
  finder.find(body);
  return std::move(finder.touches);
}

bool takes_come_last(Pool& pool, const Request& request, const std::vector<const Touch*>& touches) {
  const uint32_t array = touches.front()->array;
  const auto is_plain = [&](const Touch* touch) {
    return touch->array == array && touch->positions && touch->how != Touch::How::Gives;
  };
  if (request.arrays[array].overlaps_itself || !std::ranges::all_of(touches, is_plain)) return false;
  for (const Touch* take : touches) {
    if (take->how != Touch::How::Takes) continue;
    if (!is_made_once(pool, *take)) return false;
    for (const Touch* other : touches) {
      if (other == take || differ_by_a_constant_position(*take, *other)) continue;
      const bool comes_first = other->how == Touch::How::Reads && other->number < take->number;
      if (other->positions != take->positions || !(comes_first || exclude_each_other(*take, *other))) return false;
    }
  }
  return true;
}

}  // namespace cudapy::gradient
