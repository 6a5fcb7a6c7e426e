#include "bindings/array/elements.h"
#include "bindings/staging/staged.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

Element element_of_argument(PyObject* array, const std::string& subject) {
  const Ref dtype = attribute(array, "dtype");
  try {
    return element_of_type(dtype.get());
  } catch (const PythonError&) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw;
    PyErr_Clear();
    const Ref message = call_back("unsupported", dtype, subject);
    raise_error(PyExc_TypeError, std::string(text_of(message.get())));
  }
}

}  // namespace

void StagedArrays::add(StagedArgument& argument, PyObject* object) {
  Ref array =
      Py_IS_TYPE(object, numpy_array_type()) ? Ref::borrow(object) : call_back("as_array", object, argument.subject);
  const Element element = element_of_argument(array.get(), argument.subject);
  Buffer memory(array.get(), PyBUF_STRIDES);
  argument.view = contiguous_view(element, std::vector<int64_t>(memory->shape, memory->shape + memory->ndim));
  argument.view.read_only = memory->readonly != 0;
  entries_.push_back({&argument, std::move(array), std::move(memory)});
}

void StagedArrays::add_rows(StagedArgument& argument, const HostList& list) {
  if (!list.has_array_rows()) return;
  Ref rows = checked(PyList_New(0));
  for (const HostList::Row& row : list.rows()) {
    if (row.is_array()) append(rows, row.object);
  }
  entries_.push_back({&argument, std::move(rows)});
}

// Whether each array can be copied as it lies, on its own.
bool StagedArrays::is_plain() const {
  for (const Entry* entry : used_) {
    if (!entry->memory || !entry->memory->is_contiguous()) return false;
    if (!truth_of(attribute(attribute(entry->object.get(), "dtype").get(), "isnative").get())) return false;
    if (entry->argument->type.element.record != nullptr) return false;  // `isnative` overlooks sub-array fields.
    for (const Entry* const* earlier = used_.data(); *earlier != entry; ++earlier) {
      const bool written = entry->argument->written || (*earlier)->argument->written;
      if (written && byte_range(*entry->memory).overlaps(byte_range(*(*earlier)->memory))) return false;
    }
  }
  return true;
}

void StagedArrays::lay_out(BlockLayout& block) {
  regions_.clear();
  used_.clear();
  for (const Entry& entry : entries_) {
    if (entry.argument->used) used_.push_back(&entry);
  }
  if (!is_plain()) return follow_plan(block);
  for (const Entry* entry : used_) {
    StagedArgument& argument = *entry->argument;
    argument.offset_bytes = block.reserve(entry->memory->size_bytes());
    regions_.push_back({Buffer(entry->object.get(), PyBUF_STRIDES), argument.written, argument.offset_bytes});
  }
}

// The tuples are those of `Argument` and `ViewPlace` in cudapy/_staging.
void StagedArrays::follow_plan(BlockLayout& block) {
  const Ref listed = checked(PyList_New(0));
  for (const Entry* entry : used_) {
    const Ref views = entry->memory ? python_tuple(entry->object) : entry->object.share();
    append(listed, python_tuple(views, !entry->memory, entry->argument->written, entry->argument->subject));
  }
  plan_ = call_back("Plan", listed);

  const Ref regions = attribute(plan_.get(), "regions");
  for (PyObject* region : items_of(regions.get())) {
    const auto parts = items_of(region);
    Buffer memory(parts[0], PyBUF_C_CONTIGUOUS);
    const int64_t offset_bytes = block.reserve(memory.size_bytes());
    regions_.push_back({std::move(memory), truth_of(parts[1]), offset_bytes});
  }
  const Ref planned = attribute(plan_.get(), "places");
  for (size_t index = 0; index < used_.size(); ++index) {
    std::vector<ViewPlace> places;
    for (PyObject* place : items_of(items_of(planned.get())[index])) {
      const auto parts = items_of(place);
      places.push_back({regions_[int_of(parts[0])].offset_bytes + int_of(parts[1]), ints_of(parts[2]),
                        truth_of(parts[3]), truth_of(parts[4])});
    }
    if (used_[index]->memory) {
      used_[index]->argument->lie_at(places.front());
    } else {
      used_[index]->argument->array_rows = std::move(places);
    }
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
  if (plan_) call(attribute(plan_.get(), "finish"));
}

}  // namespace cudapy::bindings
