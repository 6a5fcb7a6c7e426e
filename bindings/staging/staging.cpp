#include "bindings/staging/staging.h"

#include <fmt/core.h>

#include <deque>

#include "bindings/array/elements.h"
#include "bindings/staging/staged.h"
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

struct Staging::State {
  std::deque<StagedArgument> arguments;
  StagedLists lists;
  StagedArrays arrays;
  BlockLayout layout;
  std::shared_ptr<runtime::Allocation> block;

  void place_at(std::byte* base) {
    for (StagedArgument& argument : arguments) {
      argument.view.data = base + argument.offset_bytes;
      argument.view.allocation = block;
    }
  }
};

Staging::Staging() : state_(std::make_unique<State>()) {}
Staging::~Staging() = default;

size_t Staging::add(PyObject* object, const DataType* declared, std::string_view name, Builtins numbers) {
  StagedArgument& argument = state_->arguments.emplace_back();
  argument.subject = fmt::format("`{}`", name);
  if (is_sequence(object)) {
    state_->arrays.add_rows(argument, state_->lists.add(argument, object, declared, numbers));
  } else {
    state_->arrays.add(argument, object);
  }
  argument.type = argument.view.type;
  return state_->arguments.size() - 1;
}

const DataType& Staging::type(size_t index) const { return state_->arguments[index].type; }

const check::host::Storage& Staging::storage(size_t index) const { return state_->arguments[index].storage; }

const ArrayView& Staging::view(size_t index) const { return state_->arguments[index].view; }

void Staging::use(size_t index, bool written, bool replaced) {
  StagedArgument& argument = state_->arguments[index];
  if (written && argument.view.read_only) {
    raise_error(
        PyExc_TypeError,
        fmt::format("the kernel writes to {}, which is read-only; pass a list or a writable array", argument.subject));
  }
  argument.used = true;
  argument.written = argument.written || written;
  argument.replaced = argument.replaced || replaced;
  argument.changed = argument.changed || (written && !replaced);
}

void Staging::leave_out(size_t index) { state_->arguments[index].used = false; }

bool Staging::lay_out() {
  state_->layout = {};
  state_->arrays.lay_out(state_->layout);
  state_->lists.lay_out(state_->layout);
  return std::any_of(state_->arguments.begin(), state_->arguments.end(),
                     [](const StagedArgument& argument) { return argument.storage_changed; });
}

void Staging::upload(runtime::Stream& stream) {
  state_->block = stream.device().allocate(state_->layout.size_bytes(), stream);
  std::byte* base = state_->block->data();
  state_->place_at(base);
  state_->lists.upload(base, &stream);
  state_->arrays.upload(base, stream);
}

void Staging::pretend() {
  // Far from any real array, so that none seems to overlap these.
  auto* base = reinterpret_cast<std::byte*>(uintptr_t{1} << 60);  // NOLINT(performance-no-int-to-ptr)
  state_->place_at(base);
  state_->lists.upload(base, nullptr);
}

void Staging::copy_back(runtime::Stream& stream) {
  state_->lists.download(state_->block->data(), stream);
  state_->arrays.copy_back(state_->block->data(), stream);
  state_->lists.write_back();
}

}  // namespace cudapy::bindings
