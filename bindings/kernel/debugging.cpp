#include "bindings/kernel/debugging.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "bindings/array/uses.h"
#include "bindings/kernel/specialisation.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"
#include "runtime/error.h"

namespace cudapy::bindings {
namespace {

/// Arrays that overlap, of which one is written.
struct WrittenMemory {
  ByteRange bytes;
  std::vector<uint32_t> slots;
  bool is_written = false;
};

// In the order of their first slots, so that launches which overlap alike ask for the same copy.
std::vector<WrittenMemory> written_memories(const Frame& frame, const opt::Traits& traits) {
  std::vector<WrittenMemory> arrays;
  for (const BoundArray& array : frame.arrays) {
    const uint32_t slot = array.pattern->slot;
    if (!traits.accesses(slot)) continue;
    arrays.push_back({span_of(*array.view), {slot}, traits.writes(slot)});
  }
  std::ranges::sort(arrays, {}, [](const WrittenMemory& each) { return each.bytes.begin; });
  std::vector<WrittenMemory> memories;
  for (const WrittenMemory& array : arrays) {
    if (memories.empty() || array.bytes.begin >= memories.back().bytes.end) memories.push_back({array.bytes});
    WrittenMemory& memory = memories.back();
    memory.bytes.end = std::max(memory.bytes.end, array.bytes.end);
    memory.slots.push_back(array.slots[0]);
    memory.is_written |= array.is_written;
  }
  std::erase_if(memories, [](const WrittenMemory& memory) { return !memory.is_written; });
  std::ranges::sort(memories, {}, [](const WrittenMemory& memory) { return std::ranges::min(memory.slots); });
  return memories;
}

// The library's own kernels are checked by its tests, and their users need not pay for that again.
bool needs_standing_check(const Specialisation& specialisation) {
  const ir::Module& module = specialisation.program().module();
  const auto is_shared = [](const ir::Global& global) { return global.space != ir::Global::Space::Constant; };
  if (!specialisation.options().check.checked || std::ranges::none_of(module.globals, is_shared)) return false;
  const SourceFile* file = module.kernel().span.file;
  return file == nullptr || !truth_of(call_back("is_own_file", file->name()).get());
}

std::shared_ptr<runtime::Allocation> zeroed_words(uint64_t count, runtime::Stream& stream) {
  try {
    std::shared_ptr<runtime::Allocation> words = stream.device().allocate(8 * count, stream);
    words->use_on(stream);
    stream.device().fill(words->data(), 0, 8 * count, stream);
    return words;
  } catch (const runtime::Error& error) {
    if (error.kind() != runtime::ErrorKind::kOutOfMemory) throw;
    throw runtime::Error(error.kind(), fmt::format("{}\nThat memory is for finding races; try smaller arrays, or "
                                                   "`cp.debugging(races=False)`",
                                                   error.what()));
  }
}

std::shared_ptr<runtime::Allocation> provide_shadows(const instrument::Shadows& shadows, uint32_t free_slot,
                                                     const std::vector<WrittenMemory>& memories, uint64_t* slots,
                                                     runtime::Stream& stream) {
  if (shadows.words_per_block == 0 && shadows.memories.empty()) return nullptr;
  uint64_t words = shadows.words_per_block;
  for (uint32_t axis = 0; axis < 3; ++axis)
    words *= (slots[ir::kExtentSlot + axis] - 1) / slots[ir::kBlockSlot + axis] + 1;
  for (const auto& [memory, cell_bytes, words_per_cell, slot] : shadows.memories) {
    const ByteRange& bytes = memories[memory].bytes;
    slots[slot] = reinterpret_cast<uint64_t>(bytes.begin) / cell_bytes * cell_bytes;
    slots[slot + 1] = (reinterpret_cast<uint64_t>(bytes.end) - slots[slot] + cell_bytes - 1) / cell_bytes;
    slots[slot + 2] = 8 * words;
    words += slots[slot + 1] * words_per_cell;
  }
  std::shared_ptr<runtime::Allocation> allocation = zeroed_words(words, stream);
  slots[free_slot] = reinterpret_cast<uint64_t>(allocation->data());
  for (const auto& each : shadows.memories) slots[each.slot + 2] += slots[free_slot];
  return allocation;
}

const Exports kDebuggingExports{{"set_debugging", [](bool is_on, bool races, bool nans) {
                                   debugging = {is_on, races, nans};
                                 }}};

}  // namespace

Debugging debugging;

struct InstrumentedCopies::Copy {
  /// Null if it would be the original.
  std::unique_ptr<Specialisation> specialisation;
  instrument::Shadows shadows;
};

InstrumentedCopies::InstrumentedCopies() = default;
InstrumentedCopies::~InstrumentedCopies() = default;

const InstrumentedCopies::Copy& InstrumentedCopies::copy_for(Specialisation& original,
                                                             const instrument::Request& request) {
  if (const auto found = copies_.find(request); found != copies_.end()) return *found->second;
  auto copy = std::make_unique<Copy>();
  std::unique_ptr<launch::Program> program = [&] {
    const ReleaseGil released;
    return original.program().instrumented(request, copy->shadows);
  }();
  if (program->module().sites.size() != original.program().module().sites.size()) {
    KernelOptions options = original.options();
    options.is_instrumented = true;
    copy->specialisation =
        std::make_unique<Specialisation>(std::move(program), Assumptions{.slot_count = copy->shadows.slot_count},
                                         original.tag().exception_classes(), options);
  }
  return *copies_.try_emplace(request, std::move(copy)).first->second;
}

InstrumentedCopies::Chosen InstrumentedCopies::choose(Specialisation& original, Frame& frame, launch::Optimize optimize,
                                                      runtime::Stream& stream) {
  instrument::Request request{.nans = debugging.nans, .free_slot = original.assumptions().slot_count};
  std::vector<WrittenMemory> memories;
  if (debugging.races) {
    request.races = instrument::Races::All;
    memories = written_memories(frame, original.program().traits());
  } else if (!stream.device().is_gpu()) {
    if (!has_standing_check_) has_standing_check_ = needs_standing_check(original);
    if (*has_standing_check_) request.races = instrument::Races::InSharedMemory;
  }
  if (request.races == instrument::Races::None && !request.nans) return {&original, optimize};

  for (uint32_t memory = 0; memory < memories.size(); ++memory) {
    for (const uint32_t slot : memories[memory].slots) request.memories[slot] = memory;
  }
  const opt::Traits& traits = original.program().traits();
  if (traits.cooperates || traits.has_fences) {
    // Rounded up, so that few launches need a copy of their own.
    const uint64_t* block = &frame.slots[ir::kBlockSlot];
    const uint64_t shared_bytes = frame.slots[ir::kSharedBytesSlot];
    request.block_threads =
        static_cast<int64_t>(std::bit_ceil(std::max<uint64_t>(block[0] * block[1] * block[2], 256)));
    request.shared_bytes = static_cast<int64_t>(shared_bytes == 0 ? 0 : std::bit_ceil(shared_bytes));
  }
  const Copy& copy = copy_for(original, request);
  if (copy.specialisation == nullptr) return {&original, optimize};
  if (frame.slots.size() < copy.shadows.slot_count) frame.slots.resize(copy.shadows.slot_count);
  // The optimiser may move threads and accesses about. It leaves those of a kernel with shared memory in place.
  return {copy.specialisation.get(), debugging.races || debugging.nans ? launch::Optimize::Off : optimize,
          provide_shadows(copy.shadows, request.free_slot, memories, frame.slots.data(), stream)};
}

}  // namespace cudapy::bindings
