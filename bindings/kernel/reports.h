#pragma once

// What kernels tell the host: faults become exceptions, and prints go to `sys.stdout`. All of it needs the GIL.

#include <cstdint>
#include <map>
#include <memory>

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

  /// The kernel's part of a launch's tag. The launch's records can outlive this object, unless `end_launch` follows.
  uint32_t begin_launch() {
    ++unreported_;
    return value_;
  }
  /// The launch has been waited for and reported.
  void end_launch() { --unreported_; }
  /// Those that it was made with, and that are still alive.
  ExceptionClasses exception_classes() const;

 private:
  uint32_t value_;
  uint64_t unreported_ = 0;
};

/// While it lives, no other thread takes that Status's faults: a launch that waits must see its own.
using ReservedFaults = std::unique_ptr<const runtime::Status, void (*)(const runtime::Status*)>;
ReservedFaults reserve_faults(const runtime::Status& status);

/// The `ReportHook`.
void report(runtime::Device& device, const runtime::Writers& read);

/// If many tags have outlived their kernels, waits for all devices, and forgets those tags that no fault needs.
void forget_old_tags();

}  // namespace cudapy::bindings
