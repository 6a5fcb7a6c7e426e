#pragma once

#include "compiler/instrument/instrument.h"

namespace cudapy::instrument {

/// Tells the detector in device/detector.h of each access that could race, and of each barrier, fence and atomic that
/// could order two. Leaves a kernel as it is if none could.
Shadows find_races(ir::Module& module, const Request& request);

}  // namespace cudapy::instrument
