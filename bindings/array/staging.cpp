#include "bindings/array/staging.h"

#include <fmt/core.h>

#include <deque>

#include "bindings/array/elements.h"
#include "bindings/array/staged.h"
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

struct Staging::State {
  std::deque<StagedArgument> arguments;
  StagedLists lists;
  StagedArrays arrays;
  std::shared_ptr<runtime::Allocation> block;

  size_t lay_out() {
    lists.join_shared_rows(arrays);
    BlockLayout layout;
    lists.lay_out(layout);
    arrays.lay_out(layout);
    return layout.size_bytes();
  }

  void place_at(std::byte* base) {
    for (StagedArgument& argument : arguments) {
      argument.view.data = base + argument.offset_bytes;
      argument.view.allocation = block;
    }
  }
};

Staging::Staging() = default;
Staging::~Staging() = default;

size_t Staging::add(PyObject* object, const DataType* declared, std::string_view name) {
  if (state_ == nullptr) state_ = std::make_unique<State>();
  StagedArgument& argument = state_->arguments.emplace_back();
  argument.subject = fmt::format("`{}`", name);
  if (is_sequence(object)) {
    state_->lists.add(argument, object, declared);
  } else {
    state_->arrays.add(argument, object);
  }
  return state_->arguments.size() - 1;
}

const DataType& Staging::type(size_t index) const { return view(index).type; }

const ArrayView& Staging::view(size_t index) const { return state_->arguments[index].view; }

void Staging::mark_written(size_t index) {
  StagedArgument& argument = state_->arguments[index];
  if (argument.view.read_only) {
    raise_error(
        PyExc_TypeError,
        fmt::format("the kernel writes to {}, which is read-only; pass a list or a writable array", argument.subject));
  }
  argument.written = true;
}

void Staging::upload(runtime::Stream& stream) {
  if (empty()) return;
  state_->block = stream.device().allocate(state_->lay_out(), stream);
  std::byte* base = state_->block->data();
  state_->place_at(base);
  state_->lists.upload(base, &stream);
  state_->arrays.upload(base, stream);
}

void Staging::pretend() {
  if (empty()) return;
  // Far from any real array, so that none seems to overlap these.
  auto* base = reinterpret_cast<std::byte*>(uintptr_t{1} << 60);  // NOLINT(performance-no-int-to-ptr)
  state_->lay_out();
  state_->place_at(base);
  state_->lists.upload(base, nullptr);
}

void Staging::copy_back(runtime::Stream& stream) {
  if (empty()) return;
  state_->lists.download(state_->block->data(), stream);
  state_->arrays.copy_back(state_->block->data(), stream);
  state_->lists.write_back();
}

}  // namespace cudapy::bindings
