#include "command/translate.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "common/stack.h"
#include "compiler/ir/print.h"
#include "compiler/launch/classifier.h"
#include "compiler/launch/geometry.h"
#include "compiler/pipeline/pipeline.h"

namespace cudapy::command {
namespace {

// Many threads, on arrays that are long, C-contiguous, aligned and apart.
std::vector<uint64_t> example_slots(const ir::Module& module, std::map<std::string, int64_t> given) {
  constexpr int64_t kThreads = 1 << 22;
  constexpr int64_t kExtent = 4096;
  constexpr int64_t kNumber = 64;
  std::vector<uint64_t> slots(ir::kFirstInputSlot);
  const auto fill = [&](uint32_t slot, int64_t usual) {
    const auto named = given.extract(ir::slot_name(module, slot));
    slots.resize(std::max<size_t>(slots.size(), slot + 1));
    return static_cast<int64_t>(slots[slot] = named ? named.mapped() : usual);
  };
  launch::Extents threads{};
  for (int axis = 0; axis < 3; ++axis) threads[axis] = fill(ir::kExtentSlot + axis, axis == 0 ? kThreads : 1);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t block = fill(ir::kBlockSlot + axis, launch::default_block(threads)[axis]);
    if (threads[axis] < 1 || block < 1 || block > opt::kMaxBlockThreads)
      throw UsageError("--launch needs at least 1 thread along each axis, and from 1 to 1024 in a block");
  }
  for (const ir::Input& input : module.inputs) {
    const bool is_array = input.type.kind == DataType::Kind::Array;
    fill(input.slot, input.type.kind == DataType::Kind::Value ? kNumber : int64_t{input.slot} << 40);
    for (uint32_t part = 1; !is_array && part < ir::slot_count(input.type); ++part) fill(input.slot + part, kNumber);
    uint64_t stride = 1;
    for (int axis = input.type.rank - 1; is_array && axis >= 0; --axis) {
      fill(input.stride_slot(axis), static_cast<int64_t>(stride));
      stride *= fill(input.extent_slot(axis), kExtent);
    }
  }
  if (given.empty()) return slots;
  throw UsageError(fmt::format("--launch names `{}`, which `{}` does not have; give such as threads.x, n or a.shape[0]",
                               given.begin()->first, module.kernel().name));
}

}  // namespace

std::string show_passes(ir::Module checked, const Arguments& arguments) {
  const std::vector<uint64_t> slots = example_slots(checked, arguments.launch);
  std::vector<opt::PassRun> runs;
  with_stack(ir::stack_bytes_for(checked), [&] {
    opt::prepare(checked, {.trace = &runs});
    const opt::Traits traits = opt::traits_of(checked);
    const launch::Classifier classifier(checked, traits);
    launch::FormKey key;
    classifier.classify(slots.data(), launch::Optimize::Auto, launch::DeviceKind::Gpu, key);
    return opt::lower(checked, traits, classifier.decode(key), {.trace = &runs});
  });
  std::string text;
  const opt::PassRun* first = nullptr;
  for (const opt::PassRun& run : runs) {
    if (!arguments.pass)
      text += fmt::format("{:<24}{:8.3f} ms{}\n", run.name, run.seconds * 1e3, run.changed ? "  changed" : "");
    if (run.name != arguments.pass) continue;
    if (first == nullptr) first = &run;
    if (run.changed) text += fmt::format("# after {}\n{}", run.name, run.ir);
  }
  if (!text.empty()) return text;
  if (first != nullptr) return fmt::format("# {} changed nothing\n{}", first->name, first->ir);
  throw UsageError(fmt::format("no pass called `{}` runs in this launch; --emit passes lists those that do",
                               arguments.pass.value_or("")));
}

}  // namespace cudapy::command
