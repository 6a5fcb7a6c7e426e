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

}  // namespace

size_t Frame::stage(PyObject* object, const std::optional<DataType>& declared, std::string_view name,
                    Builtins numbers) {
  if (!is_sequence(object)) numbers = Builtins::Python;
  for (const Staged& staged : staged_) {
    if (staged.object.get() == object && staged.declared == declared && staged.numbers == numbers) return staged.index;
  }
  if (!staging_) staging_.emplace();
  const size_t index = staging_->add(object, declared ? &*declared : nullptr, name, numbers);
  staged_.push_back({Ref::borrow(object), declared, numbers, index});
  return index;
}

std::optional<size_t> Frame::try_to_stage(PyObject* sequence, std::string_view name) {
  try {
    return stage(sequence, std::nullopt, name);
  } catch (const PythonError&) {
    take_conversion_error();
    return std::nullopt;
  }
}

void Frame::share_host_arrays() {
  for (BoundArray& host : arrays) {
    const BoundArray* sharer = device_sharer(host, arrays);
    if (sharer == nullptr) continue;
    const Ref shared =
        call_back("share_with_device", {host.object.get(), make_text(sharer->view->device().name()).get(),
                                        make_text(host.pattern->name).get(), make_text(sharer->pattern->name).get()});
    const ArrayView* view = &foreign_views_.emplace_front(host.object.share(), array_argument(shared.get())).second;
    const std::optional<size_t> index = host.staged;
    staging_->leave_out(*index);
    for (BoundArray& same : arrays) {
      if (same.staged != index) continue;
      same.view = view;
      same.staged.reset();
    }
    return share_host_arrays();  // Others may share with this one.
  }
}

PyObject* Frame::array_of_record(PyObject* record) {
  for (const auto& [known, array] : record_arrays_) {
    if (known.get() == record) return array.get();
  }
  Ref array = call_back("array_of", {record});
  return record_arrays_.emplace_back(Ref::borrow(record), std::move(array)).second.get();
}

void Frame::refresh_records() const {
  for (const auto& [record, holder] : record_arrays_) {
    for (const BoundArray& array : arrays) {
      if (array.object.get() == holder.get() && array.pattern->written && view_of(holder.get()) != nullptr)
        call_back("refresh", {record.get()});
    }
  }
}

bool Frame::need_references(const std::vector<Ref>& some_records) const {
  const auto is_written_on_host = [](const BoundArray& array) { return array.staged && array.pattern->written; };
  const bool writes_host = std::any_of(arrays.begin(), arrays.end(), is_written_on_host);
  return std::any_of(some_records.begin(), some_records.end(), [&](const Ref& record) {
    if (!writes_host && !PyObject_TypeCheck(record.get(), numpy_scalar_type())) return false;
    const Ref written = checked(PyList_New(0));
    for (const BoundArray& array : arrays) {
      if (array.pattern->written && array.object) append(written, array.object);
    }
    return truth_of(call_back("needs_reference", {record.get(), written.get()}).get());
  });
}

const ArrayView* Frame::foreign_view(PyObject* object, std::string_view name) {
  for (const auto& [known, view] : foreign_views_) {
    if (known.get() == object) return &view;
  }
  if (PyTuple_Check(object) || PyLong_Check(object) || PyFloat_Check(object) || is_host_array(object)) return nullptr;
  std::optional<ArrayView> view = foreign.add(object, name);
  return view ? &foreign_views_.emplace_front(Ref::borrow(object), std::move(*view)).second : nullptr;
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
  staged_.clear();
  staging_.reset();
}

BorrowedFrame::BorrowedFrame() : frame_(std::exchange(spare_frame, nullptr)) {
  if (frame_ == nullptr) frame_ = std::make_unique<Frame>();
}

BorrowedFrame::~BorrowedFrame() {
  frame_->clear();
  if (spare_frame == nullptr) spare_frame = frame_.release();
}

}  // namespace cudapy::bindings
