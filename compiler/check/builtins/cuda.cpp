// The thread's place, and the intrinsics of `cudapy.cuda`.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/staging/staging.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::AtomicOp;
using ir::Expr;
using ir::Op;
using ir::Special;
using ir::SyncOp;

constexpr int kWarpSize = 32;
constexpr const char* kSizeAtLaunch = "give the size 0 here, and ask for more with `shared_bytes=` at the launch";

Value lower_special(Call& call) {
  return make_int(call.b.pool.special(static_cast<Special>(call.row.code), call.row.detail.back() - 'x'));
}

Value lower_grid(Call& call) {
  const int64_t axes = constant(call.c, call.args[0], "the number of dimensions");
  if (axes < 1 || axes > 3) {
    call.b.fail(Problem::WrongValue, call.args[0].span, "a grid has 1, 2 or 3 dimensions",
                fmt::format("write `i = {0}(1)` or `x, y = {0}(2)`", call.name()));
  }
  std::vector<Value> items;
  for (int axis = 0; axis < axes; ++axis)
    items.emplace_back(make_int(call.b.pool.special(static_cast<Special>(call.row.code), axis)));
  return axes == 1 ? items[0] : make_tuple(call.c, std::move(items));
}

// Arrays

Element element_argument(Call& call, const Operand& given) {
  std::optional<DataType> type = as_type(given.value);
  if (const std::optional<Scalar> named = scalar_named(literal_text(given.value).value_or("")))
    type = {DataType::Kind::Value, {*named}};
  if (!type || type->kind != DataType::Kind::Value || size_bytes(type->element) == 0) {
    call.b.fail(Problem::NotAType, given.span, "the dtype of an array must be a type, but " + what_is(given),
                fmt::format("write `{}(shape, cp.float32)`, or use another array's `.dtype`", call.name()));
  }
  return type->element;
}

// The extents of an array of fixed size, and the memory that it takes.
struct Layout {
  Element element;
  std::vector<Expr> extents;
  int64_t size_bytes = 0;

  /// Records are kept in words, so that their fields are aligned.
  Scalar unit() const { return element.record != nullptr ? Scalar::UInt64 : unit_of(element); }
  int64_t units() const {
    return std::max<int64_t>((size_bytes + cudapy::size_bytes(unit()) - 1) / cudapy::size_bytes(unit()), 1);
  }
};

Layout layout_of(Call& call, int64_t most_bytes, const char* fix_for_size) {
  const Operand& shape = call.args[0];
  Layout layout{element_argument(call, call.args[1])};
  layout.size_bytes = size_bytes(layout.element);
  for (const Value& each : shape.value.is<Tuple>() ? shape.value.items : std::vector{shape.value}) {
    const Number number = integer(call.c, {each, shape.span, shape.node}, "the size of an array");
    if (!ir::as_integer(number.real)) {
      call.b.fail(Problem::NotConstant, shape.span,
                  fmt::format("the size of `{}` must be a constant, but {} is known only when the kernel runs",
                              call.name(), quoted(shape.span)),
                  call.row.detail == "shared"
                      ? "use a literal or a global; or give the size 0 here, and `shared_bytes=` at the launch"
                      : "use a literal or a global that is large enough, and slice the array");
    }
    const int64_t extent = *ir::as_integer(number.real);
    if (extent < 0) call.b.fail(Problem::WrongValue, shape.span, "the size of an array cannot be negative");
    if (extent > most_bytes || layout.size_bytes * extent > most_bytes || layout.extents.size() == limits::kRank) {
      call.b.fail(Problem::ArrayTooLarge, shape.span,
                  fmt::format("this array is too large: `{}` can hold {} bytes", call.name(), most_bytes),
                  fix_for_size);
    }
    layout.size_bytes *= extent;
    layout.extents.push_back(call.b.integer(extent));
  }
  return layout;
}

Value lower_local_array(Call& call) {
  const Layout layout =
      layout_of(call, limits::kLocalArrayBytes, "pass an array with a row for each thread as an argument");
  return contiguous_view(call.b, layout.element, new_local_array(call.b, layout.unit(), layout.units()),
                         layout.extents);
}

Value lower_shared_array(Call& call) {
  Builder& b = call.b;
  Layout layout = layout_of(call, limits::kSharedArrayBytes, kSizeAtLaunch);
  const bool at_launch = layout.size_bytes == 0 && layout.extents.size() == 1;
  const int64_t count = at_launch ? 0 : layout.units();
  std::vector<ir::Global>& globals = b.module.globals;
  const auto [entry, added] = call.c.shared_arrays.try_emplace(
      {identity_of(b.span), call.c.frame->owner.handle, layout.unit(), count}, globals.size());
  if (added) {
    const auto space = at_launch ? ir::Global::Space::SharedAtLaunch : ir::Global::Space::Shared;
    globals.push_back({"shared", space, layout.unit(), count, {}, b.span, {}, size_bytes(layout.element)});
    for (size_t axis = 0; axis < layout.extents.size() && !at_launch; ++axis)
      globals.back().shape.push_back(ir::as_integer(layout.extents[axis]).value());
  }
  int64_t total_bytes = 0;
  for (const ir::Global& global : globals) {
    if (global.space == ir::Global::Space::Shared) total_bytes += global.count * size_bytes(global.element);
  }
  if (total_bytes > limits::kSharedArrayBytes) {
    b.fail(Problem::ArrayTooLarge, b.span,
           fmt::format("with this array, the shared arrays take {} bytes, and a block can have {}", total_bytes,
                       limits::kSharedArrayBytes),
           kSizeAtLaunch);
  }
  if (at_launch) {
    layout.extents[0] = b.pool.make(
        Op::FloorDiv, {b.pool.slot(ir::kSharedBytesSlot, ir::kInt64), b.integer(size_bytes(layout.element))});
  }
  return contiguous_view(b, layout.element, b.pool.address(entry->second, layout.unit()), layout.extents);
}

Value lower_constant_array(Call& call) {
  const Operand& given = call.args[0];
  if (const auto* array = given.value.get_if<Array>()) {
    if (array->constant) return *array;
    for (const ir::Input& input : call.b.module.inputs) {
      if (input.type.kind != DataType::Kind::Array || input_value(call.b, input) != given.value) continue;
      if (const std::optional<host::ConstantArray> contents = call.c.host.freeze(input))
        return constant_view(call.b, *contents, input.name);
    }
  }
  call.b.fail(
      Problem::WrongOperand, given.span,
      fmt::format("`cuda.const.array_like` takes a whole NumPy array from outside the kernel, but {} is not one",
                  quoted(given.span)),
      "name a global or closure variable; an argument needs no such call");
}

// Atomics

bool takes(AtomicOp op, Scalar scalar) {
  if (is_complex(scalar)) return op == AtomicOp::Add || op == AtomicOp::Sub;
  const bool on_bits = op == AtomicOp::And || op == AtomicOp::Or || op == AtomicOp::Xor;
  const bool wraps_round = op == AtomicOp::Inc || op == AtomicOp::Dec;
  return is_integer(scalar) || (is_float(scalar) && !on_bits && !wraps_round);
}

Array atomic_target(Call& call, const Operand& index) {
  const Operand array = present(call.c, call.args[0]);
  if (!array.value.is<Array>() && !array.value.is<Ragged>()) {
    call.b.fail(Problem::AtomicTarget, array.span,
                fmt::format("`{}` takes an array and an index, but {}", call.name(), what_is(array)),
                fmt::format("write `{}(a, i, ...)`, not `{}(a[i], ...)`", call.name(), call.name()));
  }
  const Value view = select_view(call.c, array, index);
  if (is_array(view)) {
    call.b.fail(Problem::AtomicTarget, index.span,
                fmt::format("this index does not select one element of {}", describe(array.value)),
                "give a tuple with an index for each dimension: `(i, j)`");
  }
  require_writable(call.c, {view, array.span});
  const auto& place = view.as<Array>();
  if (place.element.record != nullptr || !takes(static_cast<AtomicOp>(call.row.code), place.element.scalar)) {
    call.b.fail(Problem::AtomicElement, array.span,
                fmt::format("`{}` does not work on elements of type {}", call.name(), name_of(place.element)),
                "use an array of integers or, but for the bit operations, floats");
  }
  if (place.storage.held_as)
    call.b.fail(Problem::AtomicElement, array.span, "an atomic operation needs a list that has one type");
  if (location_of(call.b, place).misaligned)
    call.b.fail(Problem::AtomicElement, array.span, "an atomic operation needs an aligned field",
                "make the dtype with `align=True`");
  return place;
}

Value atomic(Call& call, const Operand& index, const Operand& value, const Operand* expected) {
  Builder& b = call.b;
  const Array target = atomic_target(call, index);
  const Scalar scalar = target.element.scalar;
  const Location place = location_of(b, target);
  if (target.storage.keeps_values) require_list_holds(b, target, number(call.c, value, call.role()));
  const auto op = static_cast<AtomicOp>(call.row.code);
  const bool has_python_ints = target.storage.is_list && is_integer(scalar);
  const bool is_exact = has_python_ints && b.checks_numbers() && (op == AtomicOp::Add || op == AtomicOp::Sub);
  const bool unused = !is_exact && call.c.discarded != nullptr && call.c.discarded->span == b.span;
  const auto apply = [&](Expr position, Expr operand) {
    ir::Stmt stmt = ir::atomic({}, op, place.pointer, position, {operand});
    if (expected != nullptr) stmt.operands.push_back(narrow(b, real_number(call.c, *expected, call.role()), scalar));
    const Expr old = unused ? b.pool.zero(operand->type) : stmt.results.emplace_back(b.pool.value(operand->type));
    b.emit(std::move(stmt));
    return old;
  };
  if (!is_complex(scalar)) {
    const Number amount = real_number(call.c, value, call.role());
    Number old = widen(b, scalar, apply(place.index, narrow(b, amount, scalar)));
    if (has_python_ints) old = as_element_of(b, target, old);
    const syntax::BinaryOp sign = op == AtomicOp::Add ? syntax::BinaryOp::Add : syntax::BinaryOp::Sub;
    if (is_exact) require_exact(b, target, apply_binary(call.c, sign, {old, b.span}, {amount, value.span}));
    return old;
  }
  const Number parts = cast(b, number(call.c, value, call.role()), scalar);
  const Expr real = apply(place.index, parts.real);
  return widen(b, scalar, real, apply(b.pool.add(place.index, b.integer(1)), parts.imag));
}

// Barriers and warp operations

Expr sync(Call& call, std::vector<Expr> operands, std::optional<ir::Type> result) {
  ir::Stmt stmt = ir::sync({}, static_cast<SyncOp>(call.row.code), std::move(operands));
  const Expr value = result ? stmt.results.emplace_back(call.b.pool.value(*result)) : nullptr;
  call.b.emit(std::move(stmt));
  return value;
}

Expr word(Call& call, size_t index, Scalar scalar) {
  return narrow(call.b, integer(call.c, call.args[index], call.role()), scalar);
}

Expr mask(Call& call) { return call.has(0) ? word(call, 0, Scalar::UInt32) : call.b.pool.integer(-1, ir::kUInt32); }

// A number in as few bits as a warp operation can move.
Expr compact(Builder& b, const Number& x) {
  if (!x.is_integral() || size_bytes(x.width) == 8) return x.real;
  return b.pool.convert(x.real, x.width == Scalar::UInt32 ? ir::kUInt32 : ir::kInt32);
}

Value lower_shuffle(Call& call) {
  Number x = number(call.c, call.args[1], call.role());
  const auto move = [&](Expr e) { return sync(call, {mask(call), e, word(call, 2, Scalar::Int32)}, e->type); };
  x.real = call.b.pool.convert(move(compact(call.b, x)), x.real->type);
  if (x.is_complex()) x.imag = move(x.imag);
  return x;
}

Value lower_match(Call& call) {
  const Expr lanes =
      sync(call, {mask(call), compact(call.b, real_number(call.c, call.args[1], call.role()))}, ir::kUInt32);
  const Number result = widen(call.b, Scalar::UInt32, lanes);
  return static_cast<SyncOp>(call.row.code) == SyncOp::MatchAny
             ? result
             : make_tuple(call.c, {result, make_bool(truth(call.b, result))});
}

Value lower_vote(Call& call) {
  const ir::Type type = static_cast<SyncOp>(call.row.code) == SyncOp::Ballot ? ir::kUInt32 : ir::kBool;
  return widen(call.b, type.scalar, sync(call, {mask(call), truth_of(call.c, call.args[1])}, type));
}

Value lower_counting_barrier(Call& call) {
  const ir::Type type = static_cast<SyncOp>(call.row.code) == SyncOp::BarrierCount ? ir::kInt32 : ir::kBool;
  return widen(call.b, Scalar::Int32, sync(call, {truth_of(call.c, call.args[0])}, type));
}

// Bits

Value lower_bits(Call& call) {
  ir::Pool& pool = call.b.pool;
  const Number x = integer(call.c, call.args[0], call.role());
  const Scalar width = x.width == Scalar::Bool ? Scalar::UInt8 : x.width;
  const int bits = 8 * size_bytes(width);
  const ir::Type type = bits == 64 ? ir::kUInt64 : ir::kUInt32;
  const int spare = type.bits() - bits;
  const Expr value =
      pool.both(pool.convert(x.real, type), pool.integer(bits == 64 ? -1 : (int64_t{1} << bits) - 1, type));
  if (call.row.detail == "brev") {
    const Expr reversed =
        pool.make(Op::ShiftRight, {pool.math(ir::Math::Brev, type, {value}), pool.integer(spare, type)});
    return widen(call.b, width, pool.convert(reversed, {width}));
  }
  const Expr count = pool.convert(pool.math(ir::math_named(call.row.detail), ir::kInt32, {value}), ir::kInt64);
  return make_int(call.row.detail == "clz" ? pool.sub(count, pool.integer(spare)) : count);
}

void add_places(Rows& rows) {
  rows.add("cudapy", "idx idy idz", "", Rule::Constant, lower_special, Special::GlobalIndex);
  rows.add("cuda.threadIdx", "x y z", "", Rule::Constant, lower_special, Special::ThreadIndex);
  rows.add("cuda.blockIdx", "x y z", "", Rule::Constant, lower_special, Special::BlockIndex);
  rows.add("cuda.blockDim", "x y z", "", Rule::Constant, lower_special, Special::BlockDim);
  rows.add("cuda.gridDim", "x y z", "", Rule::Constant, lower_special, Special::GridDim);
  rows.add("cuda", "laneid=x", "", Rule::Constant, lower_special, Special::Lane);
  rows.add("cuda", "grid", "ndim", Rule::Own, lower_grid, Special::GlobalIndex);
  rows.add("cuda", "gridsize", "ndim", Rule::Own, lower_grid, Special::GridSize);
  const auto warp_size = [](Call& call) -> Value { return make_int(call.b.integer(kWarpSize)); };
  rows.add("cudapy", "warpSize", "", Rule::Constant, warp_size);
  rows.add("cuda", "warpsize", "", Rule::Constant, warp_size);
  rows.add("cuda", "lanemask_lt", "", Rule::Own, [](Call& call) -> Value {
    ir::Pool& pool = call.b.pool;
    return cast(
        call.b,
        make_int(pool.sub(pool.make(Op::ShiftLeft, {pool.integer(1), pool.special(Special::Lane)}), pool.integer(1))),
        Scalar::UInt32);
  });
}

void add_atomics(Rows& rows) {
  const auto add = [&](std::string_view name, AtomicOp op) {
    rows.add(
        "cuda.atomic", name, "ary, idx, val", Rule::Own,
        [](Call& call) { return atomic(call, call.args[1], call.args[2], nullptr); }, op);
  };
  add("add", AtomicOp::Add);
  add("sub", AtomicOp::Sub);
  add("min", AtomicOp::Min);
  add("max", AtomicOp::Max);
  add("nanmin", AtomicOp::NanMin);
  add("nanmax", AtomicOp::NanMax);
  add("and_", AtomicOp::And);
  add("or_", AtomicOp::Or);
  add("xor", AtomicOp::Xor);
  add("inc", AtomicOp::Inc);
  add("dec", AtomicOp::Dec);
  add("exch", AtomicOp::Exchange);
  rows.add(
      "cuda.atomic", "cas", "ary, idx, old, val", Rule::Own,
      [](Call& call) { return atomic(call, call.args[1], call.args[3], &call.args[2]); }, AtomicOp::CompareSwap);
  rows.add(
      "cuda.atomic", "compare_and_swap", "ary, old, val", Rule::Own,
      [](Call& call) {
        return atomic(call, {make_int(call.b.integer(0)), call.b.span}, call.args[2], &call.args[1]);
      },
      AtomicOp::CompareSwap);
}

void add_syncs(Rows& rows) {
  const auto add = [&](std::string_view name, std::string_view parameters, Value (*lower)(Call&), SyncOp op) {
    rows.add("cuda", name, parameters, Rule::Own, lower, op);
  };
  const auto plain = [](Call& call) -> Value { return sync(call, {}, std::nullopt), None{}; };
  add("syncthreads", "", plain, SyncOp::Barrier);
  add("threadfence", "", plain, SyncOp::FenceDevice);
  add("threadfence_block", "", plain, SyncOp::FenceBlock);
  add("threadfence_system", "", plain, SyncOp::FenceSystem);
  add("syncthreads_count", "predicate", lower_counting_barrier, SyncOp::BarrierCount);
  add("syncthreads_and", "predicate", lower_counting_barrier, SyncOp::BarrierAnd);
  add("syncthreads_or", "predicate", lower_counting_barrier, SyncOp::BarrierOr);
  add(
      "syncwarp", "mask?", [](Call& call) -> Value { return sync(call, {mask(call)}, std::nullopt), None{}; },
      SyncOp::WarpBarrier);
  add(
      "nanosleep", "ns",
      [](Call& call) -> Value { return sync(call, {word(call, 0, Scalar::UInt32)}, std::nullopt), None{}; },
      SyncOp::Sleep);
  add(
      "activemask", "", [](Call& call) -> Value { return widen(call.b, Scalar::UInt32, sync(call, {}, ir::kUInt32)); },
      SyncOp::ActiveMask);
  add("shfl_sync", "mask, value, src_lane", lower_shuffle, SyncOp::Shuffle);
  add("shfl_up_sync", "mask, value, delta", lower_shuffle, SyncOp::ShuffleUp);
  add("shfl_down_sync", "mask, value, delta", lower_shuffle, SyncOp::ShuffleDown);
  add("shfl_xor_sync", "mask, value, lane_mask", lower_shuffle, SyncOp::ShuffleXor);
  add("ballot_sync", "mask, predicate", lower_vote, SyncOp::Ballot);
  add("any_sync", "mask, predicate", lower_vote, SyncOp::VoteAny);
  add("all_sync", "mask, predicate", lower_vote, SyncOp::VoteAll);
  add("eq_sync", "mask, predicate", lower_vote, SyncOp::VoteEqual);
  add("match_any_sync", "mask, value", lower_match, SyncOp::MatchAny);
  add("match_all_sync", "mask, value", lower_match, SyncOp::MatchAll);
}

}  // namespace

void add_cuda_rows(Rows& rows) {
  add_places(rows);
  add_atomics(rows);
  add_syncs(rows);
  rows.add("cuda.local", "array=local", "shape, dtype, alignment?", Rule::Own, lower_local_array);
  rows.add("cuda.shared", "array=shared", "shape, dtype, alignment?", Rule::Own, lower_shared_array);
  rows.add("cuda.const", "array_like", "ndarray", Rule::Own, lower_constant_array);
  // For cudapy/cuda/cg.py: see `Traits::syncs_grid`.
  rows.add("cudapy", "_grid_counter", "", Rule::Own, [](Call& call) -> Value {
    const Expr scratch = call.b.pool.slot(ir::kScratchSlot, ir::pointer_to(Scalar::Int64));
    return contiguous_view(call.b, {Scalar::Int64}, scratch, {call.b.integer(1)});
  });
  rows.add("cuda", "popc clz ffs brev", "x", Rule::Own, lower_bits);
  rows.add("cuda", "selp", "test, a, b", Rule::Numbers,
           [](Call& call) -> Value { return select(call.b, truth(call.b, call[0]), call[1], call[2]); });
}

}  // namespace cudapy::check
