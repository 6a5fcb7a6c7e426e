#pragma once

// A shape is a Value that stands for several: where their leaves differ, it has a hole. Holes become the results of
// branches, the carried values of loops, and the parameters and results of functions.

#include <optional>
#include <vector>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// A value, and the assignment, `return` or expression that it came from.
struct Binding {
  Value value;
  Span origin;
};

class Shapes {
 public:
  explicit Shapes(Builder& b) : b_(b) {}

  /// The least shape that stands for both, or a Conflict.
  Binding join(const Binding& x, const Binding& y);
  std::optional<Value> join(const Value& x, const Value& y);

  /// Makes each small array a shape of numbers, which can outlive its memory.
  void gather_small_arrays(Value& shape);
  /// Makes a hole of each leaf that satisfies `test`.
  void punch(Value& shape, FunctionRef<bool(ir::Expr)> test);
  /// Makes a hole of each leaf that uses a Value made after `time`.
  void punch_newer(Value& shape, uint32_t time);
  /// Makes holes of the numbers, but not of the extents or pointers of arrays.
  void punch_numbers(Value& shape, bool bools_too);
  bool is_hole(ir::Expr leaf) const { return leaf->op == ir::Op::Value && leaf->name == kHoleName; }

  /// Appends what `value` has for each hole of `shape`, converted. May emit statements.
  void collect(const Value& value, const Value& shape, std::vector<ir::Expr>& leaves);
  /// `shape`, with `next(type)` in each hole, in the order of `collect`.
  Value fill(Value shape, FunctionRef<ir::Expr(ir::Type)> next) const;
  /// Fills the holes with new Values, which it also appends to `made`.
  Value fill_new(Value shape, std::string_view name, std::vector<ir::Expr>& made) const;

 private:
  // No identifier looks like this.
  static constexpr std::string_view kHoleName = "?";

  ir::Expr hole(ir::Type type);
  ir::Expr join_leaves(ir::Expr x, ir::Expr y) { return x == y ? x : hole(x->type); }
  Number join_numbers(const Number& x, const Number& y);
  std::optional<Value> join_maybes(const Value& x, const Value& y, bool or_unbound);
  std::optional<Value> join_alike(Value x, Value y);
  Value detached_shape(const Element& element, const std::vector<int64_t>& extents = {}, size_t axis = 0);

  Builder& b_;
  std::vector<ir::Expr> holes_;
};

}  // namespace cudapy::check
