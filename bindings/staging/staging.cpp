#include "bindings/staging/staging.h"

#include <fmt/core.h>

#include <functional>
#include "bindings/array/elements.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {

bool is_host_array(PyObject* object) {
  if (PyList_Check(object)) return true;
  if (PyObject_CheckBuffer(object) == 0) return false;
  if (PyObject_TypeCheck(object, numpy_array_type())) return true;
  // Some libraries' device arrays claim to be buffers, and fail when asked.
  return !PyObject_TypeCheck(object, numpy_scalar_type()) &&
         !optional_attribute(reinterpret_cast<PyObject*>(Py_TYPE(object)), "__dlpack__");
}

void StagedArgument::keep_as(check::host::Storage wanted) {
  wanted.is_list = storage.is_list;
  wanted.keeps_values = storage.keeps_values;
  wanted.list_depth = storage.list_depth;
  storage_changed = storage != wanted;
  storage = wanted;
  view.type = check::host::passed_type(type, storage);
}

void StagedArgument::lie_at(const ViewPlace& place, std::optional<Scalar> held_as) {
  if (place.in_bytes && type.rank == limits::kRank) {
    raise_error(PyExc_TypeError, subject + " has too many dimensions to share memory in this way; pass a copy");
  }
  keep_as({.held_as = held_as, .in_bytes = place.in_bytes, .swapped = place.swapped});
  offset_bytes = place.offset_bytes;
  const int64_t step_bytes = size_bytes(view.type.element);
  for (int axis = 0; axis < type.rank; ++axis) view.strides[axis] = place.strides_bytes[axis] / step_bytes;
  if (!place.in_bytes) return;
  view.shape[type.rank] = size_bytes(held_as ? Element{*held_as} : type.element);
  view.strides[type.rank] = 1;
}

void StagedArgument::use(bool writes, bool replaces) {
  if (writes && view.read_only) {
    raise_error(PyExc_TypeError,
                fmt::format("the kernel writes to {}, which is read-only; pass a list or a writable array", subject));
  }
  used = true;
  written = written || writes;
  replaced = replaced || replaces;
  changed = changed || (writes && !replaces);
}

StagedArgument& Staging::add(PyObject* object, const std::optional<DataType>& declared, std::string_view name,
                             Builtins numbers) {
  if (!is_sequence(object)) numbers = Builtins::Python;
  for (StagedArgument& known : arguments_) {
    if (known.object.get() == object && known.declared == declared && known.numbers == numbers) return known;
  }
  StagedArgument& argument = arguments_.emplace_back(StagedArgument{{}, declared, numbers, fmt::format("`{}`", name)});
  if (is_sequence(object)) {
    arrays_.add_rows(argument, lists_.add(argument, object));
  } else {
    arrays_.add(argument, object);
  }
  argument.object = Ref::borrow(object);
  argument.type = argument.view.type;
  return argument;
}

bool Staging::lay_out() {
  layout_ = {};
  arrays_.lay_out(layout_);
  lists_.lay_out(layout_);
  return std::any_of(arguments_.begin(), arguments_.end(), std::mem_fn(&StagedArgument::storage_changed));
}

void Staging::place_at(std::byte* base, runtime::Stream* stream) {
  for (StagedArgument& argument : arguments_) {
    argument.view.data = base + argument.offset_bytes;
    argument.view.allocation = block_;
  }
  lists_.upload(base, stream);
}

void Staging::upload(runtime::Stream& stream) {
  block_ = stream.device().allocate(layout_.size_bytes(), stream);
  place_at(block_->data(), &stream);
  arrays_.upload(block_->data(), stream);
}

void Staging::pretend() {
  // Far from any real array, so that none seems to overlap these.
  place_at(reinterpret_cast<std::byte*>(uintptr_t{1} << 60), nullptr);  // NOLINT(performance-no-int-to-ptr)
}

void Staging::copy_back(runtime::Stream& stream) {
  lists_.download(block_->data(), stream);
  arrays_.copy_back(block_->data(), stream);
  lists_.write_back();
}

}  // namespace cudapy::bindings
