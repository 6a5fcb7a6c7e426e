#pragma once

// Shared C++ objects as opaque Python ones.

#include <memory>
#include <typeinfo>

#include "bindings/support/ref.h"

namespace cudapy::bindings {

template <typename T>
const std::shared_ptr<T>& from_capsule(PyObject* capsule) {
  void* held = PyCapsule_GetPointer(capsule, typeid(T).name());
  if (held == nullptr) throw PythonError();
  return *static_cast<std::shared_ptr<T>*>(held);
}

template <typename T>
Ref make_capsule(std::shared_ptr<T> value) {
  auto held = std::make_unique<std::shared_ptr<T>>(std::move(value));
  Ref capsule = checked(PyCapsule_New(held.get(), typeid(T).name(), [](PyObject* self) {
    delete static_cast<std::shared_ptr<T>*>(PyCapsule_GetPointer(self, typeid(T).name()));
  }));
  static_cast<void>(held.release());
  return capsule;
}

}  // namespace cudapy::bindings
