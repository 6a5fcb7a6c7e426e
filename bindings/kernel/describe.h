#pragma once

// Turns live Python values into what the checker is told of them, and into the patterns that later launches must match.

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "bindings/kernel/pattern.h"
#include "bindings/kernel/reports.h"
#include "compiler/check/host.h"

namespace cudapy::bindings {

/// Set in the handle of a live object; those of functions given as text count up from 0.
constexpr check::Handle kLiveHandleBit = uint32_t{1} << 30;

/// What a kernel remembers of its captured values from one specialisation to the next, by `Route::path`.
struct History {
  /// As first seen.
  std::map<std::string, check::host::Number> numbers;
  /// Those that have had another value since, and so are passed at launch.
  std::set<std::string> changed;
  /// Those that must be constants all the same, since they fix a shape or a type.
  std::set<std::string> pinned;

  struct Frozen {
    /// Kept so that its address, which is part of the key, is not reused.
    Ref owner;
    std::shared_ptr<Snapshot> snapshot;
  };
  /// The host arrays that a `cuda.jit` kernel has captured.
  std::map<std::string, Frozen> arrays;
};

/// How a value was reached.
struct Route {
  /// The same in each specialisation of the kernel.
  std::string path;
  /// In the user's words.
  std::string name;
  /// The value is an argument, or an item of one.
  bool is_argument = false;
  /// The value was reached through an argument.
  bool from_argument = false;
  /// The live handle in whose closure, defaults or attributes it was found.
  std::optional<check::Handle> owner;
  int depth = 0;
};

struct Described {
  check::HostValue value;
  Pattern pattern;
};

/// A function, or an object whose attributes a kernel may read.
struct Entity {
  Route route;
  /// The index in `Frame::handles` of the function or object. A bound method shares its function's.
  uint32_t held = 0;
  /// Of a function that is not a plain one.
  Ref definition;
  std::optional<check::HostValue> receiver;
};

class Describer {
 public:
  struct Policy {
    /// Captured host arrays are constants, and floats serve for declared integers.
    bool numba = false;
    /// Even short tuples of numbers among the arguments are arrays.
    bool tuples_as_arrays = false;
    /// So that the kernel can change those among the arguments.
    bool records_by_reference = false;
    /// So that it sees the stores that reach the captured ones by other names.
    bool captured_by_reference = false;
    /// Changed numbers to treat as constants, beside the pinned ones.
    std::set<std::string> constants;
  };

  Describer(History& history, Frame& frame, Policy policy);

  Described describe(PyObject* value, const Route& route);
  /// An argument for a typed parameter, or with a null `value`, any such argument. Raises if it does not fit. With
  /// `exact`, the pattern matches only arguments that would choose the same one of several signatures.
  Described describe_declared(PyObject* value, const DataType& declared, const Route& route, bool exact);
  /// A tuple or list item by item, never as an array.
  Described describe_items(PyObject* sequence, const Route& route);
  /// As something that has only attributes, whatever else it may be.
  Described describe_object(PyObject* object, std::string description, const Route& route);

  const Entity& entity(check::Handle handle) const { return entities_[handle & ~kLiveHandleBit]; }
  /// What `Frame::handles` will hold after a match.
  const std::vector<Ref>& held() const { return held_; }
  PyObject* object(check::Handle handle) const { return held_[entity(handle).held].get(); }
  uint32_t slot_count() const { return next_slot_; }

  /// The guards that the descriptions themselves need, to follow those of the values described.
  std::vector<Guard> take_guards() { return std::exchange(guards_, {}); }
  /// The paths of the captured numbers that became inputs.
  const std::set<std::string>& variables() const { return variables_; }
  bool saw_tuple_of_numbers() const { return saw_tuple_of_numbers_; }
  bool saw_record_argument() const { return saw_record_argument_; }
  const std::vector<check::host::Input>& lists() const { return lists_; }
  const ExceptionClasses& exception_classes() const { return exception_classes_; }

  /// Of the array in that slot; empty if it has only been declared.
  std::span<const int64_t> extents(uint32_t slot) const;
  /// The contents of the captured host array in that slot. The caller must see that later launches compare them.
  std::shared_ptr<Snapshot> snapshot(uint32_t slot);

 private:
  Described input(Pattern::Kind kind, const DataType& type, const Route& route,
                  const check::host::Storage& storage = {});
  Described with_extents(Described array, std::span<const int64_t> extents);
  Described staged_input(const StagedArgument& staged, const Route& route);
  Described describe_declared_value(PyObject* value, const DataType& declared, const Route& route, bool exact);
  Described value_input(const DataType& type, const Route& route);
  Described describe_value(PyObject* value, const DataType& type, const Route& route);
  bool is_variable(const check::host::Number& number, const Route& route);
  Described describe_sequence(PyObject* sequence, const Route& route);
  Described describe_host_array(PyObject* array, const Route& route);
  Described describe_frozen(PyObject* array, const DataType& type, const Route& route);
  Described describe_other(PyObject* value, const Route& route);
  Described describe_function(PyObject* function, const Route& route);
  Described describe_method(PyObject* method, Described function, const Route& route);
  Described describe_wrapper(PyObject* wrapper, PyObject* definition, const Route& route);
  Described refuse(PyObject* value, const Route& route, std::string cause, std::string fix);
  Described hold_function(PyObject* function, const Route& route);
  std::vector<uint32_t> note_lookalike(PyObject* class_or_code, check::Handle handle);
  check::Handle hold(PyObject* object, const Route& route);

  History& history_;
  Frame& frame_;
  Policy policy_;
  uint32_t next_slot_ = ir::kFirstInputSlot;
  std::deque<Entity> entities_;
  std::vector<Ref> held_;
  std::map<PyObject*, check::Handle> handles_;
  /// Places in `held_`, by class or by code.
  std::map<PyObject*, std::vector<uint32_t>> lookalikes_;
  /// Keeps the keys of `handles_` alive.
  std::vector<Ref> wrappers_;
  ExceptionClasses exception_classes_;
  std::vector<Guard> guards_;
  std::set<std::string> variables_;
  bool saw_tuple_of_numbers_ = false;
  bool saw_record_argument_ = false;
  std::vector<check::host::Input> lists_;
  Py_ssize_t item_count_ = 0;

  struct CapturedArray {
    Ref array;
    DataType type;
    std::shared_ptr<Snapshot> snapshot;
  };
  std::map<uint32_t, CapturedArray> captured_arrays_;
  std::map<uint32_t, std::vector<int64_t>> extents_;
};

/// The element of a host or device array of numbers that has no dimensions; nothing for any other object.
std::optional<Element> scalar_array_element(PyObject* value, std::string_view name, Frame& frame);

check::host::ConstantArray constant_array(const Snapshot& snapshot);

}  // namespace cudapy::bindings
