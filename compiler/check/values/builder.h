#pragma once

// Where statements go, and how mistakes are reported.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/values/budget.h"
#include "compiler/check/values/choices.h"
#include "compiler/check/values/value.h"
#include "compiler/ir/module.h"
#include "compiler/ir/operands.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::check {

/// Thrown from inside an expression that never gives a value. Whoever opened the current block catches it.
struct Unreachable {};

/// A limit of limits.h was passed. Unlike a CompileError, no second attempt can cure it.
struct LimitExceeded {
  Diagnostic diagnostic;
};

/// The text of a fault or a print, with the values that it shows.
struct Message {
  std::vector<ir::MessagePart> parts;
  std::vector<ir::Expr> values;

  Message(std::string_view text = {}) { add(text); }  // NOLINT(google-explicit-constructor)
  Message(const char* text) { add(text); }            // NOLINT(google-explicit-constructor)

  Message& add(std::string_view text);
  Message& add(const Number& number, char conversion = 0, std::string spec = {});
  /// An int64 or uint64.
  Message& add(ir::Expr integer);
};

/// An int that may have outgrown 64 bits: see overflow.h.
struct Mark {
  enum class Kind : uint8_t { Result, LowBits, Masked, Remainder };

  Kind kind = Kind::Result;
  std::array<ir::Expr, 2> operands{};
  std::array<ir::Expr, 2> conditions{};
  std::string_view message;
  std::string_view function;
};

/// What is known of the local array behind a small one: see small_arrays.h.
struct SmallArray {
  /// The expression that makes it. Null for a copy that is made where paths meet.
  const void* site = nullptr;
  /// See `Choices::pinned`.
  bool is_pinned = false;
  /// It is more than an operand of the next operation.
  bool is_held = false;
  /// How many real numbers it has room for.
  int64_t units = 0;
  std::string name;
};

/// Tells one call or operator from every other.
inline const void* identity_of(Span span) { return span.file != nullptr ? &span.text().back() : nullptr; }

class Builder {
 public:
  ir::Module module;
  ir::Pool& pool = *module.pool;
  Budget budget;
  bool checked = true;
  /// Numbers follow Numba, not Python and NumPy.
  bool numba = false;
  std::vector<Mark> marks;
  std::set<BigInt> big_constants;

  Choices choices;
  /// What other `choices` would have lowered otherwise, if the kernel fails as it is.
  bool has_deferred_slice = false;
  bool has_rolled_tuple = false;
  /// By pointer.
  std::map<ir::Expr, SmallArray> small_arrays;
  /// The ArrayMark of each Let that is one.
  std::map<ir::Expr, uint8_t> array_marks;
  /// What each Let of an int64 names.
  ir::ExprMap named_integers;
  /// By the extent of a slice: what it is unless the slice is cut short.
  std::map<ir::Expr, int64_t> slice_widths;
  /// Counts what depends on extents being constants.
  size_t array_operations = 0;

  // The place being lowered.
  ir::Block* block = nullptr;
  bool reachable = true;
  Span span;
  uint32_t statement = 0;
  uint32_t statements_begun = 0;
  std::string_view function;
  /// The Allocate statements that will open the current function.
  std::vector<ir::Stmt>* allocations = nullptr;
  /// The calls that led here, outermost first.
  std::vector<Note> calls;

  ir::Expr integer(int64_t value) { return pool.integer(value); }
  ir::Expr thread() { return pool.special(ir::Special::Thread); }

  /// The constant that stands for a string at run time.
  ir::Expr word_number(const std::string& text);
  /// Nothing unless `value` is a Word or a string without fields.
  std::optional<Word> as_word(const Value& value);

  /// Appends a statement at the current span.
  void emit(ir::Stmt stmt);
  void require_reachable() const;
  /// `e` itself if it is a leaf.
  ir::Expr let(ir::Expr e, std::string_view name = {});
  /// What an integer was at the kernel's first launch, if it depends only on captured numbers that have changed since.
  std::optional<int64_t> first_value(ir::Expr e);
  void note_first_value(ir::Expr e, int64_t value);
  /// Binds `e` if a few more operations could make it too deep.
  ir::Expr shallow(ir::Expr e);
  void shallow(Value& value);
  ir::Expr load(ir::Expr pointer, ir::Expr index, bool misaligned = false);
  ir::Expr allocate(Scalar element, int64_t count, std::string_view name);
  ir::Expr constant_table(Scalar element, std::string bytes, std::string_view name);
  /// Structured statements whose bodies assign no variable.
  void repeat(ir::Expr count, FunctionRef<void(ir::Expr counter)> body);
  void when(ir::Expr condition, FunctionRef<void()> body);

  /// Whether an int that overflows, or a float that no int holds, raises.
  bool checks_numbers() const { return checked && !numba; }
  /// Whether `check` would emit anything, so that a message need not be built in vain.
  bool must_check(ir::Expr condition) const { return checked && ir::as_integer(condition) != 1; }
  void check(ir::Expr condition, std::string_view exception, Message message);
  /// Ends the thread here, checked or not.
  void raise(const Exception& exception, Message message);
  void print(Message message);
  uint32_t site(const Exception& exception, std::vector<ir::MessagePart> message);

  /// Throws CompileError, with the calls that led here as its last notes.
  [[noreturn]] void fail(Problem kind, Span at, std::string message, std::string fix = {},
                         std::vector<Note> notes = {}) const;
  [[noreturn]] void exceed(Problem kind, std::string message, std::string fix) const;
  /// Throws LimitExceeded once the budget is gone.
  void spend(Work work, size_t steps);
  void warn(Problem kind, Span at, std::string message, std::string fix);

  /// Values are numbered in order of creation: this is below the `age` of any made from now on.
  uint32_t now();
  /// When the newest Value in `e` was made: kTimeless if it has none, kAllocated if it has only allocations.
  uint32_t age(ir::Expr e);
  static constexpr uint32_t kTimeless = 1;
  static constexpr uint32_t kAllocated = 2;
  /// Whether it surely points into a local array, whichever way any choice in it goes.
  bool is_local(ir::Expr pointer);

 private:
  Diagnostic with_calls(Diagnostic diagnostic) const;
  void report(ir::Kind kind, ir::Expr condition, const Exception& exception, Message message);

  /// By node id; 0 where not yet known.
  std::vector<uint32_t> ages_;
  std::map<std::string, int64_t> words_;
  ir::ExprMap first_values_;
};

}  // namespace cudapy::check
