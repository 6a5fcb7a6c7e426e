#pragma once

// For tracing a wrong result, or lost time, to one pass.

#include <bitset>
#include <cstdint>
#include <string_view>

namespace cudapy::opt {

/// The passes that a form can do without.
enum class Pass : uint8_t {
  ShareLoads,
  OverwriteStores,
  ConvertBranches,
  RecogniseIndices,
  CountLoops,
  SkipZeroing,
  HoistChecks,
  FlattenGridStrides,
  UnflattenIndex,
  CombineAtomics,
  PredictInterior,
  UnrollLoops,
  RemoveUnreadArrays,
  CarryCells,
  PredicateBranches,
  Jam,
  MergeAccesses,
  BatchLoads,
  RaiseDivisions,
  SplitAddresses,
  NarrowIntegers,
  RestrictPointers,
};

class Switches {
 public:
  static constexpr size_t kCount = static_cast<size_t>(Pass::RestrictPointers) + 1;

  /// Switches off the passes in a list such as "jam,share_loads". Throws std::invalid_argument for an unknown name.
  static Switches without(std::string_view names);

  bool is_on(Pass pass) const { return !off_[static_cast<size_t>(pass)]; }

 private:
  std::bitset<kCount> off_;
};

}  // namespace cudapy::opt
