#include "compiler/ir/pool.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/ir/evaluate.h"
#include "compiler/support/diagnostic.h"

namespace cudapy::ir {
namespace {

// The type of `op` on `operands`, or nothing if they do not suit it.
std::optional<Type> result_type(Op op, const std::vector<Expr>& operands) {
  if (operands.empty()) return std::nullopt;
  const Type type = operands[0]->type;
  const bool alike = std::ranges::all_of(operands, [&](Expr e) { return e->type == type; });
  const bool wide = alike && type.is_number() && type.bits() >= 32;
  const bool logical = alike && type.is_bool();
  const auto given = [&](size_t count, bool suits, Type result) {
    return operands.size() == count && suits ? std::optional(result) : std::nullopt;
  };
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::Min:
    case Op::Max: return given(2, wide, type);
    case Op::Neg:
    case Op::Abs: return given(1, wide, type);
    case Op::Div: return given(2, wide && type.is_float(), type);
    case Op::Fma: return given(3, wide && type.is_float(), type);
    case Op::Power:
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::WrapIndex: return given(2, wide && type.is_integer(), type);
    case Op::InBounds: return given(2, wide && type.is_integer(), kBool);
    case Op::And:
    case Op::Or:
    case Op::Xor: return given(2, logical || (wide && type.is_integer()), type);
    case Op::Not: return given(1, logical || (wide && type.is_integer()), type);
    case Op::Equal:
    case Op::NotEqual: return given(2, logical || wide, kBool);
    case Op::Less:
    case Op::LessEqual: return given(2, wide, kBool);
    case Op::AddFits:
    case Op::SubFits:
    case Op::MulFits: return given(2, alike && type == kInt64, kBool);
    case Op::Select:
      return given(3, type.is_bool() && operands.size() == 3 && operands[1]->type == operands[2]->type,
                   operands.back()->type);
    case Op::Axis: return given(3, alike && type == kInt64, type);
    case Op::Advance: return given(2, type.is_pointer() && operands.back()->type.is_integer(), type);
    case Op::MakeThread: return given(6, type.is_pointer(), kThread);
    case Op::Constant:
    case Op::Value:
    case Op::Slot:
    case Op::Special:
    case Op::Address:
    case Op::Convert:
    case Op::Bitcast:
    case Op::Math:
    case Op::EnterCall: break;
  }
  return std::nullopt;
}

[[noreturn]] void refuse(std::string_view what, const std::vector<Expr>& operands) {
  std::string message = "IR operation `" + std::string(what) + "` does not take:";
  for (const Expr operand : operands) message += " " + name_of(operand->type);
  throw InternalError(message);
}

double round_to_float32(double value) {
  // Converting a finite double beyond float's range is undefined in C++.
  if (std::fabs(value) >= 0x1.ffffffp127) return std::copysign(std::numeric_limits<double>::infinity(), value);
  return static_cast<float>(value);
}

uint32_t hash_of(const Node& node) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  uint64_t hash = (node.payload ^ (node.payload >> 32)) * kOdd + (static_cast<uint64_t>(node.op) << 8) +
                  static_cast<uint64_t>(node.type.scalar);
  for (const Expr operand : node.operands) hash = (hash ^ (hash >> 29)) * kOdd + operand->id;
  return static_cast<uint32_t>(hash * kOdd >> 32);
}

bool are_same(const Node& a, const Node& b) {
  return a.op == b.op && a.type == b.type && a.proven == b.proven && a.payload == b.payload && a.operands == b.operands;
}

}  // namespace

void Pool::grow_table() {
  constexpr size_t kLeastBuckets = 256;
  std::vector<Bucket> larger(std::max(kLeastBuckets, 2 * table_.size()));
  const size_t mask = larger.size() - 1;
  for (const Bucket& bucket : table_) {
    if (bucket.id == Bucket::kFree) continue;
    size_t at = bucket.hash & mask;
    while (larger[at].id != Bucket::kFree) at = (at + 1) & mask;
    larger[at] = bucket;
  }
  table_ = std::move(larger);
}

Expr Pool::intern(Node node) {
  if (2 * interned_ >= table_.size()) grow_table();
  const uint32_t hash = hash_of(node);
  const size_t mask = table_.size() - 1;
  size_t at = hash & mask;
  for (; table_[at].id != Bucket::kFree; at = (at + 1) & mask) {
    if (table_[at].hash == hash && are_same(nodes_[table_[at].id], node)) return &nodes_[table_[at].id];
  }
  node.id = static_cast<uint32_t>(nodes_.size());
  for (const Expr operand : node.operands) node.depth = std::max(node.depth, operand->depth + 1);
  const Expr made = &nodes_.emplace_back(std::move(node));
  table_[at] = {hash, made->id};
  ++interned_;
  return made;
}

Expr Pool::fold_or_intern(Node node) {
  const Expr folded = fold(*this, node);
  return folded != nullptr ? folded : intern(std::move(node));
}

Expr Pool::integer(int64_t value, Type type) {
  if (!type.is_integer() && !type.is_bool()) throw InternalError("an integer constant of type " + name_of(type));
  return intern({.op = Op::Constant, .type = type, .payload = wrap_to(type, value)});
}

Expr Pool::real(double value, Type type) {
  if (type != kFloat32 && type != kFloat64) throw InternalError("a float constant of type " + name_of(type));
  if (type == kFloat32) value = round_to_float32(value);
  return intern({.op = Op::Constant, .type = type, .payload = std::bit_cast<uint64_t>(value)});
}

Expr Pool::zero(Type type) { return intern({.op = Op::Constant, .type = type}); }

Expr Pool::value(Type type, std::string name) {
  const auto id = static_cast<uint32_t>(nodes_.size());
  return &nodes_.emplace_back(Node{.op = Op::Value, .type = type, .id = id, .payload = id, .name = std::move(name)});
}

Expr Pool::slot(uint32_t index, Type type) { return intern({.op = Op::Slot, .type = type, .payload = index}); }

Expr Pool::special(Special which, int axis) {
  const Type type = which == Special::Thread ? kThread : which >= Special::RealThreadIndex ? kInt32 : kInt64;
  return intern({.op = Op::Special, .type = type, .payload = static_cast<uint64_t>(which) << 2 | axis});
}

Expr Pool::address(uint32_t global, Scalar element) {
  return intern({.op = Op::Address, .type = pointer_to(element), .payload = global});
}

Expr Pool::make(Op op, std::vector<Expr> operands, bool proven) {
  const auto type = result_type(op, operands);
  if (!type) refuse(name_of(op), operands);
  return fold_or_intern({.op = op, .type = *type, .proven = proven, .operands = std::move(operands)});
}

Expr Pool::convert(Expr e, Type type) {
  if (e->type == type) return e;
  if (!e->type.is_number() || !type.is_number() || is_complex(type.scalar)) refuse("convert to " + name_of(type), {e});
  return fold_or_intern({.op = Op::Convert, .type = type, .operands = {e}});
}

Expr Pool::bitcast(Expr e, Type type) {
  const bool suits = e->type.is_pointer() ? type.is_pointer() || type == kInt64
                                          : e->type.is_number() && type.is_number() && e->type.bits() == type.bits();
  if (!suits) refuse("bitcast to " + name_of(type), {e});
  return fold_or_intern({.op = Op::Bitcast, .type = type, .operands = {e}});
}

Expr Pool::math(Math which, Type result, std::vector<Expr> operands) {
  if (operands.empty()) refuse(describe(which).name, operands);
  return fold_or_intern(
      {.op = Op::Math, .type = result, .payload = static_cast<uint64_t>(which), .operands = std::move(operands)});
}

Expr Pool::enter_call(Expr thread, uint32_t call_site) {
  if (thread->type != kThread) refuse("enter_call", {thread});
  return intern({.op = Op::EnterCall, .type = kThread, .payload = call_site, .operands = {thread}});
}

Expr Pool::rebuild(Expr e, std::vector<Expr> operands) {
  if (operands == e->operands) return e;
  switch (e->op) {
    case Op::Convert: return convert(operands[0], e->type);
    case Op::Bitcast: return bitcast(operands[0], e->type);
    case Op::Math: return math(e->math(), e->type, std::move(operands));
    case Op::EnterCall: return enter_call(operands[0], static_cast<uint32_t>(e->payload));
    default: return make(e->op, std::move(operands), e->proven);
  }
}

}  // namespace cudapy::ir
