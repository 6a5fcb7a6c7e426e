#pragma once

// The types that a kernel gives to Python's values, and their bits.

#include <cstdint>
#include <optional>

#include "bindings/array/elements.h"
#include "compiler/check/host.h"

namespace cudapy::bindings {

/// Of a Python or NumPy number or a record; nothing for any other object.
std::optional<DataType> type_of_value(PyObject* value);

/// Fills in the `ir::slot_count(type)` slots of a value. With `truncate`, as in Numba, a float serves for an integer
/// and any integer for a bool.
Stored write_value(PyObject* value, const DataType& type, bool truncate, uint64_t* slots);

/// `type` is the number's own. Nothing for an int that needs more than 64 bits.
std::optional<check::host::Number> number_of(PyObject* value, const DataType& type);

/// Whether two numbers or two strings have the same class and the same bits. False for any other objects.
bool same_literal(PyObject* first, PyObject* second);

/// Whether an array of the type `actual` serves for a parameter of the type `declared`.
bool serves(const DataType& actual, const DataType& declared);

/// Takes Python's pending error if it says that a value cannot be converted, and gives its text; else throws it on.
std::string take_conversion_error();

}  // namespace cudapy::bindings
