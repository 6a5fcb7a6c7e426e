#include "bindings/kernel/frame.h"

#include "bindings/kernel/pattern.h"
#include "bindings/kernel/values.h"
#include "bindings/support/buffer.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

// Guarded by the GIL.
Frame* spare_frame = nullptr;

// The device array, if any, that `host` shares written memory with.
const BoundArray* device_sharer(const BoundArray& host, const std::vector<BoundArray>& arrays) {
  if (!host.staged || is_sequence(host.object.get())) return nullptr;
  for (const BoundArray& other : arrays) {
    if (other.view == nullptr || other.view->is_ragged() || !(host.pattern->written || other.pattern->written))
      continue;
    if (byte_range(*other.view).overlaps(byte_range(Buffer(host.object.get(), PyBUF_STRIDES)))) return &other;
  }
  return nullptr;
}

Ref written_objects(const std::vector<BoundArray>& arrays) {
  Ref written = checked(PyList_New(0));
  for (const BoundArray& array : arrays) {
    if (array.pattern->written && array.object) append(written, array.object);
  }
  return written;
}

}  // namespace

StagedArgument& Frame::stage(PyObject* object, const std::optional<DataType>& declared, std::string_view name,
                             Builtins numbers) {
  return (staging ? *staging : staging.emplace()).add(object, declared, name, numbers);
}

StagedArgument* Frame::try_to_stage(PyObject* sequence, std::string_view name) {
  try {
    return &stage(sequence, std::nullopt, name);
  } catch (const PythonError&) {
    take_conversion_error();
    return nullptr;
  }
}

void Frame::share_host_arrays() {
  for (BoundArray& host : arrays) {
    const BoundArray* sharer = device_sharer(host, arrays);
    if (sharer == nullptr) continue;
    const Ref shared = call_back("share_with_device", host.object, sharer->view->device().name(), host.pattern->name,
                                 sharer->pattern->name);
    const ArrayView* view =
        &foreign_views_.emplace_front(host.object.share(), from_python<const ArrayView&>(shared.get())).second;
    StagedArgument* left_out = host.staged;
    left_out->used = false;
    for (BoundArray& same : arrays) {
      if (same.staged != left_out) continue;
      same.view = view;
      same.staged = nullptr;
    }
    return share_host_arrays();  // Others may share with this one.
  }
}

PyObject* Frame::array_of_record(PyObject* record) {
  for (const auto& [known, array] : record_arrays_) {
    if (known.get() == record) return array.get();
  }
  Ref array = call_back("array_of", record);
  return record_arrays_.emplace_back(Ref::borrow(record), std::move(array)).second.get();
}

void Frame::refresh_records() const {
  for (const auto& [record, holder] : record_arrays_) {
    for (const BoundArray& array : arrays) {
      if (array.object.get() == holder.get() && array.pattern->written && view_of(holder.get()) != nullptr)
        call_back("refresh", record);
    }
  }
}

bool Frame::need_references(const std::vector<Ref>& some_records) const {
  const auto is_written_on_host = [](const BoundArray& array) { return array.staged && array.pattern->written; };
  const bool writes_host = std::any_of(arrays.begin(), arrays.end(), is_written_on_host);
  return std::any_of(some_records.begin(), some_records.end(), [&](const Ref& record) {
    if (!writes_host && !PyObject_TypeCheck(record.get(), numpy_scalar_type())) return false;
    return truth_of(call_back("needs_reference", record, written_objects(arrays)).get());
  });
}

void Frame::check_listed_records() const {
  for (const BoundArray& array : arrays) {
    if (array.staged && array.staged->type.element.record != nullptr && is_sequence(array.object.get()))
      call_back("check_listed_records", array.object, array.pattern->name, written_objects(arrays));
  }
}

const ArrayView* Frame::foreign_view(PyObject* object, std::string_view name) {
  for (const auto& [known, view] : foreign_views_) {
    if (known.get() == object) return &view;
  }
  if (PyTuple_Check(object) || PyLong_Check(object) || PyFloat_Check(object) || is_host_array(object)) return nullptr;
  std::optional<ArrayView> view = foreign.add(object, name);
  return view ? &foreign_views_.emplace_front(Ref::borrow(object), std::move(*view)).second : nullptr;
}

bool Frame::move_empty_foreign_arrays() {
  const auto is_movable = [this](const ArrayView* view) {
    const auto is_it = [&](const auto& known) { return &known.second == view; };
    return std::any_of(foreign_views_.begin(), foreign_views_.end(), is_it) && element_count(*view) == 0;
  };
  const auto fixed = std::find_if(arrays.begin(), arrays.end(), [&](const BoundArray& array) {
    return array.view != nullptr && !is_movable(array.view);
  });
  if (fixed == arrays.end()) return false;
  runtime::Device& device = fixed->view->device();
  bool moved = false;
  for (auto& known : foreign_views_) {
    ArrayView& view = known.second;
    if (!is_movable(&view) || &view.device() == &device) continue;
    view.allocation = device.wrap_memory(nullptr, 0, nullptr);
    moved = true;
  }
  return moved;
}

void Frame::clear() {
  foreign_views_.clear();
  foreign = {};
  arguments.clear();
  handles.clear();
  arrays.clear();
  records.clear();
  captured_records.clear();
  record_arrays_.clear();
  staging.reset();
}

BorrowedFrame borrow_frame() {
  return BorrowedFrame(spare_frame != nullptr ? std::exchange(spare_frame, nullptr) : new Frame);
}

void ReturnFrame::operator()(Frame* frame) const {
  frame->clear();
  delete std::exchange(spare_frame, frame);
}

}  // namespace cudapy::bindings
