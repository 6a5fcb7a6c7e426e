#pragma once

// What a kernel does with memory. views.h has the views themselves.

#include "compiler/check/statements/statements.h"

namespace cudapy::check {

// stores.cpp: storing numbers, records, tuples and views into views.
/// Assigns to every element of `target`, as NumPy does.
void store(Checker& c, const Operand& target, const Operand& source);
/// `target op= amount`, where the amount is a number, a tuple or a view.
void update_view(Checker& c, const Operand& target, syntax::BinaryOp op, const Operand& amount);
/// `given`, as a Struct or a field of one holds it.
Value field_value(Checker& c, const Field& field, const Operand& given);
void require_writable(Checker& c, const Operand& array);
/// False, now or at run time, if the two views lie apart.
ir::Expr may_overlap(Checker& c, const Array& x, const Array& y);

// updates.cpp: an update gives an element a value that comes from its old one, and loses nothing where threads meet.
// Each is lowered twice, plain and atomic, as the arms of one branch: see `ir::Stmt::update`.
/// `place op= amount`, for one element in memory. `amount` is evaluated after the element has been read.
void update_element(Checker& c, const Operand& place, syntax::BinaryOp op, FunctionRef<Operand()> amount,
                    Assigner assign);

/// Lowers `a[k] = ...` if its right side computes with `a[k]`. Otherwise it does nothing, and gives false.
bool assign_as_update(Checker& c, const syntax::Expr& target, const syntax::Expr& value);

/// Emits an update's branch: `assign(result)` in its plain arm, and `atomically` in the other.
void branch_on_meeting(Checker& c, Assigner assign, const Operand& result, FunctionRef<void()> atomically);
/// The right side of an update that has used the views in `read` already. Fails if it changes one.
Operand operand_after(Checker& c, Value read, const syntax::Expr& value);

// atomic_updates.cpp: how an update is made atomic: by one instruction, by a loop of compare-and-swaps, or under a
// lock.
struct Update {
  /// The same as one of CUDA's operations, for the types that it suits.
  struct Direct {
    ir::AtomicOp op;
    Number amount;
    /// Of Min and Max: the element is the second operand, which matters to a NaN.
    bool is_reversed = false;
  };

  /// The new value for an old one. It changes nothing, so it can be tried again.
  FunctionRef<Value(const Value& old)> next;
  std::optional<Direct> direct;
};

/// Raises unless `result`, which an atomic instruction has just left in an element of a list of ints, fits there whole.
void require_exact(Builder& b, const Array& place, const Value& result);
void update_atomically(Checker& c, const Array& place, const Update& update);
/// For an update that cannot be atomic: raises if threads may meet at it.
void refuse_if_threads_meet(Checker& c, ir::Expr condition, std::string_view cause_and_fix);

// accesses.cpp: what some lowered code reads and writes, and whether two such pieces of code can be run in either
// order.
/// For each pointer that some code uses, whether it writes through it. The thread stands for what is printed, and null
/// for what a barrier lets other threads write.
using Accesses = std::map<ir::Expr, bool>;

/// With those of the functions that it calls, but for their local arrays.
Accesses accesses_in(Checker& c, const ir::Block& block);

/// False, now or at run time, if neither writes to an array that the other uses. `reachable` has the values, besides
/// captured ones, from which both took their pointers.
ir::Expr may_interfere(Checker& c, const Accesses& first, const Accesses& second, std::vector<Value> reachable);

// scalar_arrays.cpp: an array of no dimensions reads as a number wherever one is needed, and at that moment. It stays
// an array in a variable, so that `out[()] = v` and atomics can reach it.
bool is_scalar_array(const Value& value);
/// Any other operand is given back as it is.
Operand read_if_scalar_array(Builder& b, Operand given);
/// For the arguments of a builtin, but for the one that it takes as a place.
void read_scalar_arrays(Builder& b, std::string_view builtin, Arguments& arguments);

/// `t += v` binds a new number to `t`. Fails if `t` is such a parameter, and the update may be meant for the caller.
void refuse_lost_update(Checker& c, const Operand& target, Span statement);

/// For a kernel's parameter that is declared as a number.
Value read_as_declared(Checker& c, const Operand& array, const DataType& type);

// local_memory.cpp
/// Fails if an array of `new_local_array` is used after the same memory has become the next one.
///
/// Warns if the local arrays along some chain of calls are more than a GPU's thread can have, and fails if they are too
/// much for the CPU device as well. A recursive function counts once: its further frames are checked at run time.
void check_local_memory(Builder& b);

/// An array private to the thread, of zeros. Each time that this point is reached, it is the same memory.
ir::Expr new_local_array(Builder& b, Scalar element, int64_t count);

}  // namespace cudapy::check
