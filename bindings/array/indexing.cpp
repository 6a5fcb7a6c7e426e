#include "bindings/array/indexing.h"

#include <fmt/core.h>

#include "bindings/array/elements.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

using Keys = std::span<PyObject* const>;

struct Run {
  Py_ssize_t start = 0;
  Py_ssize_t step = 1;
  Py_ssize_t length = 0;
};

Run run_of(PyObject* slice, int64_t extent) {
  Run run;
  Py_ssize_t stop = 0;
  checked(PySlice_Unpack(slice, &run.start, &stop, &run.step));
  run.length = PySlice_AdjustIndices(extent, &run.start, &stop, run.step);
  if (run.length <= 1) run.step = 1;  // A huge step must not overflow the stride.
  if (run.length == 0) run.start = 0;
  return run;
}

bool is_integer_key(PyObject* key) {
  if (PyLong_Check(key)) return !PyBool_Check(key);
  if (PyObject_TypeCheck(key, numpy_array_type())) return int_of(attribute(key, "ndim").get()) == 0;
  return PyIndex_Check(key) != 0 && number_kind(key) != NumberKind::Bool;
}

int64_t position_of(PyObject* key, int64_t extent, int axis) {
  if (!is_integer_key(key)) {
    raise_error(PyExc_TypeError,
                fmt::format("a CudaArray is indexed by integers, slices, `...`, None and arrays, not by a `{}`",
                            type_name(key)));
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(key, PyExc_IndexError);
  if (index == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  if (index < -extent || index >= extent) {
    raise_error(PyExc_IndexError,
                fmt::format("index {} is out of bounds for axis {} with size {}", index, axis, extent));
  }
  return index < 0 ? index + extent : index;
}

void append_axis(ArrayView& view, int64_t extent, int64_t stride) {
  if (view.type.rank == limits::kRank) {
    raise_error(PyExc_IndexError, fmt::format("an array can have {} dimensions at most", limits::kRank));
  }
  view.shape[view.type.rank] = extent;
  view.strides[view.type.rank++] = stride;
}

Selection select_dense(const ArrayView& array, Keys keys) {
  const auto ellipses = std::count(keys.begin(), keys.end(), Py_Ellipsis);
  const auto indexed = std::ssize(keys) - ellipses - std::count(keys.begin(), keys.end(), Py_None);
  if (ellipses > 1) raise_error(PyExc_IndexError, "an index can have only one `...`");
  if (indexed > array.type.rank) {
    raise_error(PyExc_IndexError, fmt::format("too many indices: the array has {} dimensions, but {} were indexed",
                                              array.type.rank, indexed));
  }

  Selection selection{array};
  ArrayView& view = selection.view;
  view.type.rank = 0;
  int axis = 0;
  int64_t offset_elements = 0;
  const auto keep_axes = [&](int64_t count) {
    for (; count > 0; --count, ++axis) append_axis(view, array.shape[axis], array.strides[axis]);
  };
  for (PyObject* key : keys) {
    if (key == Py_None) {
      append_axis(view, 1, 0);
    } else if (key == Py_Ellipsis) {
      keep_axes(array.type.rank - indexed);
    } else if (PySlice_Check(key)) {
      const Run run = run_of(key, array.shape[axis]);
      offset_elements += run.start * array.strides[axis];
      append_axis(view, run.length, run.step * array.strides[axis++]);
    } else {
      offset_elements += position_of(key, array.shape[axis], axis) * array.strides[axis];
      ++axis;
    }
  }
  keep_axes(array.type.rank - axis);
  if (element_count(view) > 0) view.data += offset_elements * size_bytes(view.type.element);
  selection.is_element = view.type.rank == 0 && ellipses == 0;
  return selection;
}

ArrayView ragged_row(const ArrayView& array, int64_t index) {
  ArrayView row = array;
  row.first_row += index;
  row.shape[0] = 1;
  if (array.type.rank == 2) return flat_elements(row);
  const std::vector<int64_t>& offsets = array.rows->offsets[array.first_level()];
  row.shape[0] = offsets[row.first_row + 1] - offsets[row.first_row];
  row.first_row = offsets[row.first_row];
  --row.type.rank;
  return row;
}

Selection select_keys(const ArrayView& array, Keys keys) {
  if (!array.is_ragged()) return select_dense(array, keys);
  if (keys.empty() || (keys.size() == 1 && keys[0] == Py_Ellipsis)) return {array};
  if (!PySlice_Check(keys[0]) && keys[0] != Py_Ellipsis && keys[0] != Py_None) {
    return select_keys(ragged_row(array, position_of(keys[0], array.shape[0], 0)), keys.subspan(1));
  }
  if (keys.size() == 1 && PySlice_Check(keys[0])) {
    if (const Run run = run_of(keys[0], array.shape[0]); run.step == 1) {
      Selection rows{array};
      rows.view.first_row += run.start;
      rows.view.shape[0] = run.length;
      return rows;
    }
  }
  raise_error(PyExc_TypeError, "a ragged array gives one row, as in `a[i]`, or consecutive rows, as in `a[i:j]`");
}

}  // namespace

Selection select(const ArrayView& array, PyObject* key) {
  return select_keys(array, PyTuple_Check(key) ? items_of(key) : Keys(&key, 1));
}

}  // namespace cudapy::bindings
