#include <fmt/core.h>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/staging/staging.h"

namespace cudapy::check {
namespace {

using ir::AtomicOp;
using ir::Expr;
using ir::Kind;
using syntax::CompareOp;

Expr emit_atomic(Builder& b, const Location& at, AtomicOp op, std::vector<Expr> values, bool gives_old) {
  const Expr old = gives_old ? b.pool.value(values[0]->type) : nullptr;
  b.emit(
      ir::atomic({}, op, at.pointer, at.index, std::move(values), gives_old ? std::vector{old} : std::vector<Expr>()));
  return old;
}

Number element_value(Builder& b, const Array& place, Expr stored) {
  return as_element_of(b, place, widen(b, place.element.scalar, stored));
}

Number for_element(Builder& b, const Array& place, const Value& value) {
  require_list_holds(b, place, value.as<Number>());
  return storable(b, value.as<Number>(), place.element.scalar);
}

// An amount past the end of the type that cannot win is brought within it. One past the other end would not fit.
Number within_type(Builder& b, const Number& amount, Scalar scalar, bool is_max) {
  if (amount.width == scalar && !amount.is_unsigned && amount.big == nullptr) return amount;
  const BigInt count = BigInt(1) << (8 * size_bytes(scalar) - (is_signed(scalar) ? 1 : 0));
  const Number least = python_constant(b, is_signed(scalar) ? -count : 0);
  const Number most = python_constant(b, count - 1);
  b.check(is_max ? compare(b, CompareOp::LtE, amount, most) : compare(b, CompareOp::GtE, amount, least),
          "OverflowError", Message().add(amount).add(fmt::format(" does not fit {}", with_article(name_of(scalar)))));
  const Number& end = is_max ? least : most;
  const Expr is_past = compare(b, is_max ? CompareOp::Lt : CompareOp::Gt, amount, end);
  return make_int(b.pool.select(is_past, low_bits(b, end), low_bits(b, amount)));
}

bool update_directly(Checker& c, const Array& place, const Update& update) {
  Builder& b = c.b;
  const Scalar scalar = place.element.scalar;
  const auto [op, amount, is_reversed] = update.direct.value();
  const bool adds = op == AtomicOp::Add || op == AtomicOp::Sub;
  const bool orders = op == AtomicOp::Min || op == AtomicOp::Max;
  const Location at = location_of(b, place);
  // Whether a list holds the result of these is known only from the result.
  if (place.storage.keeps_values &&
      ((amount.is_complex() && !is_complex(scalar)) || (orders && is_float(scalar) && amount.is_integral())))
    return false;
  if (is_complex(scalar) && adds) {
    const Number parts = cast(b, amount, scalar);
    emit_atomic(b, at, op, {parts.real}, false);
    emit_atomic(b, {at.pointer, b.pool.add(at.index, b.integer(1))}, op, {parts.imag}, false);
  } else if (is_float(scalar) && (adds || (orders && !is_reversed))) {
    emit_atomic(b, at, op, {narrow(b, amount, scalar)}, false);
  } else if (is_integer(scalar) && amount.is_integral() && orders) {
    emit_atomic(b, at, op, {narrow(b, within_type(b, amount, scalar, op == AtomicOp::Max), scalar)}, false);
  } else if (is_integer(scalar) && amount.is_integral()) {
    const bool is_exact = place.storage.is_list && b.checks_numbers();
    const Expr old = emit_atomic(b, at, op, {b.pool.convert(low_bits(b, amount), {scalar})}, is_exact);
    if (is_exact) require_exact(b, place, update.next(element_value(b, place, old)));
  } else {
    return false;
  }
  return true;
}

Expr have_same_bits(ir::Pool& pool, Expr x, Expr y) {
  const auto bits = [&](Expr e) {
    const Expr raw = e->type.is_float() ? pool.bitcast(e, {bits_of(e->type.scalar)}) : e;
    return pool.convert(raw, e->type.bits() == 64 ? ir::kUInt64 : ir::kUInt32);
  };
  return pool.equal(bits(x), bits(y));
}

// `body` gives the carried values for the next try, unless it has left by `leave_if`.
void keep_trying(
    Builder& b, std::vector<Expr> initial,
    FunctionRef<std::vector<Expr>(const std::vector<Expr>& carried, FunctionRef<void(Expr)> leave_if)> body) {
  ir::Stmt scope = ir::scope({}, b.pool.label(), {});
  ir::Stmt loop{.kind = Kind::Loop, .operands = std::move(initial), .blocks = ir::Blocks(1), .label = b.pool.label()};
  for (const Expr each : loop.operands) loop.params.push_back(b.pool.value(each->type, "seen"));
  {
    const Override inside(b.block, loop.blocks.data());
    loop.blocks[0].yields = body(loop.params, [&](Expr condition) {
      b.emit(ir::branch(b.span, condition, {{ir::jump(Kind::Exit, b.span, scope.label)}}, {}));
    });
  }
  loop.span = b.span;
  scope.blocks[0].statements.push_back(std::move(loop));
  b.emit(std::move(scope));
}

void update_by_swaps(Checker& c, const Array& place, const Update& update) {
  Builder& b = c.b;
  const Scalar scalar = place.element.scalar;
  Location at = location_of(b, place);
  if (scalar == Scalar::Bool) at.pointer = b.pool.bitcast(at.pointer, ir::pointer_to(Scalar::UInt8));
  const Expr first = b.load(at.pointer, at.index);
  b.block->statements.back().is_volatile = true;
  keep_trying(b, {first}, [&](const std::vector<Expr>& carried, FunctionRef<void(Expr)> leave_if) {
    const Expr seen = carried[0];
    const Number next = for_element(b, place, update.next(element_value(b, place, seen)));
    const Expr wanted = b.let(b.pool.convert(narrow(b, next, scalar), seen->type));
    leave_if(have_same_bits(b.pool, wanted, seen));
    const Expr found = emit_atomic(b, at, AtomicOp::CompareSwap, {wanted, seen}, true);
    leave_if(have_same_bits(b.pool, found, seen));
    return std::vector{found};
  });
}

Value read_afresh(Builder& b, const Array& place) {
  const size_t first = b.block->statements.size();
  Value value = snapshot(b, place);
  for (size_t i = first; i < b.block->statements.size(); ++i)
    b.block->statements[i].is_volatile = b.block->statements[i].kind == Kind::Load;
  return value;
}

// The lock guards only a comparison and a store, so that no thread can fault while it holds one.
void update_under_lock(Checker& c, const Array& place, const Update& update) {
  Builder& b = c.b;
  const Expr address = b.let(address_of(b, place));
  keep_trying(b, {}, [&](const std::vector<Expr>& /*carried*/, FunctionRef<void(Expr)> leave_if) {
    Value seen = read_afresh(b, place);
    Value next = update.next(seen);
    next = next.is<Number>() ? for_element(b, place, next) : field_value(c, {.element = place.element}, {next, b.span});
    const Expr locked = b.pool.value(ir::kBool, "locked");
    b.emit(ir::sync({}, ir::SyncOp::TryLock, {address}, {locked}));
    b.when(locked, [&] {
      const Override unchecked(b.checked, false);
      std::vector<Expr> before;
      for_leaves(seen, [&](Expr& leaf) { before.push_back(leaf); });
      Value now = read_afresh(b, place);
      Expr is_same = b.pool.boolean(true);
      size_t leaf_number = 0;
      for_leaves(now, [&](Expr& leaf) {
        is_same = b.shallow(b.pool.both(is_same, have_same_bits(b.pool, leaf, before[leaf_number++])));
      });
      b.when(is_same, [&] { store(c, {place, b.span}, {next, b.span}); });
      b.emit(ir::sync({}, ir::SyncOp::Unlock, {address}));
      leave_if(is_same);
    });
    return std::vector<Expr>();
  });
}

}  // namespace

void refuse_if_threads_meet(Checker& c, Expr condition, std::string_view cause_and_fix) {
  const Override even_unchecked(c.b.checked, true);
  c.b.check(c.b.pool.logical_not(condition), "TypeError",
            Message(fmt::format("threads may meet at this update, but it cannot be atomic, since {}", cause_and_fix)));
}

void require_exact(Builder& b, const Array& place, const Value& result) {
  // This always holds, but it needs the whole result, and so keeps the checks that come with that.
  const Expr whole = b.pool.convert(for_element(b, place, result).real, ir::kInt64);
  b.check(b.pool.less_equal(whole, b.integer(INT64_MAX)), "OverflowError", {});
}

void update_atomically(Checker& c, const Array& place, const Update& update) {
  if (place.storage.held_as)
    return refuse_if_threads_meet(c, c.b.pool.boolean(true), "its list is passed under two types; pass a copy for one");
  const bool is_plain = place.element.record == nullptr && !is_encoded(place) && !location_of(c.b, place).misaligned;
  if (is_plain && update.direct && update_directly(c, place, update)) return;
  if (is_plain && !is_complex(place.element.scalar)) return update_by_swaps(c, place, update);
  update_under_lock(c, place, update);
}

}  // namespace cudapy::check
