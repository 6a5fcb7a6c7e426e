#pragma once

#include "bindings/array/view.h"
#include "bindings/support/ref.h"

namespace cudapy::bindings {

struct Selection {
  ArrayView view;
  /// The key names one element with integers alone, so NumPy would give a scalar. The view then has no dimensions.
  bool is_element = false;
};

/// NumPy's basic indexing: integers, slices, `...` and None. Raises IndexError, or TypeError for other keys.
Selection select(const ArrayView& array, PyObject* key);

}  // namespace cudapy::bindings
