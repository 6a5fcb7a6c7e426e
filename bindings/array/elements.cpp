// cudapy/_types recognises the objects; this file turns its descriptions into C++ values.

#include "bindings/array/elements.h"

#include <vector>

#include "bindings/support/objects.h"
#include "compiler/support/diagnostic.h"

namespace cudapy::bindings {
namespace {

// The tables here are never destroyed, because they hold Python objects.

struct KnownRecord {
  std::shared_ptr<const Record> record;
  Ref dtype;
};

std::vector<KnownRecord>& known_records() {
  static auto& records = *new std::vector<KnownRecord>;
  return records;
}

// Remembers by identity which number a type object names, so that the usual ones cost no Python call.
Element cached_element(PyObject* type, auto find) {
  constexpr size_t kCapacity = 64;
  static auto& scalars = *new std::vector<std::pair<Ref, Scalar>>;
  for (const auto& [known, scalar] : scalars) {
    if (known.get() == type) return {scalar};
  }
  Element element = find();
  if (element.record != nullptr) return element;
  if (scalars.size() == kCapacity) std::exchange(scalars, {});
  scalars.emplace_back(Ref::borrow(type), element.scalar);
  return element;
}

Element described_element(PyObject* description);

// (name, element, offset, shape, annotation)
Field described_field(PyObject* description) {
  const auto parts = items_of(description);
  return {std::string(text_of(parts[0])), described_element(parts[1]), int_of(parts[2]), ints_of(parts[3]),
          static_cast<Field::Annotation>(int_of(parts[4]))};
}

// (name, fields, dtype, the index of its class or None)
std::shared_ptr<const Record> described_record(PyObject* description) {
  static PyObject* const indices = checked(PyDict_New()).release();
  if (PyObject* index = PyDict_GetItemWithError(indices, description)) return known_records()[int_of(index)].record;
  if (PyErr_Occurred() != nullptr) throw PythonError();

  const auto parts = items_of(description);
  auto record = std::make_shared<Record>();
  record->name = text_of(parts[0]);
  for (PyObject* field : items_of(parts[1])) record->fields.push_back(described_field(field));
  record->size_bytes = int_of(attribute(parts[2], "itemsize").get());
  if (parts[3] != Py_None) record->host_class = kStructHandleBit | static_cast<uint32_t>(int_of(parts[3]));

  const Ref index = to_python(static_cast<int64_t>(known_records().size()));
  known_records().push_back({record, Ref::borrow(parts[2])});
  checked(PyDict_SetItem(indices, description, index.get()));
  return record;
}

// A number's name, or a record.
Element described_element(PyObject* description) {
  if (!PyUnicode_Check(description)) return {.record = described_record(description)};
  const std::optional<Scalar> scalar = scalar_named(text_of(description));
  if (!scalar) throw InternalError("unknown element type");
  return {*scalar};
}

// (kind, element, rank, python)
DataType described_type(PyObject* description) {
  const auto parts = items_of(description);
  const auto kind = static_cast<DataType::Kind>(int_of(parts[0]));
  if (kind == DataType::Kind::Void) return {};
  return {kind, described_element(parts[1]), static_cast<int>(int_of(parts[2])), truth_of(parts[3])};
}

PyTypeObject* numpy_type(const char* name) {
  return reinterpret_cast<PyTypeObject*>(attribute(checked(PyImport_ImportModule("numpy")).get(), name).release());
}

}  // namespace

std::optional<DataType> data_type_of(PyObject* type, Builtins builtins) {
  const Ref description = call_back("describe_type", type, builtins == Builtins::C);
  if (description.get() == Py_None) return std::nullopt;
  return described_type(description.get());
}

std::optional<Signature> signature_of(PyObject* signature, bool numba) {
  const Ref description = call_back("describe_signature", signature, numba);
  if (description.get() == Py_None) return std::nullopt;
  const auto types = items_of(description.get());
  Signature result;
  if (types[0] != Py_None) result.result = described_type(types[0]);
  for (PyObject* parameter : types.subspan(1)) result.parameters.push_back(described_type(parameter));
  return result;
}

Element element_of_type(PyObject* type) {
  return cached_element(type, [&] { return described_element(call_back("describe_element", type).get()); });
}

Ref element_object(const Element& element) {
  if (element.record == nullptr) {
    static PyObject* scalars = nullptr;
    if (scalars == nullptr) scalars = callback("SCALARS").release();
    return checked(PyObject_GetItem(scalars, make_text(name_of(element.scalar)).get()));
  }
  // By identity first: records that differ only in fields that kernels see as bytes compare equal.
  for (const KnownRecord& known : known_records()) {
    if (known.record == element.record) return known.dtype.share();
  }
  for (const KnownRecord& known : known_records()) {
    if (*known.record == *element.record) return known.dtype.share();
  }
  throw InternalError("a record has no dtype");
}

// Not initialised by their declarations: an import lets other threads run, which could then wait for the static's guard
// while they hold the GIL.
PyTypeObject* numpy_array_type() {
  static PyTypeObject* type = nullptr;
  if (type == nullptr) type = numpy_type("ndarray");
  return type;
}

PyTypeObject* numpy_scalar_type() {
  static PyTypeObject* type = nullptr;
  if (type == nullptr) type = numpy_type("generic");
  return type;
}

Ref struct_class(uint32_t handle) {
  const Ref classes = callback("STRUCT_CLASSES");
  return checked(PySequence_GetItem(classes.get(), handle & ~kStructHandleBit));
}

std::optional<Element> element_of_value(PyObject* value) {
  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
  if (PyObject_TypeCheck(value, numpy_scalar_type()))
    return cached_element(type, [&] { return element_of_type(attribute(value, "dtype").get()); });
  if (PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE) == 0) return std::nullopt;
  if (const Ref dtype = optional_attribute(type, "_struct_dtype")) return element_of_type(dtype.get());
  return std::nullopt;
}

}  // namespace cudapy::bindings
