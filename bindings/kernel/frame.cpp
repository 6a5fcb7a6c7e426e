#include "bindings/kernel/frame.h"

namespace cudapy::bindings {
namespace {

// Guarded by the GIL.
Frame* spare_frame = nullptr;

}  // namespace

size_t Frame::stage(PyObject* object, const std::optional<DataType>& declared, std::string_view name) {
  for (const Staged& staged : staged_) {
    if (staged.object.get() == object && staged.declared == declared) return staged.index;
  }
  if (!staging_) staging_.emplace();
  const size_t index = staging_->add(object, declared ? &*declared : nullptr, name);
  staged_.push_back({Ref::borrow(object), declared, index});
  return index;
}

check::host::Storage Frame::storage_of(PyObject* object, const DataType& type) const {
  for (const Staged& staged : staged_) {
    const check::host::Storage& storage = staging_->storage(staged.index);
    if (staged.object.get() == object && staging_->type(staged.index) == type && !storage.is_ordinary()) return storage;
  }
  return {};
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
