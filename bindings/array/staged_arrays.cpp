#include "bindings/array/elements.h"
#include "bindings/array/staged.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

ByteRange range_of(const Buffer& contiguous) {
  return {contiguous.data(), contiguous.data() + contiguous.size_bytes()};
}

Element element_of_argument(PyObject* array, const std::string& subject) {
  const Ref dtype = attribute(array, "dtype");
  try {
    return element_of_dtype(dtype.get());
  } catch (const PythonError&) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw;
    PyErr_Clear();
    const Ref message = call("cudapy._dtypes", "unsupported", {dtype.get(), make_text(subject).get()});
    raise_error(PyExc_TypeError, std::string(text_of(message.get())));
  }
}

}  // namespace

void StagedArrays::add(StagedArgument& argument, PyObject* object) {
  Ref array = Py_IS_TYPE(object, numpy_array_type())
                  ? Ref::borrow(object)
                  : call("cudapy._host_memory", "as_array", {object, make_text(argument.subject).get()});
  const Element element = element_of_argument(array.get(), argument.subject);
  Buffer memory(array.get(), PyBUF_STRIDES);
  argument.view = contiguous_view(element, std::vector<int64_t>(memory->shape, memory->shape + memory->ndim));
  argument.view.read_only = memory->readonly != 0;
  entries_.push_back({&argument, std::move(array), std::move(memory)});
}

void StagedArrays::add_elements(StagedArgument& argument, PyObject* array) {
  entries_.push_back({&argument, Ref::borrow(array), Buffer(array, PyBUF_STRIDES)});
}

// Whether each array can be copied as it lies, on its own.
bool StagedArrays::is_plain() const {
  for (const Entry& entry : entries_) {
    if (!entry.memory.is_contiguous()) return false;
    if (!truth_of(attribute(attribute(entry.array.get(), "dtype").get(), "isnative").get())) return false;
    if (entry.argument->view.type.element.record != nullptr) return false;  // `isnative` overlooks sub-array fields.
    for (const Entry* earlier = entries_.data(); earlier != &entry; ++earlier) {
      const bool written = entry.argument->written || earlier->argument->written;
      if (written && range_of(entry.memory).overlaps(range_of(earlier->memory))) return false;
    }
  }
  return true;
}

void StagedArrays::lay_out(BlockLayout& block) {
  regions_.clear();
  if (!is_plain()) return follow_plan(block);
  for (const Entry& entry : entries_) {
    entry.argument->offset_bytes = block.reserve(entry.memory.size_bytes());
    regions_.push_back(
        {Buffer(entry.array.get(), PyBUF_STRIDES), entry.argument->written, entry.argument->offset_bytes});
  }
}

Ref StagedArrays::listed() const {
  Ref arrays = checked(PyList_New(0));
  for (const Entry& entry : entries_) {
    const StagedArgument& argument = *entry.argument;
    append(arrays,
           make_tuple({entry.array.get(), make_bool(argument.written).get(), make_text(argument.subject).get()}));
  }
  return arrays;
}

void StagedArrays::follow_plan(BlockLayout& block) {
  plan_ = call("cudapy._staging.plan", "Plan", {listed().get()});

  const Ref regions = attribute(plan_.get(), "regions");
  for (PyObject* region : items_of(regions.get())) {
    const auto parts = items_of(region);
    Buffer memory(parts[0], PyBUF_C_CONTIGUOUS);
    const int64_t offset_bytes = block.reserve(memory.size_bytes());
    regions_.push_back({std::move(memory), truth_of(parts[1]), offset_bytes});
  }
  const Ref places = attribute(plan_.get(), "places");
  for (size_t index = 0; index < entries_.size(); ++index) {
    const auto parts = items_of(items_of(places.get())[index]);
    StagedArgument& argument = *entries_[index].argument;
    argument.offset_bytes = regions_[int_of(parts[0])].offset_bytes + int_of(parts[1]);
    const std::vector<int64_t> strides = ints_of(parts[2]);
    std::copy(strides.begin(), strides.end(), argument.view.strides.begin());
  }
}

void StagedArrays::upload(std::byte* block, runtime::Stream& stream) const {
  for (const Region& region : regions_) {
    stream.device().copy_from_host(block + region.offset_bytes, region.memory.data(), region.memory.size_bytes(),
                                   stream);
  }
}

void StagedArrays::copy_back(const std::byte* block, runtime::Stream& stream) const {
  for (const Region& region : regions_) {
    if (!region.written) continue;
    stream.device().copy_to_host(region.memory.data(), block + region.offset_bytes, region.memory.size_bytes(), stream);
  }
  if (plan_) call(attribute(plan_.get(), "finish").get(), {});
}

}  // namespace cudapy::bindings
