#include "tests/cpp/pipeline/stage.h"

#include "compiler/ir/print.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/control_flow.h"
#include "compiler/source_host/kernels.h"

namespace cudapy::opt::testing {
namespace {

std::vector<uint64_t> slots_for(const ir::Module& module, const Launch& launch) {
  constexpr uint64_t kExtent = 4096;
  std::vector<uint64_t> slots(ir::kFirstInputSlot);
  for (int axis = 0; axis < 3; ++axis) {
    slots[ir::kExtentSlot + axis] = launch.threads[axis];
    slots[ir::kBlockSlot + axis] = launch::default_block(launch.threads)[axis];
  }
  for (const ir::Input& input : module.inputs) {
    slots.resize(input.slot + ir::slot_count(input.type), 64);
    if (input.type.kind != DataType::Kind::Array) continue;
    slots[input.slot] = uint64_t{input.slot} << 36;
    uint64_t stride = 1;
    for (int axis = input.type.rank - 1; axis >= 0; --axis, stride *= kExtent) {
      slots[input.extent_slot(axis)] = kExtent;
      slots[input.stride_slot(axis)] = stride;
    }
  }
  for (uint32_t slot = 0; slot < slots.size(); ++slot) {
    if (const auto given = launch.slots.find(ir::slot_name(module, slot)); given != launch.slots.end())
      slots[slot] = given->second;
  }
  return slots;
}

}  // namespace

Stage::Stage(const std::string& source, const Launch& launch)
    : host_(SourceFile("kernel.py", "from cudapy import cuda\n" + source)) {
  std::vector<Diagnostic> warnings;
  prepared_ = source_host::check_kernels(host_, {}, warnings).front();
  prepare(prepared_);
  traits_ = traits_of(prepared_);
  const launch::Classifier classifier(prepared_, traits_);
  classifier.classify(slots_for(prepared_, launch).data(), launch::Optimize::Auto, launch::DeviceKind::Gpu, key_);
  facts_ = classifier.decode(key_);
  module_ = prepared_;
  context_ = std::make_unique<Context>(Context{module_, *module_.pool, traits_, facts_});
  inline_calls(module_);
  enclose_returns(module_);
  bind_facts(*context_);
}

Stage& Stage::tidied() {
  tidy(*context_, body());
  return *this;
}

Lowered Stage::form(const Switches& switches) const { return lower(prepared_, traits_, facts_, switches); }

}  // namespace cudapy::opt::testing
