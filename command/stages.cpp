#include "command/translate.h"

#include <fmt/core.h>

#include <vector>

#include "common/stack.h"
#include "compiler/ir/print.h"
#include "compiler/launch/classifier.h"
#include "compiler/pipeline/pipeline.h"
#include "compiler/standalone/forms.h"

namespace cudapy::command {

std::vector<uint64_t> example_launch(const ir::Module& module, std::map<std::string, int64_t> given) {
  constexpr int64_t kThreads = 1 << 22;
  constexpr int64_t kNumber = 64;
  std::vector<uint64_t> slots =
      standalone::example_slots(module, {kThreads, 1, 1}, kNumber, [&](uint32_t slot, int64_t usual) {
        const auto named = given.extract(ir::slot_name(module, slot));
        return named ? named.mapped() : usual;
      });
  for (int axis = 0; axis < 3; ++axis) {
    const uint64_t block = slots[ir::kBlockSlot + axis];
    if (static_cast<int64_t>(slots[ir::kExtentSlot + axis]) < 1 || block < 1 || block > opt::kMaxBlockThreads)
      throw UsageError("--launch needs at least 1 thread along each axis, and from 1 to 1024 in a block");
  }
  if (given.empty()) return slots;
  throw UsageError(fmt::format("--launch names `{}`, which `{}` does not have; give such as threads.x, n or a.shape[0]",
                               given.begin()->first, module.kernel().name));
}

std::string show_passes(ir::Module checked, const Arguments& arguments) {
  const std::vector<uint64_t> slots = example_launch(checked, arguments.launch);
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
