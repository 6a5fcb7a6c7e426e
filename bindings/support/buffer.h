#pragma once

#include <cstddef>
#include <memory>

#include "bindings/support/ref.h"

namespace cudapy::bindings {

/// An object's memory, which cannot move or be resized while this lives. Needs the GIL.
class Buffer {
 public:
  /// Ask for no format: NumPy cannot give one for every dtype.
  Buffer(PyObject* object, int flags) {
    auto view = std::make_unique<Py_buffer>();
    checked(PyObject_GetBuffer(object, view.get(), flags));
    view_.reset(view.release());
  }

  const Py_buffer* operator->() const { return view_.get(); }
  std::byte* data() const { return static_cast<std::byte*>(view_->buf); }
  size_t size_bytes() const { return view_->len; }
  bool is_contiguous() const { return PyBuffer_IsContiguous(view_.get(), 'C') != 0; }

 private:
  struct Release {
    void operator()(Py_buffer* view) const {
      PyBuffer_Release(view);
      delete view;
    }
  };

  std::unique_ptr<Py_buffer, Release> view_;
};

}  // namespace cudapy::bindings
