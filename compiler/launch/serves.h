#pragma once

// A standalone file cannot make a form for each launch, so it takes one that relies on less than the launch offers. It
// holds a copy of this text: see classify.h.

#include <cstdint>

#include "compiler/launch/classify.h"

namespace cudapy::launch {

/// Whether the form that was made for the key `assumed` is right for a launch whose key is `found`. A fact that this
/// does not know how to weaken must be equal.
bool serves(const Outline& outline, const uint8_t* assumed, const uint8_t* found);

}  // namespace cudapy::launch
