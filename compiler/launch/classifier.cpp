#include "compiler/launch/classifier.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "compiler/ir/evaluate.h"

namespace cudapy::launch {
namespace {

static_assert(std::has_unique_object_representations_v<opt::LaunchFacts> &&
              std::has_unique_object_representations_v<opt::ArrayFacts> &&
              std::has_unique_object_representations_v<opt::IntegerFacts>);

template <class Item>
bool among(const std::vector<Item>& items, Item item) {
  return std::ranges::find(items, item) != items.end();
}

IntegerSlot integer_slot(ir::Expr slot) {
  return {static_cast<uint32_t>(slot->payload), slot->type.bits() != 32, !is_unsigned(slot->type.scalar)};
}

}  // namespace

Classifier::Classifier(const ir::Module& module, const opt::Traits& traits)
    : module_(module),
      outline_{.guards = {ir::kExtentSlot, ir::kExtentSlot + 1, ir::kExtentSlot + 2},
               .reorder = module.reorder,
               .has_open_limits = traits.has_open_limits,
               .cooperates = traits.cooperates,
               .has_loops = traits.has_loops,
               .has_nested_loops = traits.has_nested_loops,
               .has_atomics = !traits.updated.empty()} {
  for (const ir::Expr limit : traits.loop_limits) {
    if (limit->op == ir::Op::Slot) {
      outline_.loop_limits.push_back(integer_slot(limit));
    } else if (limit->op == ir::Op::Special) {
      outline_.loop_limits.push_back({ir::kExtentSlot + static_cast<uint32_t>(limit->axis()), true, true});
    } else {
      const uint64_t size = static_cast<int64_t>(limit->payload) < 0 ? -limit->payload : limit->payload;
      outline_.largest_constant_limit = std::max(outline_.largest_constant_limit, size);
    }
  }
  for (const ir::Input& input : module.inputs) {
    if (traits.accesses(input.slot)) {
      add_array(input, traits);
    } else if (input.type.kind != DataType::Kind::Value) {
      const int sizes = input.type.kind == DataType::Kind::Array ? 2 * input.type.rank : 2;
      for (int i = 1; i <= sizes; ++i) outline_.other_sizes.push_back(input.slot + i);
    }
    add_integers(input, traits);
  }
}

void Classifier::add_array(const ir::Input& input, const opt::Traits& traits) {
  uint32_t separations = 0;
  for (size_t i = 0; i < module_.separations.size(); ++i)
    separations |= among(module_.separations[i].arrays, input.slot) ? uint32_t{1} << i : 0;
  const auto first_alike = std::ranges::find(module_.inputs, input.type, &ir::Input::type);
  const Element& element = input.type.element;
  const int64_t bytes = size_bytes(element);
  const bool is_ragged = input.type.kind == DataType::Kind::Ragged;
  outline_.arrays.push_back({.slot = input.slot,
                             .slots = ir::slot_count(input.type),
                             .extents = is_ragged ? input.ragged_size_slot() : input.extent_slot(0),
                             .strides = is_ragged ? input.ragged_rows_slot() : input.stride_slot(0),
                             .rank = input.type.rank,
                             .is_ragged = is_ragged,
                             .type_number = first_alike->slot,
                             .element_bytes = bytes,
                             .units = element.record != nullptr    ? static_cast<uint64_t>(bytes)
                                      : is_complex(element.scalar) ? 2U
                                                                   : 1U,
                             .written = traits.writes(input.slot),
                             .updated = traits.updates(input.slot),
                             .contestable = among(traits.contestable, input.slot),
                             .separations = separations});
  outline_.of_arrays |= separations;
  inputs_.push_back(&input);
}

void Classifier::add_integers(const ir::Input& input, const opt::Traits& traits) {
  const bool is_array = input.type.kind == DataType::Kind::Array;
  for (const ir::Expr slot : traits.limits) {
    const bool index_term = among(traits.index_terms, slot);
    const bool is_number = input.type.kind == DataType::Kind::Value && slot->payload == input.slot;
    const bool is_extent = is_array && slot->payload > input.slot && slot->payload < input.stride_slot(0);
    for (int axis = 0; axis < 3 && is_extent; ++axis) {
      if (among(traits.axis_limits[axis], slot)) outline_.guards[axis] = static_cast<uint32_t>(slot->payload);
    }
    const bool limits_loop = among(traits.loop_limits, slot);
    const bool is_loop_extent = is_extent && limits_loop;
    if (!is_number && !is_loop_extent && !(is_extent && index_term)) continue;
    outline_.integers.push_back({integer_slot(slot), index_term, among(traits.divisors, slot), limits_loop,
                                 is_loop_extent, is_number && among(traits.window_sizes, slot)});
    integer_slots_.push_back(slot);
  }
}

void Classifier::classify(const uint64_t* slots, Optimize optimize, DeviceKind device, FormKey& key) const {
  if (optimize == Optimize::Off && module_.separations.empty()) return key.clear();
  uint32_t failed = 0;
  for (size_t i = 0; i < module_.separations.size(); ++i)
    failed |= ir::evaluate(module_.separations[i].condition, slots) != 0 ? 0 : uint32_t{1} << i;
  key.resize(key_bytes(outline_, optimize));
  launch::classify(outline_, slots, failed, optimize, device, key.data());
}

opt::Facts Classifier::decode(const FormKey& key) const {
  opt::Facts facts;
  if (key.empty()) return facts;
  const uint8_t* next = key.data();
  facts.failed_separations = read_part<uint32_t>(next);
  if (key.size() == sizeof facts.failed_separations) return facts;
  facts.launch = read_part<opt::LaunchFacts>(next);
  for (size_t i = 0; i < inputs_.size(); ++i)
    facts.arrays.push_back({read_part<opt::ArrayFacts>(next), inputs_[i], outline_.arrays[i].written});
  for (size_t i = 0; i < integer_slots_.size(); ++i) {
    const IntegerUse& use = outline_.integers[i];
    facts.integers.push_back(
        {read_part<opt::IntegerFacts>(next), integer_slots_[i], use.index_term, use.divisor, use.is_loop_extent});
  }
  for (const auto& array : facts.arrays) {
    if (array.same_as == 0) continue;
    auto& first = facts.arrays[array.same_as - 1];
    first.written |= array.written;
    first.overlaps = std::max(first.overlaps, array.overlaps);
  }
  return facts;
}

FormKey Classifier::encode(const opt::Facts& facts) {
  FormKey key;
  const auto write = [&key](const auto& part) {
    key.resize(key.size() + sizeof part);
    std::memcpy(&key[key.size() - sizeof part], &part, sizeof part);
  };
  write(facts.failed_separations);
  write(facts.launch);
  for (const opt::ArrayFacts& array : facts.arrays) write(array);
  for (const opt::IntegerFacts& integer : facts.integers) write(integer);
  return key;
}

}  // namespace cudapy::launch
