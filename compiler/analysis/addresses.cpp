#include "compiler/analysis/addresses.h"

#include <algorithm>

#include "compiler/ir/operands.h"

namespace cudapy::opt {

using namespace ir;

std::vector<std::pair<Expr, int>> offsets_of(const Stmt& access) {
  std::vector offsets = {std::pair(Access(access).index(), size_bytes(Access(access).element()))};
  for (Expr pointer = Access(access).pointer(); derives_pointer(pointer); pointer = (*pointer)[0]) {
    if (pointer->op == Op::Advance) offsets.emplace_back((*pointer)[1], size_bytes(pointer->type.scalar));
  }
  return offsets;
}

bool is_in_own_row(Pool& pool, const Polynomial& distance_bytes) {
  constexpr int64_t kShortestRowBytes = 64;
  bool moves = false;
  for (int axis = 0; axis < 3; ++axis) {
    const auto stride = distance_bytes.coefficient_of(pool.special(Special::GlobalIndex, axis)).as_constant();
    if (stride == 0) continue;
    if (stride && *stride > -kShortestRowBytes && *stride < kShortestRowBytes) return false;
    moves = true;
  }
  return moves && distance_bytes.valid();
}

Addresses::Addresses(const Module& module, const Facts& facts, const Block& body) : module_(module), facts_(facts) {
  walk(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Allocate) local_arrays_.insert(stmt.results[0]);
  });
}

Polynomial Addresses::distance(const Stmt& access) {
  Polynomial total;
  for (const auto& [index, unit_bytes] : offsets_of(access))
    total = total + polynomials_(module_.pool->convert(index, kInt64)) * unit_bytes;
  return total;
}

void Addresses::add_axes(Expr offset, Polynomial unit_bytes, Axes& axes) {
  for (; has_axes(offset); offset = (*offset)[0]) {
    const Polynomial second = polynomials_((*offset)[1]);
    if (offset->op == Op::Add) axes.rest_bytes = axes.rest_bytes + second * unit_bytes;
    if (offset->op == Op::Mul) unit_bytes = unit_bytes * second;
    if (offset->op != Op::Axis) continue;
    const Polynomial stride = polynomials_((*offset)[2]) * unit_bytes;
    auto same = std::ranges::find(axes.all, stride, &Axes::Axis::stride_bytes);
    if (same == axes.all.end()) same = axes.all.insert(axes.all.begin(), {0, stride});
    same->position = same->position + second;
  }
  axes.rest_bytes = axes.rest_bytes + polynomials_(module_.pool->convert(offset, kInt64)) * unit_bytes;
}

Axes Addresses::axes(const Stmt& access) {
  Axes axes;
  for (const auto& [index, unit_bytes] : offsets_of(access)) add_axes(index, unit_bytes, axes);
  return axes;
}

Address Addresses::of(const Stmt& access) {
  const Polynomial bytes = distance(access);
  return {Access(access).root(), bytes.valid() ? bytes.without_constant().to_expr(*module_.pool) : nullptr,
          bytes.constant(), Access(access).bytes()};
}

bool Addresses::is_read_only(Expr root) const {
  if (root->op == Op::Address) return module_.globals[root->payload].space == Global::Space::Constant;
  if (root->op != Op::Slot) return false;
  // The other pointer slots hold a ragged array's offsets.
  const Facts::Array* array = facts_.array_at(root);
  return array == nullptr || (!array->written && array->overlaps == 0);
}

bool Addresses::may_share_memory(Expr a, Expr b) const {
  if (a == b || !is_known(a) || !is_known(b)) return true;
  if (a->op != b->op || a->op == Op::Value) return false;
  if (a->payload == b->payload) return true;
  if (a->op == Op::Address) {
    const auto& globals = module_.globals;
    return globals[a->payload].space == Global::Space::SharedAtLaunch &&
           globals[b->payload].space == Global::Space::SharedAtLaunch;
  }
  const Facts::Array* first = facts_.array_at(a);
  const Facts::Array* second = facts_.array_at(b);
  return first != nullptr && second != nullptr && first->overlaps != 0 && second->overlaps != 0;
}

bool Addresses::may_meet(const Address& a, const Address& b) const {
  if (a.root != b.root || a.symbolic == nullptr || a.symbolic != b.symbolic) return may_share_memory(a.root, b.root);
  return a.offset_bytes < b.offset_bytes + b.size_bytes && b.offset_bytes < a.offset_bytes + a.size_bytes;
}

}  // namespace cudapy::opt
