#pragma once

// Launches that look for mistakes: all of them under `cp.debugging`, and on the CPU device those with shared memory.
// Everything needs the GIL.

#include <map>
#include <memory>

#include "bindings/kernel/frame.h"
#include "compiler/instrument/instrument.h"

namespace cudapy::bindings {

class Specialisation;

struct Debugging {
  /// Every launch waits.
  bool is_on = false;
  bool races = false;
  bool nans = false;
};
extern Debugging debugging;

/// The instrumented copies of one specialisation.
class InstrumentedCopies {
 public:
  /// The copy that a launch is to run, and the memory that it needs until it is queued.
  struct Chosen {
    Specialisation* specialisation = nullptr;
    launch::Optimize optimize{};
    std::shared_ptr<runtime::Allocation> shadows;
  };

  InstrumentedCopies();
  ~InstrumentedCopies();

  /// For a frame whose slots are filled in, to which it adds the copy's. Gives `original` if there is nothing to find.
  Chosen choose(Specialisation& original, Frame& frame, launch::Optimize optimize, runtime::Stream& stream);

 private:
  struct Copy;

  const Copy& copy_for(Specialisation& original, const instrument::Request& request);

  std::map<instrument::Request, std::unique_ptr<Copy>> copies_;
  /// Whether the CPU device checks its shared memory unasked.
  std::optional<bool> has_standing_check_;
};

}  // namespace cudapy::bindings
