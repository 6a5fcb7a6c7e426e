#pragma once

// Kernels as files for a C++ program: CUDA C++ with the host functions `launch_`, `enqueue_` and `finish_`, and a
// header that declares them. No other thread may use a kernel's program meanwhile.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/launch/program.h"

namespace cudapy::standalone {

struct Kernel {
  const launch::Program* program = nullptr;
  /// The inputs that the host functions take. The kernel reads no other.
  std::vector<ir::Input> parameters;
  /// If not empty, the slots of a launch that is to have the very form that the runtime would give it.
  std::vector<uint64_t> example;
};

struct Options {
  bool is_plain = false;
  /// What the tuned forms are chosen for. They are right on any GPU.
  int architecture = 90;
};

std::string write_source(std::span<const Kernel> kernels, const Options& options = {});
std::string write_header(std::span<const Kernel> kernels);
/// The plain forms, with no host code.
std::string write_device_source(std::span<const Kernel> kernels);

}  // namespace cudapy::standalone
