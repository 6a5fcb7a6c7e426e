#pragma once

#include "compiler/schedule/apply/draft.h"

namespace cudapy::opt {

bool is_legal(const Patches& patches, const MainPath& path);

/// Writes the kernel in terms of real threads. Each runs the path for all of its patch, edges too, and loads each
/// element once. Afterwards a thread that was not on the path runs the kernel as written.
Mapping write_patches(Draft& draft, const MainPath& path, const Patches& patches);

}  // namespace cudapy::opt
