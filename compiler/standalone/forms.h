#pragma once

// The forms that a standalone file holds, which must be chosen before any launch is known.

#include <cstdint>
#include <vector>

#include "common/function_ref.h"
#include "compiler/pipeline/pipeline.h"
#include "compiler/standalone/standalone.h"

namespace cudapy::standalone {

/// For any launch on C-contiguous arrays. It reads no stride, and no ragged array's size.
ir::Module plain_form(const launch::Program& program);

struct TunedForms {
  struct Choice {
    launch::FormKey key;
    size_t form;
  };

  std::vector<opt::Lowered> forms;
  /// A launch takes the first whose key serves it.
  std::vector<Choice> choices;
};

/// None of them needs scratch memory.
TunedForms tuned_forms(const Kernel& kernel, int architecture);

/// A launch on arrays that are C-contiguous, aligned and apart. `value(slot, usual)` has the last word on each slot.
std::vector<uint64_t> example_slots(const ir::Module& module, const launch::Extents& threads, int64_t number,
                                    FunctionRef<int64_t(uint32_t slot, int64_t usual)> value);

}  // namespace cudapy::standalone
