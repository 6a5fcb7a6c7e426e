// Chooses among the tuned forms of a standalone file, and launches one.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <vector>

#include "compiler/launch/serves.h"
#include "launching.h"

namespace cudapy::host {

struct Formula {
  int64_t (*compute)(const uint64_t* slots);

  bool operator!=(std::nullptr_t) const { return compute != nullptr; }
};

inline int64_t evaluate(Formula formula, const uint64_t* slots) { return formula.compute(slots); }

// From `axis` on, an `opt::Mapping`.
struct Form {
  const void* kernel;
  std::vector<uint32_t> parameters;
  std::array<int, 3> axis;
  launch::Extents block, covered;
  Formula threads[3];
  int64_t blocks_per_processor, shared_bytes;
  int steps;
};

// The facts that a form relies on.
struct Choice {
  size_t form;
  std::vector<uint8_t> key;
};

struct Tuning {
  launch::Outline outline;
  std::vector<Formula> separations;
  std::vector<Form> forms;
  std::vector<Choice> choices;
};

inline int device_attribute(cudaDeviceAttr which) {
  int device = 0, value = 0;
  if (cudaGetDevice(&device) == cudaSuccess) cudaDeviceGetAttribute(&value, which, device);
  return value;
}

template <size_t kSlots, size_t kKeyBytes> class TunedLaunch {
 public:
  explicit TunedLaunch(const cpy::Launch& given) {
    static_assert(offsetof(cpy::Launch, shared_bytes) == 8 * ir::kSharedBytesSlot &&
                  offsetof(cpy::Launch, threads) == 8 * ir::kExtentSlot &&
                  offsetof(cpy::Launch, block) == 8 * ir::kBlockSlot);
    std::memcpy(slots_, &given, sizeof given);
  }

  template <class Value> void set(size_t slot, const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      slots_[slot] = static_cast<uint64_t>(value);
    } else {
      std::memcpy(slots_ + slot, &value, sizeof value);
    }
  }

  void set_array(size_t slot, const void* data, std::initializer_list<int64_t> extents) {
    set(slot, data);
    std::copy(extents.begin(), extents.end(), slots_ + slot + 1);
    uint64_t stride = 1;
    for (size_t axis = extents.size(); axis-- > 0; stride *= extents.begin()[axis])
      slots_[slot + 1 + extents.size() + axis] = stride;
  }

  // The first that serves, or null. A launch is often the last one over again.
  const Form* choose(const Tuning& tuning) const {
    static thread_local Chosen last;
    if (last.tuning == &tuning && std::memcmp(last.slots, slots_, sizeof slots_) == 0) return last.form;
    bool suits_any_device = true;
    last.form = search(tuning, suits_any_device);
    last.tuning = suits_any_device ? &tuning : nullptr;
    std::memcpy(last.slots, slots_, sizeof slots_);
    return last.form;
  }

  int run(const Form& form, cudaStream_t stream) {
    void* arguments[kSlots];
    for (size_t i = 0; i < form.parameters.size(); ++i) arguments[i] = slots_ + form.parameters[i];
    const int64_t shared_bytes = form.shared_bytes != 0 ? form.shared_bytes : int64_t(slots_[ir::kSharedBytesSlot]);
    const int processors = form.blocks_per_processor != 0 ? device_attribute(cudaDevAttrMultiProcessorCount) : 0;
    int error = allow_shared(form.kernel, shared_bytes);
    launch::for_each_grid(form, processors, slots_, [&](const launch::Extents& grid, const launch::Extents& block) {
      if (!error) error = cudaLaunchKernel(form.kernel, as_dim3(grid), as_dim3(block), arguments, shared_bytes, stream);
    });
    return error;
  }

 private:
  struct Chosen {
    const Tuning* tuning;
    const Form* form;
    uint64_t slots[kSlots];
  };

  const Form* search(const Tuning& tuning, bool& suits_any_device) const {
    constexpr int64_t kSharedBytesOfAnyDevice = 48 << 10;
    uint32_t failed = 0;
    for (size_t i = 0; i < tuning.separations.size(); ++i) {
      if (evaluate(tuning.separations[i], slots_) == 0) failed |= 1u << i;
    }
    uint8_t key[kKeyBytes];
    launch::classify(tuning.outline, slots_, failed, launch::Optimize::Auto, launch::DeviceKind::Gpu, key);
    for (const Choice& choice : tuning.choices) {
      if (!launch::serves(tuning.outline, choice.key.data(), key)) continue;
      const Form& form = tuning.forms[choice.form];
      if (form.shared_bytes <= kSharedBytesOfAnyDevice) return &form;
      suits_any_device = false;
      if (form.shared_bytes <= device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) return &form;
    }
    return nullptr;
  }

  uint64_t slots_[kSlots] = {};
};

}  // namespace cudapy::host
