#include "bindings/kernel/pattern.h"

#include <algorithm>

#include "bindings/kernel/values.h"
#include "bindings/support/buffer.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

std::vector<int64_t> shape_of(const Buffer& buffer) { return {buffer->shape, buffer->shape + buffer->ndim}; }

std::string contents_of(const Buffer& buffer) {
  std::string bytes(buffer.size_bytes(), '\0');
  checked(PyBuffer_ToContiguous(bytes.data(), buffer.operator->(), buffer->len, 'C'));
  return bytes;
}

bool has_class(PyObject* value, const Ref& type) { return reinterpret_cast<PyObject*>(Py_TYPE(value)) == type.get(); }

bool match_same(const Pattern& pattern, PyObject* value, Frame& frame) {
  if (value == pattern.object.get()) return pattern.items.empty() || pattern.items[0].match(pattern.inner.get(), frame);
  return value != nullptr && pattern.object && same_literal(pattern.object.get(), value);
}

bool match_value(const Pattern& pattern, PyObject* value, Frame& frame) {
  if (pattern.object) {
    if (!has_class(value, pattern.object)) return false;
    // The class does not settle the type of a record, or of a Python int.
    const Element& element = pattern.type.element;
    const bool unsettled = element.record != nullptr || element.scalar == Scalar::UInt64;
    if (unsettled && !pattern.declared && type_of_value(value) != pattern.type) return false;
  }
  if (pattern.noted_in != nullptr) (frame.*pattern.noted_in).push_back(Ref::borrow(value));
  return write_value(value, pattern.type, pattern.truncates, &frame.slots[pattern.slot]) == Stored::Ok;
}

StagedArgument* stage_for(const Pattern& pattern, PyObject* value, Frame& frame) {
  switch (is_sequence(value) ? pattern.lists : Pattern::Lists::Python) {
    case Pattern::Lists::Python: return &frame.stage(value, std::nullopt, pattern.name);
    case Pattern::Lists::IfPossible: return frame.try_to_stage(value, pattern.name);
    case Pattern::Lists::AsCudaArray: return &frame.stage(value, std::nullopt, pattern.name, Builtins::C);
    case Pattern::Lists::Declared: return &frame.stage(value, pattern.declared, pattern.name);
  }
  return nullptr;
}

[[gnu::noinline]] bool has_extents(const Pattern& pattern, const ArrayView& view) {
  return std::ranges::all_of(pattern.extents, [&](const auto& wanted) {
    const int64_t extent = view.shape[wanted.first];
    return wanted.second == (extent > limits::kSmallExtent ? -1 : extent);
  });
}

[[gnu::noinline]] bool match_host_array(const Pattern& pattern, PyObject* value, Frame& frame) {
  if (PyTuple_Check(value) ? !pattern.takes_tuple : !is_host_array(value)) return false;
  StagedArgument* staged = stage_for(pattern, value, frame);
  if (staged == nullptr || staged->type != pattern.type || staged->storage != pattern.storage) return false;
  if (!has_extents(pattern, staged->view)) return false;
  frame.arrays.push_back({.pattern = &pattern, .object = Ref::borrow(value), .staged = staged});
  return true;
}

bool match_array(const Pattern& pattern, PyObject* value, Frame& frame) {
  const ArrayView* view = frame.device_view(value, pattern.name);
  if (view == nullptr) return match_host_array(pattern, value, frame);
  if (view->type != pattern.type || !pattern.storage.is_ordinary() || pattern.storage.list_depth > 0) return false;
  if (!pattern.extents.empty() && !has_extents(pattern, *view)) return false;
  frame.arrays.push_back({.pattern = &pattern, .object = Ref::borrow(value), .view = view});
  return true;
}

[[gnu::noinline]] bool match_record(const Pattern& pattern, PyObject* value, Frame& frame) {
  const std::optional<DataType> type = type_of_value(value);
  if (!type || type->element.record == nullptr) return false;
  if (pattern.noted_in != nullptr) (frame.*pattern.noted_in).push_back(Ref::borrow(value));
  return pattern.items[0].match(frame.array_of_record(value), frame);
}

[[gnu::noinline]] bool match_contents(const Pattern& pattern, PyObject* value, Frame& frame) {
  if (!pattern.snapshot->equals(value)) return false;
  if (!pattern.items.empty()) return pattern.items[0].match(value, frame);
  uint64_t* slots = &frame.slots[pattern.slot];
  std::fill_n(slots, ir::slot_count(pattern.type), 0);
  std::copy(pattern.snapshot->shape.begin(), pattern.snapshot->shape.end(), slots + 1);
  return true;
}

[[gnu::noinline]] bool match_tuple(const Pattern& pattern, PyObject* value, Frame& frame) {
  if (value == pattern.inner.get()) return true;
  if (!has_class(value, pattern.object)) return false;
  for (size_t i = 0;; ++i) {
    // Matching an item could change a list.
    if (static_cast<size_t>(PySequence_Fast_GET_SIZE(value)) != pattern.items.size()) return false;
    if (i == pattern.items.size()) return true;
    if (!pattern.items[i].match(Ref::borrow(PySequence_Fast_GET_ITEM(value, i)).get(), frame)) return false;
  }
}

bool become_handle(const Pattern& pattern, PyObject* value, Frame& frame) {
  for (const uint32_t other : pattern.distinct_from) {
    if (frame.handles[other].get() == value) return false;
  }
  frame.handles[pattern.handle] = Ref::borrow(value);
  return true;
}

// Runs Python only for one that cannot be evaluated.
Ref annotations_of(PyObject* function) {
  if (Ref all = Ref::steal(PyObject_GetAttrString(function, "__annotations__"))) return all;
  PyErr_Clear();
  return call_back("annotations_of", function);
}

}  // namespace

Snapshot::Snapshot(PyObject* array, const DataType& array_type)
    : type(array_type), class_(checked(PyObject_Type(array))), dtype_(attribute(array, "dtype")) {
  const Buffer buffer(array, PyBUF_STRIDES);
  shape = shape_of(buffer);
  bytes = contents_of(buffer);
}

bool Snapshot::equals(PyObject* array) const {
  if (!has_class(array, class_) || attribute(array, "dtype").get() != dtype_.get()) return false;
  const Buffer buffer(array, PyBUF_STRIDES);
  return shape_of(buffer) == shape && contents_of(buffer) == bytes;
}

const ArrayView& Snapshot::view_on(runtime::Stream& stream) {
  if (const auto found = views_.find(&stream.device()); found != views_.end()) return found->second;
  ArrayView view = contiguous_view(type.element, shape);
  view.read_only = true;
  allocate(view, stream);
  stream.device().copy_from_host(view.data, bytes.data(), bytes.size(), stream);
  stream.wait();  // Other streams will read it too.
  return views_.emplace(&stream.device(), std::move(view)).first->second;
}

bool Pattern::match(PyObject* value, Frame& frame) const {
  if (value == nullptr && kind != Kind::Same && kind != Kind::Frozen) return false;
  switch (kind) {
    case Kind::Same: return match_same(*this, value, frame);
    case Kind::Value: return match_value(*this, value, frame);
    case Kind::Array: return match_array(*this, value, frame);
    case Kind::Record: return match_record(*this, value, frame);
    case Kind::Frozen:
      if (snapshot != nullptr) frame.arrays.push_back({.pattern = this});
      return true;
    case Kind::Contents: return match_contents(*this, value, frame);
    case Kind::Tuple: return match_tuple(*this, value, frame);
    case Kind::Function:
      return PyFunction_Check(value) && PyFunction_GET_CODE(value) == object.get() &&
             PyFunction_GET_GLOBALS(value) == inner.get() && become_handle(*this, value, frame);
    case Kind::Method:
      return PyMethod_Check(value) && items[0].match(PyMethod_GET_FUNCTION(value), frame) &&
             items[1].match(PyMethod_GET_SELF(value), frame);
    case Kind::Object:
      return (inner ? value == inner.get() : has_class(value, object)) && become_handle(*this, value, frame);
    case Kind::Alias: return value == frame.handles[handle].get();
  }
  return false;
}

bool Pattern::is_constant() const { return (kind == Kind::Same && items.empty()) || (kind == Kind::Tuple && inner); }

int Pattern::traverse(visitproc visit, void* arg) const {
  Py_VISIT(object.get());
  Py_VISIT(inner.get());
  for (const Pattern& item : items) {
    if (const int result = item.traverse(visit, arg)) return result;
  }
  return 0;
}

Ref Guard::fetch(const std::vector<Ref>& handles) const {
  if (where == Where::Fixed) return holder.share();
  if (where == Where::Item) return Ref::borrow(dict_item(holder.get(), key.get()));
  PyObject* object = handles[handle].get();
  switch (where) {
    case Where::Attribute: return if_present(PyObject_GetAttr(object, key.get()));
    case Where::Cell: return Ref::borrow(PyCell_GET(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(object), index)));
    case Where::Default: return Ref::borrow(positional_default(object, index));
    case Where::KeywordDefault: return Ref::borrow(dict_item(PyFunction_GET_KW_DEFAULTS(object), key.get()));
    case Where::Annotation: return Ref::borrow(dict_item(annotations_of(object).get(), key.get()));
    default: return Ref::borrow(object);
  }
}

int Guard::traverse(visitproc visit, void* arg) const {
  Py_VISIT(holder.get());
  return pattern.traverse(visit, arg);
}

PyObject* positional_default(PyObject* function, Py_ssize_t from_last) {
  PyObject* defaults = PyFunction_GET_DEFAULTS(function);
  if (defaults == nullptr || from_last > PyTuple_GET_SIZE(defaults)) return nullptr;
  return PyTuple_GET_ITEM(defaults, PyTuple_GET_SIZE(defaults) - from_last);
}

PyObject* dict_item(PyObject* dict, PyObject* key) {
  if (dict == nullptr) return nullptr;
  PyObject* item = PyDict_GetItemWithError(dict, key);
  if (item == nullptr && PyErr_Occurred() != nullptr) throw PythonError();
  return item;
}

}  // namespace cudapy::bindings
