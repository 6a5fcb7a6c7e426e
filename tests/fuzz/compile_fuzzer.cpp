#include "tests/fuzz/compile_fuzzer.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/ir/print.h"
#include "compiler/ir/verify.h"
#include "compiler/launch/program.h"
#include "compiler/source_host/kernels.h"
#include "compiler/standalone/standalone.h"

namespace cudapy::fuzz {
namespace {

constexpr uint64_t kExtent = 64;

/// A launch that invites tuning: contiguous arrays, aligned and far apart.
std::vector<uint64_t> friendly_slots(const ir::Module& module) {
  std::vector<uint64_t> slots(ir::kFirstInputSlot);
  for (const ir::Input& input : module.inputs) {
    slots.resize(input.slot + ir::slot_count(input.type), kExtent);
    if (input.type.rank > 0) slots[input.slot] = uint64_t{input.slot} << 40U;
    if (input.type.kind != DataType::Kind::Array) continue;
    uint64_t stride = 1;
    for (int axis = input.type.rank - 1; axis >= 0; --axis) {
      const uint64_t extent = axis < 2 ? kExtent : 3;
      slots[input.extent_slot(axis)] = extent;
      slots[input.stride_slot(axis)] = stride;
      stride *= extent;
    }
  }
  return slots;
}

void tune(const launch::Program& program, const launch::Extents& threads, launch::DeviceKind device) {
  std::vector<uint64_t> slots = friendly_slots(program.module());
  std::optional<launch::Extents> block;
  if (program.traits().cooperates) block = launch::Extents{kExtent, 1, 1};
  program.set_threads(slots.data(), threads, block);
  launch::FormKey key;
  program.classify(slots.data(), launch::Optimize::Always, device, key);
  program.specialise(key);
}

}  // namespace

bool compile_every_form(std::string_view text) {
  try {
    source_host::SourceHost host(SourceFile("fuzz.py", text));
    std::vector<Diagnostic> warnings;
    for (ir::Module& module : source_host::check_kernels(host, {}, warnings)) {
      ir::verify(module);
      ir::print(module);
      for (const Diagnostic& warning : module.warnings) render(warning, "warning");
      const launch::Program program(std::move(module));
      program.general();
      tune(program, {kExtent * kExtent, 1, 1}, launch::DeviceKind::Gpu);
      tune(program, {kExtent, kExtent, 1}, launch::DeviceKind::Gpu);
      const std::vector<standalone::Kernel> kernels = {{&program, program.module().inputs}};
      standalone::write_source(kernels, {.is_plain = true});
      standalone::write_header(kernels);
    }
    return true;
  } catch (const CompileError&) {
    return false;
  }
}

}  // namespace cudapy::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cudapy::fuzz::compile_every_form({reinterpret_cast<const char*>(data), size});
  return 0;
}
