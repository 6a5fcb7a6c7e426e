#pragma once

#include <deque>
#include <string>
#include <vector>

#include "compiler/ir/expr.h"

namespace cudapy::ir {

using Label = uint32_t;

/// Owns and interns expressions. Its factories check operand types (InternalError) and fold constants and
/// identities, so the result may be any expression of the right type. Not thread-safe.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Wraps to `type`.
  Expr integer(int64_t value, Type type = kInt64);
  /// Rounds to `type`: float32 or float64.
  Expr real(double value, Type type = kFloat64);
  Expr boolean(bool value) { return integer(value ? 1 : 0, kBool); }
  /// Of any type, pointers too: what stands for a variable on a path that leaves it unassigned.
  Expr zero(Type type);

  /// A new value, for one statement or function to define.
  Expr value(Type type, std::string name = {});
  Label label() { return ++last_label_; }
  Expr slot(uint32_t index, Type type);
  Expr special(Special which, int axis = 0);
  Expr address(uint32_t global, Scalar element);

  /// Any operation whose type follows from its operands.
  Expr make(Op op, std::vector<Expr> operands, bool proven = false);
  Expr add(Expr a, Expr b) { return make(Op::Add, {a, b}); }
  Expr sub(Expr a, Expr b) { return make(Op::Sub, {a, b}); }
  Expr mul(Expr a, Expr b) { return make(Op::Mul, {a, b}); }
  Expr less(Expr a, Expr b) { return make(Op::Less, {a, b}); }
  Expr less_equal(Expr a, Expr b) { return make(Op::LessEqual, {a, b}); }
  Expr equal(Expr a, Expr b) { return make(Op::Equal, {a, b}); }
  Expr both(Expr a, Expr b) { return make(Op::And, {a, b}); }
  Expr either(Expr a, Expr b) { return make(Op::Or, {a, b}); }
  Expr logical_not(Expr condition) { return make(Op::Not, {condition}); }
  Expr select(Expr condition, Expr then, Expr otherwise) { return make(Op::Select, {condition, then, otherwise}); }
  Expr along_axis(Expr rest, Expr position, Expr stride) { return make(Op::Axis, {rest, position, stride}); }

  Expr convert(Expr e, Type type);
  Expr bitcast(Expr e, Type type);
  Expr math(Math which, Type result, std::vector<Expr> operands);
  Expr enter_call(Expr thread, uint32_t call_site);

  /// `e` with other operands; itself if they are the same. A proof is kept: they must have the same values.
  Expr rebuild(Expr e, std::vector<Expr> operands);

 private:
  /// A place in the table of interned nodes. Holding the hash lets a search, or growth, pass nodes without reading
  /// them.
  struct Bucket {
    static constexpr uint32_t kFree = UINT32_MAX;

    uint32_t hash = 0;
    uint32_t id = kFree;
  };

  void grow_table();
  Expr intern(Node node);
  Expr fold_or_intern(Node node);

  std::deque<Node> nodes_;
  /// Open addressing: a power of two long, and at most half full.
  std::vector<Bucket> table_;
  size_t interned_ = 0;
  Label last_label_ = 0;
};

}  // namespace cudapy::ir
