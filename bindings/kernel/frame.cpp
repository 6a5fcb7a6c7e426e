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

void Frame::clear() {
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
