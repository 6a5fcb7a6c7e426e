#pragma once

// What kernels tell the host: faults become exceptions, and prints go to `sys.stdout`. All of it needs the GIL.

#include <cstdint>
#include <map>

#include "bindings/support/ref.h"
#include "compiler/ir/module.h"
#include "runtime/device.h"

namespace cudapy::bindings {

/// The user's own, by `Site::host_class`.
using ExceptionClasses = std::map<uint32_t, Ref>;

/// Ties the records that launches leave to the sites of their kernel, for as long as any may still arrive.
class Tag {
 public:
  Tag(const ir::Module& module, const ExceptionClasses& exception_classes);
  Tag(const Tag&) = delete;
  Tag& operator=(const Tag&) = delete;
  ~Tag();

  /// For a launch. Records of one that does not wait can outlive this object.
  uint64_t value(bool waits) {
    outlived_ = outlived_ || !waits;
    return value_;
  }

 private:
  uint64_t value_;
  bool outlived_ = false;
};

/// Writes out the device's prints, then raises its fault if it has one.
void report(runtime::Device& device);
/// The same, and then for the Status of a launch that has been waited for.
void report(runtime::Device& device, runtime::Status& own);

/// If many tags have outlived their kernels, waits for all devices, reports, and forgets those tags.
void forget_old_tags();

}  // namespace cudapy::bindings
