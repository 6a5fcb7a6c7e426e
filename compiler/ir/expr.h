#pragma once

// Expressions are pure, immutable and interned: two equal expressions are one pointer, and one may be evaluated
// anywhere that its leaves are in scope. Effects, and their order, belong to statements.

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/math.h"
#include "compiler/support/types.h"

namespace cudapy::ir {

/// Never complex: the checker lowers complex numbers, tuples, arrays and records to these.
struct Type {
  enum class Kind : uint8_t {
    Number,
    Pointer,  ///< To `scalar`s, in any memory space.
    Thread,   ///< What a fault or a print needs to say who and where it is.
  };

  Scalar scalar = Scalar::Bool;
  Kind kind = Kind::Number;

  bool is_number() const { return kind == Kind::Number; }
  bool is_pointer() const { return kind == Kind::Pointer; }
  bool is_bool() const { return is_number() && scalar == Scalar::Bool; }
  bool is_integer() const { return is_number() && cudapy::is_integer(scalar); }
  bool is_float() const { return is_number() && cudapy::is_float(scalar); }
  int bits() const { return 8 * size_bytes(scalar); }
  bool operator==(const Type&) const = default;
};

constexpr Type kBool{Scalar::Bool};
constexpr Type kInt32{Scalar::Int32};
constexpr Type kInt64{Scalar::Int64};
constexpr Type kUInt32{Scalar::UInt32};
constexpr Type kUInt64{Scalar::UInt64};
constexpr Type kFloat32{Scalar::Float32};
constexpr Type kFloat64{Scalar::Float64};
constexpr Type kThread{Scalar::Bool, Type::Kind::Thread};
constexpr Type pointer_to(Scalar scalar) { return {scalar, Type::Kind::Pointer}; }

/// Arithmetic takes operands of one type, which is a 32- or 64-bit integer or float; narrower types are only loaded,
/// stored, passed, selected and converted. Integers wrap. Floats are IEEE, each operation rounded on its own.
/// No operation traps. `Node::proven` marks where the plain C++ operator is known to give the same result.
enum class Op : uint8_t {
  Constant,  ///< `payload` is the integer extended to 64 bits, or the bits of a double.
  Value,     ///< Defined once, by a statement or as a parameter.
  Slot,      ///< Launch constant number `payload`: see slots.h.
  Special,   ///< See `Special`.
  Address,   ///< Of `Module::globals[payload]`.

  Add,  ///< Proven: no overflow. So too for Sub, Mul and Neg.
  Sub,
  Mul,
  Neg,
  Div,         ///< Floats only.
  FloorDiv,    ///< Python's, on integers (0 for a divisor of 0) and floats. Proven: a >= 0 and b > 0.
  FloorMod,    ///< Likewise.
  Power,       ///< Integers only. The exponent is taken as unsigned.
  ShiftLeft,   ///< A count outside [0, bits) shifts everything out. Proven: it is inside.
  ShiftRight,  ///< Likewise; arithmetic on signed types.
  And,         ///< Bitwise on integers, logical on bools. So too for Or, Xor and Not.
  Or,
  Xor,
  Not,
  Min,  ///< `b < a ? b : a`
  Max,  ///< `b > a ? b : a`
  Abs,
  Fma,  ///< `a * b + c`, rounded once.

  Equal,  ///< Equal and NotEqual also take bools.
  NotEqual,
  Less,
  LessEqual,
  AddFits,  ///< Whether the sum of two int64s does not wrap. So too for SubFits and MulFits.
  SubFits,
  MulFits,
  Select,  ///< Condition, then, otherwise; of any type.

  Convert,  ///< To bool: nonzero. To an integer: wraps, or truncates and saturates. Else rounds once.
  Bitcast,  ///< Between numbers of one size, between pointers, or from a pointer to its int64 address.
  Math,     ///< The function `payload`: see math.h.

  WrapIndex,  ///< `i < 0 ? i + n : i`
  InBounds,   ///< `0 <= i < n`, where n is never negative.
  /// `rest + position * stride`, on int64: one axis of an offset into an array, whose earlier axes are in `rest`.
  /// `Addresses::axes` reads these, and `flatten_axes` removes them.
  Axis,
  Advance,  ///< A pointer plus a signed number of its elements.

  MakeThread,  ///< From the status, tag and stack-bytes slots, then idx, idy and idz. Only in the kernel itself.
  EnterCall,   ///< The thread, with call site number `payload` pushed on its `FaultRecord::calls`.
};

/// Where a thread is. All are int64 with an axis, unless noted.
enum class Special : uint8_t {
  // What the user's program sees. Lowering replaces all of these.
  GlobalIndex,  ///< idx, idy, idz; cuda.grid
  GridSize,     ///< cuda.gridsize
  ThreadIndex,
  BlockIndex,
  BlockDim,
  GridDim,
  Lane,    ///< No axis.
  Thread,  ///< Of type kThread; no axis.
  // CUDA's own threadIdx, blockIdx, blockDim and gridDim, as int32. Only lowering makes these.
  RealThreadIndex,
  RealBlockIndex,
  RealBlockDim,
  RealGridDim,
};

struct Node;
using Expr = const Node*;

struct Node {
  Op op = Op::Constant;
  Type type;
  bool proven = false;
  /// Counts up in order of creation: the one order that does not vary from run to run.
  uint32_t id = 0;
  /// 0 for a leaf.
  uint32_t depth = 0;
  uint64_t payload = 0;
  /// Of a Value: the user's name for it (any text, maybe empty, not unique).
  std::string name;
  std::vector<Expr> operands;

  Expr operator[](size_t index) const { return operands[index]; }
  Special special() const { return static_cast<Special>(payload >> 2); }
  Math math() const { return static_cast<Math>(payload); }
  int axis() const { return static_cast<int>(payload & 3); }
};

/// The value of an integer or bool constant. A uint64 comes back as its bits.
inline std::optional<int64_t> as_integer(Expr e) {
  if (e->op != Op::Constant || e->type.is_float()) return std::nullopt;
  return static_cast<int64_t>(e->payload);
}

inline std::optional<double> as_real(Expr e) {
  if (e->op != Op::Constant || !e->type.is_float()) return std::nullopt;
  return std::bit_cast<double>(e->payload);
}

inline bool tests_fit(Op op) { return op >= Op::AddFits && op <= Op::MulFits; }

inline bool derives_pointer(Expr e) { return e->op == Op::Advance || e->op == Op::Bitcast; }

/// The pointer that `pointer` is an offset or a cast of.
inline Expr root_of(Expr pointer) {
  while (derives_pointer(pointer)) pointer = (*pointer)[0];
  return pointer;
}

/// Whether it is an offset that has an Axis, perhaps scaled or moved on to a part of the element.
inline bool has_axes(Expr e) {
  while (e->op == Op::Add || e->op == Op::Mul) e = (*e)[0];
  return e->op == Op::Axis;
}

/// Passes recurse on expressions, so whoever builds one deeper than this binds it to a Value with a Let.
constexpr uint32_t kMaxExprDepth = 64;

std::string_view name_of(Op op);
std::string name_of(Type type);

}  // namespace cudapy::ir
