#include "bindings/kernel/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "bindings/kernel/source.h"
#include "bindings/kernel/values.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

namespace host = check::host;
using Kind = Pattern::Kind;

/// A longer tuple of numbers among the arguments is an array, so that its length is no part of its type.
constexpr Py_ssize_t kLongestTupleArgument = 16;
constexpr int kDeepestTuple = 32;
constexpr Py_ssize_t kMostTupleItems = 100000;
/// A larger frozen array is read from device memory, which serves scattered indices better than constant memory.
constexpr size_t kLargestFoldedBytes = 256;

Pattern same(PyObject* value) { return {.object = Ref::borrow(value)}; }

Ref class_of(PyObject* value) { return Ref::borrow(reinterpret_cast<PyObject*>(Py_TYPE(value))); }

/// The class of a member of an `IntEnum`, or null.
const void* enumeration_of(PyObject* value) {
  const bool is_member = PyLong_Check(value) && !PyLong_CheckExact(value) && optional_attribute(value, "_value_");
  return is_member ? Py_TYPE(value) : nullptr;
}

bool same_number(const host::Number& first, const host::Number& second) {
  using Bits = std::array<uint64_t, 2>;
  const auto bits = [](const host::Number& number) {
    return Bits{std::bit_cast<uint64_t>(number.real.real()), std::bit_cast<uint64_t>(number.real.imag())};
  };
  return first.type == second.type && first.bits == second.bits && bits(first) == bits(second);
}

Route inside(const Route& route, const std::string& suffix) {
  Route inner = route;
  inner.path += suffix;
  inner.name += suffix;
  ++inner.depth;
  return inner;
}

std::vector<std::string> field_names(PyObject* sequence) {
  std::vector<std::string> names;
  const Ref fields = optional_attribute(sequence, "__match_args__");
  if (!fields || !PyTuple_Check(fields.get()) || PyTuple_GET_SIZE(fields.get()) != Py_SIZE(sequence)) return names;
  for (PyObject* field : items_of(fields.get())) names.push_back(bytes_of(field));
  return names;
}

std::string quoted(const std::string& name) { return "`" + name + "`"; }

[[noreturn]] void raise_mismatch(const Route& route, const DataType& declared, const std::string& found,
                                 std::string_view fix = {}) {
  raise_error(PyExc_TypeError, fmt::format("`{}` is declared as {}, but was given {}{}{}", route.name,
                                           name_of(declared), found, fix.empty() ? "" : "; ", fix));
}

std::string found_class(PyObject* value) {
  return value == Py_None ? "None" : "a value of class " + quoted(type_name(value));
}

void require_fit(PyObject* value, const DataType& declared, bool truncate, const Route& route) {
  std::vector<uint64_t> slots(ir::slot_count(declared) + 1);
  const Stored stored = write_value(value, declared, truncate, slots.data());
  if (stored == Stored::OutOfRange) {
    raise_error(PyExc_OverflowError, fmt::format("the value given for `{}` does not fit its type, {}{}", route.name,
                                                 name_of(declared), declared.python ? " (64 bits in a kernel)" : ""));
  }
  if (stored == Stored::Ok) return;
  const bool float_for_int =
      PyFloat_Check(value) && declared.element.record == nullptr && is_integer(declared.element.scalar);
  raise_mismatch(route, declared, found_class(value), float_for_int ? "convert it with `int()`" : "");
}

Described record_in(Described array) {
  std::get<host::Input>(array.value).is_record = true;
  Pattern pattern{.kind = Kind::Record};
  pattern.items.push_back(std::move(array.pattern));
  return {std::move(array.value), std::move(pattern)};
}

}  // namespace

std::optional<Element> scalar_array_element(PyObject* value, std::string_view name, Frame& frame) {
  if (type_of_value(value) || is_sequence(value)) return std::nullopt;
  const ArrayView* view = frame.device_view(value, name);
  if (view == nullptr && !is_host_array(value)) return std::nullopt;
  const DataType& type = view != nullptr ? view->type : frame.stage(value, std::nullopt, name).type;
  return type.rank == 0 && type.element.record == nullptr ? std::optional(type.element) : std::nullopt;
}

host::ConstantArray constant_array(const Snapshot& snapshot) {
  return {snapshot.type.element, snapshot.shape, snapshot.bytes};
}

Describer::Describer(History& history, Frame& frame, Policy policy)
    : history_(history), frame_(frame), policy_(std::move(policy)) {}

Described Describer::describe(PyObject* value, const Route& route) {
  if (value == Py_None) return {host::None{}, same(value)};
  if (PyUnicode_Check(value)) return {host::Text{bytes_of(value)}, same(value)};
  if (PyFunction_Check(value)) return describe_other(value, route);
  if (const std::optional<DataType> type = type_of_value(value)) return describe_value(value, *type, route);
  if (PyTuple_CheckExact(value) || PyList_Check(value)) return describe_sequence(value, route);
  if (is_host_array(value)) return describe_host_array(value, route);
  if (const ArrayView* view = frame_.device_view(value, route.name))
    return with_extents(input(Kind::Array, view->type, route), view->extents());
  return describe_other(value, route);
}

Described Describer::describe_declared(PyObject* value, const DataType& declared, const Route& route, bool exact) {
  if (declared.kind == DataType::Kind::Value) return describe_declared_value(value, declared, route, exact);
  DataType type = declared;
  host::Storage storage;
  std::span<const int64_t> extents;
  if (const ArrayView* view = value != nullptr ? frame_.device_view(value, route.name) : nullptr) {
    type = view->type;
    extents = view->extents();
  } else if (value != nullptr) {
    if (!is_sequence(value) && !is_host_array(value)) raise_mismatch(route, declared, found_class(value));
    const StagedArgument& staged = !is_sequence(value) ? frame_.stage(value, std::nullopt, route.name)
                                   : exact             ? frame_.stage(value, std::nullopt, route.name, Builtins::C)
                                                       : frame_.stage(value, declared, route.name);
    type = staged.type;
    storage = staged.storage;
    extents = staged.view.extents();
  }
  if (!serves(type, declared)) {
    const bool converts = type.element != declared.element && declared.element.record == nullptr;
    raise_mismatch(route, declared, "an array of type " + name_of(type),
                   converts ? "arrays are never converted silently, so use `.astype()` or change the declaration" : "");
  }
  DataType seen = type;
  seen.element = declared.element;  // A declared struct gives its methods to plain records.
  Described described = with_extents(input(Kind::Array, seen, route, storage), extents);
  described.pattern.type = type;
  described.pattern.declared = declared;
  described.pattern.lists = exact ? Pattern::Lists::AsCudaArray : Pattern::Lists::Declared;
  described.pattern.takes_tuple = true;
  return described;
}

std::shared_ptr<Snapshot> Describer::snapshot(uint32_t slot) {
  const auto found = captured_arrays_.find(slot);
  if (found == captured_arrays_.end()) return nullptr;
  CapturedArray& captured = found->second;
  if (captured.snapshot == nullptr) captured.snapshot = std::make_shared<Snapshot>(captured.array.get(), captured.type);
  return captured.snapshot;
}

Described Describer::input(Kind kind, const DataType& type, const Route& route, const host::Storage& storage) {
  const uint32_t slot = next_slot_;
  const DataType passed = passed_type(type, storage);
  next_slot_ += std::max(ir::slot_count(passed), 1U);
  const host::Input given{.input = {route.name, passed, slot}, .storage = storage, .seen = type};
  if (storage.list_depth > 0) lists_.push_back(given);
  const Pattern::Lists lists = route.is_argument ? Pattern::Lists::Python : Pattern::Lists::IfPossible;
  return {given, {.kind = kind, .slot = slot, .type = type, .storage = storage, .name = route.name, .lists = lists}};
}

Described Describer::staged_input(const StagedArgument& staged, const Route& route) {
  return with_extents(input(Kind::Array, staged.type, route, staged.storage), staged.view.extents());
}

Described Describer::with_extents(Described array, std::span<const int64_t> extents) {
  extents_[array.pattern.slot].assign(extents.begin(), extents.end());
  return array;
}

std::span<const int64_t> Describer::extents(uint32_t slot) const {
  const auto found = extents_.find(slot);
  return found != extents_.end() ? found->second : std::span<const int64_t>();
}

Described Describer::value_input(const DataType& type, const Route& route) {
  saw_record_argument_ = saw_record_argument_ || (route.is_argument && type.element.record != nullptr);
  return input(Kind::Value, type, route);
}

Described Describer::describe_declared_value(PyObject* value, const DataType& declared, const Route& route,
                                             bool exact) {
  const bool is_record = declared.element.record != nullptr;
  // The checker converts it, when the kernel runs.
  if (value != nullptr && !is_record && scalar_array_element(value, route.name, frame_)) return describe(value, route);
  if (value != nullptr) require_fit(value, declared, policy_.numba, route);
  if (is_record && policy_.records_by_reference) {
    return record_in(describe_declared(value != nullptr ? frame_.array_of_record(value) : nullptr,
                                       {DataType::Kind::Array, declared.element, 1}, route, exact));
  }
  Described described = value_input(declared, route);
  described.pattern.declared = declared;
  described.pattern.truncates = policy_.numba;
  if (exact) described.pattern.object = class_of(value);
  return described;
}

Described Describer::describe_value(PyObject* value, const DataType& type, const Route& route) {
  if (type.element.record == nullptr) {
    std::optional<host::Number> number = number_of(value, type);
    if (!number) {
      const std::string cause =
          quoted(route.name) + " does not fit in 64 bits, which is the size of a kernel's integers";
      if (route.is_argument) raise_error(PyExc_OverflowError, cause);
      return refuse(value, route, cause, "make it a float");
    }
    number->enumeration = enumeration_of(value);
    if (!route.is_argument && !is_variable(*number, route)) return {*number, same(value)};
  } else if (route.is_argument ? policy_.records_by_reference : policy_.captured_by_reference) {
    return record_in(describe(frame_.array_of_record(value), route));
  }
  Described described = value_input(type, route);
  described.pattern.object = class_of(value);
  std::get<host::Input>(described.value).enumeration = enumeration_of(value);
  if (const auto first = history_.numbers.find(route.path); !route.is_argument && first != history_.numbers.end())
    std::get<host::Input>(described.value).first_value = static_cast<int64_t>(first->second.bits);
  return described;
}

bool Describer::is_variable(const host::Number& number, const Route& route) {
  const host::Number& first = history_.numbers.emplace(route.path, number).first->second;
  if (!same_number(first, number)) history_.changed.insert(route.path);
  const bool is_pinned = history_.pinned.contains(route.path) || policy_.constants.contains(route.path);
  if (is_pinned || !history_.changed.contains(route.path)) return false;
  variables_.insert(route.path);
  return true;
}

Described Describer::describe_sequence(PyObject* sequence, const Route& route) {
  const bool is_list = PyList_Check(sequence);
  if (is_list && route.is_argument) return staged_input(frame_.stage(sequence, std::nullopt, route.name), route);
  if (!is_list && !route.is_argument) return describe_items(sequence, route);
  const StagedArgument* staged = Py_SIZE(sequence) > 0 ? frame_.try_to_stage(sequence, route.name) : nullptr;
  if (staged == nullptr) return describe_items(sequence, route);
  if (!is_list && !policy_.tuples_as_arrays && Py_SIZE(sequence) <= kLongestTupleArgument) {
    saw_tuple_of_numbers_ = true;
    return describe_items(sequence, route);
  }
  if (!is_list && !type_of_value(PyTuple_GET_ITEM(sequence, 0)) && !PyTuple_Check(PyTuple_GET_ITEM(sequence, 0))) {
    return describe_items(sequence, route);  // A tuple of arrays, which the kernel may write.
  }
  Described described = staged_input(*staged, route);
  described.pattern.lists = Pattern::Lists::IfPossible;
  described.pattern.takes_tuple = !is_list;
  return described;
}

Described Describer::describe_items(PyObject* sequence, const Route& route) {
  if (route.depth > kDeepestTuple) {
    return refuse(sequence, route, fmt::format("tuples are nested more than {} deep", kDeepestTuple), "use an array");
  }
  item_count_ += Py_SIZE(sequence);
  if (item_count_ > kMostTupleItems) {
    return refuse(sequence, route, fmt::format("the kernel's tuples have more than {} items in all", kMostTupleItems),
                  "use an array");
  }
  host::Tuple tuple{.names = field_names(sequence)};
  Pattern pattern{.kind = Kind::Tuple, .object = class_of(sequence)};
  const Ref items = checked(PySequence_Tuple(sequence));
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items.get()); ++i) {
    const std::string suffix = tuple.names.empty() ? fmt::format("[{}]", i) : "." + tuple.names[i];
    Described item = describe(PyTuple_GET_ITEM(items.get(), i), inside(route, suffix));
    tuple.items.push_back(std::move(item.value));
    pattern.items.push_back(std::move(item.pattern));
  }
  const auto is_constant = [](const Pattern& item) { return item.is_constant(); };
  if (PyTuple_Check(sequence) && std::all_of(pattern.items.begin(), pattern.items.end(), is_constant)) {
    pattern.inner = Ref::borrow(sequence);
  }
  return {std::move(tuple), std::move(pattern)};
}

Described Describer::describe_host_array(PyObject* array, const Route& route) {
  if (route.is_argument) return staged_input(frame_.stage(array, std::nullopt, route.name), route);
  const StagedArgument* staged = nullptr;
  try {
    staged = &frame_.stage(array, std::nullopt, route.name);
  } catch (const PythonError&) {
    return refuse(array, route, take_conversion_error(), "");
  }
  const DataType& type = staged->type;
  const bool can_freeze = call_back("can_freeze", array).get() == Py_True;
  if (can_freeze && policy_.numba && !route.from_argument) return describe_frozen(array, type, route);
  Described described = staged_input(*staged, route);
  if (can_freeze) captured_arrays_[described.pattern.slot] = {Ref::borrow(array), type};
  return described;
}

Described Describer::describe_frozen(PyObject* array, const DataType& type, const Route& route) {
  PyObject* owner = route.owner ? object(*route.owner) : nullptr;
  History::Frozen& frozen = history_.arrays[fmt::format("{}@{}", route.path, static_cast<void*>(owner))];
  if (frozen.snapshot == nullptr) frozen = {Ref::borrow(owner), std::make_shared<Snapshot>(array, type)};
  // Another closure with the same code has arrays of its own.
  if (owner != nullptr) {
    guards_.push_back({.where = Guard::Where::Handle, .handle = entity(*route.owner).held, .pattern = same(owner)});
  }
  const Snapshot& snapshot = *frozen.snapshot;
  if (!snapshot.bytes.empty() && snapshot.bytes.size() <= kLargestFoldedBytes) {
    return {constant_array(snapshot), {.kind = Kind::Frozen}};
  }
  Described described = with_extents(input(Kind::Frozen, snapshot.type, route), snapshot.shape);
  described.pattern.snapshot = frozen.snapshot;
  captured_arrays_[described.pattern.slot] = {.snapshot = frozen.snapshot};
  return described;
}

Described Describer::describe_other(PyObject* value, const Route& route) {
  const Ref answer = call_back("classify", value, route.is_argument);
  const std::string_view kind = text_of(PyTuple_GET_ITEM(answer.get(), 0));
  PyObject* detail = PyTuple_GET_ITEM(answer.get(), 1);
  if (kind == "function") return describe_function(value, route);
  if (kind == "method") return describe_method(value, describe_function(PyMethod_GET_FUNCTION(value), route), route);
  if (kind == "wrapper") return describe_wrapper(value, detail, route);
  if (kind == "tuple") return describe_items(value, route);
  if (kind == "builtin") return {host::Builtin{bytes_of(detail)}, same(value)};
  if (kind == "exception") {
    const check::Handle handle = hold(value, route);
    exception_classes_[handle] = Ref::borrow(value);
    return {host::ExceptionClass{handle, bytes_of(detail)}, same(value)};
  }
  if (kind == "refused") {
    return refuse(value, route, bytes_of(PyTuple_GET_ITEM(detail, 0)), bytes_of(PyTuple_GET_ITEM(detail, 1)));
  }
  try {
    if (const std::optional<DataType> type = data_type_of(value, Builtins::Python))
      return {host::Type{*type}, same(value)};
  } catch (const PythonError&) {
    return refuse(value, route, take_conversion_error(), "");
  }
  Described object = describe_object(value, bytes_of(detail), route);
  std::get<host::Object>(object.value).is_member = kind == "member";
  return object;
}

Described Describer::describe_function(PyObject* function, const Route& route) {
  if (const auto known = handles_.find(function); known != handles_.end()) {
    return {host::Function{known->second}, {.kind = Kind::Alias, .handle = entity(known->second).held}};
  }
  Described described = hold_function(function, route);
  const check::Handle handle = handles_[function] = std::get<host::Function>(described.value).handle;
  described.pattern.distinct_from = note_lookalike(PyFunction_GET_CODE(function), handle);
  return described;
}

Described Describer::describe_method(PyObject* method, Described function, const Route& route) {
  Route to_self = inside(route, ".__self__");
  to_self.name = "self";
  Described self = describe(PyMethod_GET_SELF(method), to_self);
  const Entity& unbound = entity(std::get<host::Function>(function.value).handle);
  entities_.push_back({unbound.route, unbound.held, unbound.definition.share(), std::move(self.value)});
  Pattern pattern{.kind = Kind::Method};
  pattern.items.push_back(std::move(function.pattern));
  pattern.items.push_back(std::move(self.pattern));
  return {host::Function{static_cast<check::Handle>(entities_.size() - 1) | kLiveHandleBit}, std::move(pattern)};
}

Described Describer::describe_wrapper(PyObject* wrapper, PyObject* definition, const Route& route) {
  if (const auto known = handles_.find(wrapper); known != handles_.end())
    return {host::Function{known->second}, same(wrapper)};
  const Definition fields(definition);
  Described inner = hold_function(fields.function(), route);
  entities_.back().definition = Ref::borrow(definition);
  if (PyMethod_Check(fields.callable)) inner = describe_method(fields.callable, std::move(inner), route);
  handles_[wrapper] = std::get<host::Function>(inner.value).handle;
  wrappers_.push_back(Ref::borrow(wrapper));

  // A Template takes another definition at each substitution.
  if (const Ref fields_dict = optional_attribute(wrapper, "__dict__"); fields_dict && PyDict_Check(fields_dict.get())) {
    Ref key = checked(PyUnicode_InternFromString("_definition"));
    if (dict_item(fields_dict.get(), key.get()) == definition) {
      guards_.push_back({Guard::Where::Item, fields_dict.share(), std::move(key), 0, 0, same(definition)});
    }
  }
  Pattern pattern{.object = Ref::borrow(wrapper), .inner = Ref::borrow(fields.callable)};
  pattern.items.push_back(std::move(inner.pattern));
  return {std::move(inner.value), std::move(pattern)};
}

Described Describer::describe_object(PyObject* object, std::string description, const Route& route) {
  if (const auto known = handles_.find(object); known != handles_.end()) {
    return {host::Object{known->second, std::move(description)},
            {.kind = Kind::Alias, .handle = entity(known->second).held}};
  }
  const check::Handle handle = handles_[object] = hold(object, route);
  const bool is_unique = PyModule_Check(object) || PyType_Check(object);
  return {host::Object{handle, std::move(description)},
          {.kind = Kind::Object,
           .object = class_of(object),
           .inner = Ref::borrow(is_unique ? object : nullptr),
           .handle = entity(handle).held,
           .distinct_from = is_unique ? std::vector<uint32_t>() : note_lookalike(class_of(object).get(), handle)}};
}

Described Describer::refuse(PyObject* value, const Route& route, std::string cause, std::string fix) {
  if (route.is_argument) {
    raise_error(PyExc_TypeError,
                fmt::format("cannot pass `{}`: {}{}{}", route.name, cause, fix.empty() ? "" : "; ", fix));
  }
  return {host::Refused{std::move(cause), std::move(fix)}, same(value)};
}

Described Describer::hold_function(PyObject* function, const Route& route) {
  const check::Handle handle = hold(function, route);
  return {host::Function{handle},
          {.kind = Kind::Function,
           .object = Ref::borrow(PyFunction_GET_CODE(function)),
           .inner = Ref::borrow(PyFunction_GET_GLOBALS(function)),
           .handle = entity(handle).held}};
}

/// Gives those that came before it.
std::vector<uint32_t> Describer::note_lookalike(PyObject* class_or_code, check::Handle handle) {
  std::vector<uint32_t>& all = lookalikes_[class_or_code];
  all.push_back(entity(handle).held);
  return {all.begin(), all.end() - 1};
}

check::Handle Describer::hold(PyObject* object, const Route& route) {
  entities_.push_back({route, static_cast<uint32_t>(held_.size())});
  held_.push_back(Ref::borrow(object));
  return static_cast<check::Handle>(entities_.size() - 1) | kLiveHandleBit;
}

}  // namespace cudapy::bindings
