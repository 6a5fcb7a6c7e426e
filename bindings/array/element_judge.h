#pragma once

#include <optional>

#include "bindings/array/elements.h"

namespace cudapy::bindings {

/// Finds the element of a list that has no declared type. Python's numbers get 64 bits. With `Builtins::C` they get 32,
/// unless that would ruin one.
class ElementJudge {
 public:
  explicit ElementJudge(Builtins numbers);

  /// False if no array can hold it.
  bool see_item(PyObject* item);
  /// A row that is a NumPy array.
  void see_array(PyObject* array);

  Element element() const;
  /// Whether its items compute as NumPy's numbers do, and not as Python's.
  bool saw_numpy_numbers() const;

 private:
  void see_numpy_number(PyObject* item);

  Builtins numbers_;
  /// By a struct, or by a row that is an array.
  std::optional<Element> fixed_;
  std::optional<NumberKind> kind_;
  Scalar integer_;
  bool needs_doubles_;
  /// The widest of NumPy's types among the items, and whether they all have it.
  std::optional<Scalar> numpy_type_;
  bool is_uniform_ = true;
};

}  // namespace cudapy::bindings
