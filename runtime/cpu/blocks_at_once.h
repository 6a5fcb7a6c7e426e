// A launch whose blocks wait for one another.
#pragma once

#include <cstddef>

#include "runtime/cpu/entry.h"

namespace cudapy::runtime {

// Gives each block a thread of the host, and waits for them. If one cannot start, it throws and none runs.
void run_blocks_at_once(cpy::cpu::Entry entry, const cpy::cpu::Launch& launch, std::size_t stack_bytes);

}  // namespace cudapy::runtime
