#include "compiler/instrument/instrument.h"

#include "compiler/instrument/find_nans.h"
#include "compiler/instrument/find_races.h"
#include "compiler/ir/verify.h"

namespace cudapy::instrument {

Shadows instrument(ir::Module& prepared, const Request& request) {
  Shadows shadows{.slot_count = request.free_slot};
  // Races come first: they ask which atomics have results that are used, and the search for NaN uses more.
  if (request.races != Races::None) shadows = find_races(prepared, request);
  if (request.nans) find_nans(prepared);
  ir::verify(prepared);
  return shadows;
}

}  // namespace cudapy::instrument
