#pragma once

// The checker runs a kernel's syntax tree over Values, and the IR is what that run leaves behind. This header holds the
// state of one run. Its parts are mutually recursive, and each folder declares what the others need of it.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "compiler/check/calls/binder.h"
#include "compiler/check/flow/flow.h"
#include "compiler/check/flow/scopes.h"
#include "compiler/check/host.h"
#include "compiler/check/values/builder.h"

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
  /// It computes on whole arrays, so it is lowered inline, where their extents are known.
  bool uses_arrays = false;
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
    /// It is, or is inside, a loop over a tuple that has become a counted one.
    bool is_rolled = false;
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

}  // namespace cudapy::check
