#pragma once

// The checker runs a kernel's syntax tree over Values, and the IR is what that run leaves behind. This header holds the
// state of one run, and what its mutually recursive parts need of each other.

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "compiler/check/binder.h"
#include "compiler/check/builder.h"
#include "compiler/check/flow.h"
#include "compiler/check/host.h"
#include "compiler/check/scopes.h"

namespace cudapy::check {

struct Instance;

/// The types that a function declares, under one of its signatures.
struct Typing {
  std::vector<std::optional<DataType>> parameters;
  std::optional<DataType> result;
};

/// A function, apart from any call of it.
struct Definition {
  const syntax::Node* node = nullptr;
  /// The function whose globals it sees: itself, or the outermost that it is nested in.
  Function owner;
  /// Of a nested function.
  Frame* parent = nullptr;
  std::vector<Formal> formals;
  /// Never empty.
  std::vector<Typing> typings;
  /// By parameter. Assignments to an annotated parameter convert to its type.
  std::vector<bool> annotated;
  std::optional<HostValue> receiver;
  bool numba = false;
  bool has_signature_comment = false;
  std::vector<Instance*> instances;

  std::string_view name() const { return name_of(*node); }
  Span name_span() const { return as_def(*node) != nullptr ? as_def(*node)->name.span : node->span; }
};

/// One run of a function's body or of a generator.
struct Frame {
  struct Declared {
    DataType type;
    /// The offset of the annotation. Assignments before it are free.
    uint32_t from = 0;
  };
  struct Loop {
    const Target* done = nullptr;
    const Target* next = nullptr;
  };

  const Scope* scope = nullptr;
  /// Symbol `i` of the scope is variable `base + i`.
  Var base = 0;
  Frame* parent = nullptr;
  Function owner;

  // Of a function.
  const Definition* definition = nullptr;
  const Typing* typing = nullptr;
  const Target* out = nullptr;
  bool is_kernel = false;
  bool finished = false;
  Loop loop;
  std::unordered_map<uint32_t, Declared> declared;
  /// The parameters that hold records by value. Their last values go back to the caller along with the result.
  std::vector<uint32_t> handed_back;
  /// For those of them that the function also assigns to: a variable that holds a pair, of whether the parameter still
  /// stands for the caller's record, and that record.
  std::unordered_map<uint32_t, Var> originals;
};

/// A function of the IR: a Definition, lowered for the arguments that fit `key`.
struct Instance {
  enum class State : uint8_t { Stale, Active, Done };

  const Typing* typing = nullptr;
  /// The shapes of the arguments, then of the `captured` variables.
  std::vector<Value> key;
  std::vector<Var> captured;
  /// `key`, with the function's parameters in its holes.
  std::vector<Value> arguments;
  uint32_t index = 0;
  State state = State::Stale;
  /// Absent while no path is known to return.
  std::optional<Binding> result;
  /// A recursive call has relied on `result`.
  bool result_used = false;
  /// Something within it has asked for its body: see `body_of`.
  bool body_used = false;
  /// The outermost instance that it calls back into.
  Instance* cycle = nullptr;
  size_t depth = 0;
  std::optional<CompileError> error;
  /// Its result would outlive its frame.
  bool must_inline = false;
  /// The objects of `arguments` that it changes. Each record and list in those has one of its own.
  Objects changed;
  /// Of the objects in `result`.
  Renaming renaming;
};

struct Checker {
  explicit Checker(Host& program);

  Host& host;
  Builder b;
  Flow flow{b};
  Scopes scopes;
  Frame* frame = nullptr;

  std::deque<Frame> frames;
  std::map<std::tuple<const syntax::Node*, Handle, Frame*>, Definition> definitions;
  std::deque<Instance> instances;
  /// What is being lowered, outermost first.
  std::vector<const Definition*> active_definitions;
  std::vector<Instance*> active_instances;
  /// The instances within recursive cycles, in the order in which they were finished.
  std::vector<Instance*> provisional;
  /// Variables below this belong to a caller of the current IR function.
  Var first_own_variable = 0;
  /// The host's answers, by whether an attribute was asked for, the handle and the name.
  std::map<std::tuple<bool, Handle, std::string>, Value> answers;
  /// The shared arrays, by the place that asks for them, their function, element and count.
  std::map<std::tuple<const void*, Handle, Scalar, int64_t>, uint32_t> shared_arrays;
  /// The expression whose value nobody uses, and the last `/` between two ints.
  const syntax::Expr* discarded = nullptr;
  const syntax::Expr* integer_division = nullptr;
  /// Counts the changes to records that are held by value.
  size_t record_changes = 0;
  /// That of the result of the function that was called last.
  Home returned;
  /// If not null, the expressions in it have their values noted there.
  std::map<const syntax::Expr*, Value>* noted = nullptr;

  /// Counts the work of one expression or statement against the limits, and minds the stack.
  void step();
  Frame& open_frame(const syntax::Node& node, Frame* parent, Function owner);

 private:
  uintptr_t stack_base_;
};

/// Tells one call or operator from every other.
inline const void* identity_of(Span span) { return span.file != nullptr ? &span.text().back() : nullptr; }

// names.cpp
std::optional<Variable> find_variable(Frame* frame, std::string_view name);
/// Nothing if no such name is defined.
std::optional<Value> find_name(Checker& c, std::string_view name, Span span);
Value read_name(Checker& c, std::string_view name, Span span);
Value from_host(Checker& c, const HostValue& value, Span span);
std::optional<Value> host_attribute(Checker& c, Handle object, std::string_view name, Span span);
/// Fails if `value` is a Conflict. `subject` is what holds it: "`x`".
void refuse_conflict(Checker& c, const Value& value, Span span, std::string_view subject);

// expressions.cpp
Value evaluate(Checker& c, const syntax::Expr& expr);
Operand operand(Checker& c, const syntax::Expr& expr);
/// Of what an attribute or an index selects from. Only the part that is selected need be current.
Operand base_operand(Checker& c, const syntax::Expr& expr);
/// An array field is held as a tuple, whose `+` and `*` are not NumPy's.
void refuse_field_arithmetic(Checker& c, const Operand& given);
ir::Expr condition(Checker& c, const syntax::Expr& expr);
/// A conditional expression. Its value is never a Conflict.
Value choose(Checker& c, ir::Expr test, Flow::Arm then, Flow::Arm otherwise);
Value make_tuple(Checker& c, std::vector<Value> items, Tuple::Form form = Tuple::Form::Tuple);
Value make_closure(Checker& c, const syntax::Node& definition);
[[noreturn]] void unsupported(Checker& c, Span span, std::string_view what, std::string fix);

// operators.cpp
/// Checks at run time that a value that may be None is not.
Operand present(Checker& c, Operand given);
/// `role` completes "... must be a number": "an argument of `math.sin`".
Number number(Checker& c, const Operand& given, std::string_view role);
Number real_number(Checker& c, const Operand& given, std::string_view role);
Number integer(Checker& c, const Operand& given, std::string_view role);
int64_t constant(Checker& c, const Operand& given, std::string_view role);
ir::Expr truth_of(Checker& c, const Operand& given);
ir::Expr is_none(Checker& c, const Value& value);
Value apply_unary(Checker& c, syntax::UnaryOp op, const Operand& x);
Value apply_binary(Checker& c, syntax::BinaryOp op, const Operand& x, const Operand& y);
ir::Expr apply_comparison(Checker& c, syntax::CompareOp op, const Operand& x, const Operand& y);

// attributes.cpp
Value attribute(Checker& c, const Operand& base, std::string_view name, Span span);
/// A method of a record's class, bound to it.
std::optional<Value> find_method(Checker& c, const Value& record, std::string_view name);
bool is_property(Checker& c, const Value& record, std::string_view name);
/// The number of a record's field.
size_t field_number(Checker& c, const Element& element, std::string_view name, Span span);

// subscripts.cpp
/// The number of the field that a name or a number in brackets selects.
size_t selected_field(Checker& c, const Element& element, const Operand& index);
[[noreturn]] void refuse_subscript(Checker& c, const Operand& base);
/// The view, maybe of one element, that an index selects from an Array or a Ragged.
Value select_view(Checker& c, const Operand& base, const Operand& index);
Value subscript(Checker& c, const Operand& base, const Operand& index);
ir::Expr tuple_position(Checker& c, const Value& tuple, const Operand& index);
/// The position is in range.
Value tuple_item(Checker& c, const Operand& tuple, ir::Expr position);

// stores.cpp
/// Assigns to every element of `target`, as NumPy does.
void store(Checker& c, const Operand& target, const Operand& source);
/// `target op= amount`, where the amount is a number, a tuple or a view.
void update_view(Checker& c, const Operand& target, syntax::BinaryOp op, const Operand& amount);
/// `given`, as a Struct or a field of one holds it.
Value field_value(Checker& c, const Field& field, const Operand& given);
void require_writable(Checker& c, const Operand& array);
/// False, now or at run time, if the two views lie apart.
ir::Expr may_overlap(Checker& c, const Array& x, const Array& y);

// assignment.cpp
void assign(Checker& c, const syntax::Expr& target, Operand value);
/// Gives `visit` the view that an attribute or subscript selects, if it is in memory, and the way to assign to it.
using Assigner = FunctionRef<void(const Operand& value)>;
void with_target(Checker& c, const syntax::Expr& target,
                 FunctionRef<void(const std::optional<Value>& view, Assigner assign)> visit);
void assign_name(Checker& c, std::string_view name, Span span, const Operand& value);
void assign_augmented(Checker& c, const syntax::AugAssign& stmt);
/// Of `n /= k` on ints, where it looks like a slip from Python 2.
void warn_of_true_division(Checker& c, Span span);
/// See `Frame::originals`.
std::optional<Var> original_of(Variable variable);
/// Neither converts the value, nor minds `Frame::originals`.
void set_variable(Checker& c, Variable variable, Span span, Value value);

// places.cpp
/// What a Maybe holds, or else the value itself.
const Value& if_present(const Value& value);
Value& if_present(Value& value);
/// A Struct or an array field of one, or a Maybe of either.
bool is_changeable(const Value& value);
bool holds_changeable(const Value& value);
Home home_of_variable(Checker& c, Variable variable, const Value& value);
/// Of what `index` selects from `base`. The index of an attribute is its name.
Home home_of_member(Checker& c, const Operand& base, const Operand& index);
/// The record may also be `other`. The caller sees to `part`.
void add_alternative(Home& home, const Operand& other);
/// The record is at `offset` within `whole`, unless that is negative.
void add_part_of(Checker& c, Home& home, const Operand& whole, ir::Expr offset);
ir::Expr part_or_nowhere(Checker& c, const Home& home);
/// Negative unless `home` is within the record that the caller passed for `parameter`.
ir::Expr offset_in_callers_record(Checker& c, const Home& home, Variable parameter);
/// The objects that `record` may be or hold where that offset is negative for all of `parameters`.
Objects objects_apart_from(Checker& c, const Operand& record, const std::vector<Variable>& parameters);
/// A variable that was assigned after `record` was read from it is its home no longer.
void forget_if_assigned(Checker& c, Home& home, const Value& record);
/// Reads a record from its home again, if it has changed since it was read. Fails if that does not make it current.
void refresh(Checker& c, Value& record, Home& home, Span span);
/// Gives the home of `place` the record that it has become. This follows `change_objects`.
void write_back(Checker& c, const Operand& place, const Value& record);

// stale_copies.cpp
enum class Parts : uint8_t { Outermost, All };
/// Fails if a record or list has missed a change.
void require_current(Checker& c, Value& value, Span span, Parts parts = Parts::All);
/// Fails if a part of `held` that matters has been changed after the time `since`.
void require_unchanged(Checker& c, const Operand& held, uint32_t since, FunctionRef<bool(const Value&)> matters);
/// Makes every copy of some objects of `changed` stale. Fails if a kernel cannot change them.
void change_objects(Checker& c, const Operand& changed, const Objects& objects);
/// Makes stale the copies of the memory that the current block writes from this statement on.
void note_stores(Checker& c, size_t first_statement);

// statements.cpp
void lower_block(Checker& c, const syntax::Block& block);
/// Leaves the current function.
void give_result(Checker& c, Operand result);

// iteration.cpp
using LoopBody = FunctionRef<void(Value item, const Target& next)>;
/// `plan` is without its range.
void iterate(Checker& c, const Operand& iterable, const LoopPlan& plan, LoopBody body);
/// Replaces `initial` by `step` of it and each item in turn.
Value fold(Checker& c, const Operand& iterable, Value initial, FunctionRef<Value(Value so_far, Value item)> step);
/// Stops at the first item that passes the test.
ir::Expr any_item(Checker& c, const Operand& iterable, FunctionRef<ir::Expr(Value item)> test);
/// Null for a generator, and for what is not iterable.
ir::Expr length_of(Checker& c, const Value& sequence);
Value item_at(Checker& c, const Operand& sequence, ir::Expr position);
/// All the items. Their number must be known now, or be `expected`, which is then checked.
std::vector<Value> items_of(Checker& c, const Operand& iterable, std::optional<size_t> expected = std::nullopt);
Operand require_iterable(Checker& c, const Operand& given);
Value make_iterator(Checker& c, Iterator::Kind kind, std::vector<Value> sources);
Value make_generator(Checker& c, const syntax::Comprehension& comprehension);

// definitions.cpp
/// Of a Function or a Closure.
Definition& definition_of(Checker& c, const Value& function);
/// The type that a value names, if it names one.
std::optional<DataType> as_type(const Value& value);
/// Nothing for an annotation that is no type of ours, which is then only a comment.
std::optional<DataType> annotation_type(Checker& c, const syntax::Expr& annotation);
/// `holder` has the type: "the parameter `n` of `f`".
Value to_declared(Checker& c, const Operand& given, const DataType& type, bool truncate, const std::string& holder);
const Typing& best_typing(Checker& c, const Definition& definition, const std::vector<Operand>& arguments);

// calls.cpp
Value evaluate_call(Checker& c, const syntax::Call& call, Home& home);
/// The `method` that `find_method` found in `self`, ready to be called for an operator.
Operand operator_method(Value method, const Operand& self);
Value call(Checker& c, const Operand& callee, Arguments arguments);
Value call_library(Checker& c, std::string_view name, std::vector<Value> arguments);
std::optional<Value> library_function(std::string_view name);

// streamed_lists.cpp
/// Whether the first argument is a list comprehension that the callee only runs over: `sum([f(x) for x in a])`.
bool can_stream_list(const syntax::Call& call, const Value& callee);
/// Makes such a call without the list, which may be of any length. `others` evaluates the remaining arguments.
Value call_with_list(Checker& c, const syntax::Call& node, const Operand& callee, FunctionRef<Arguments()> others);

// instances.cpp
/// Lowers a call of a function whose arguments are bound and converted.
Value invoke(Checker& c, Definition& definition, const Typing& typing, const std::vector<Value>& arguments);
/// Adds the variables of outer frames that the closures and generators within `value` can use.
void find_captured(Checker& c, const Value& value, std::vector<Var>& captured);
/// Of a function of the IR. That of a recursion in progress may be empty; it is then lowered once more, with its body.
const ir::Block& body_of(Checker& c, uint32_t function);
void lower_kernel(Checker& c, const Definition& definition, const Typing& typing, const std::vector<Value>& arguments);

// text.cpp
[[noreturn]] void refuse_named_escape(Checker& c, Span span);
Value evaluate_fstring(Checker& c, const syntax::FString& fstring);
/// Appends `str(given)` to a Text.
void append_text(Checker& c, Value& text, const Operand& given);
/// Calls `emit` with the message of a Text: once, in a branch of its own, for each way in which its words can go.
void report_text(Checker& c, const Value& text, FunctionRef<void(Message)> emit);

}  // namespace cudapy::check
