// Finds and runs another program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/cpu/temporary_folder.h"

namespace cudapy::runtime {

using Command = std::vector<std::string>;

// As a shell would find it; empty if there is none.
std::string find_program(const std::string& name);

enum class Ending : std::uint8_t {
  kNotStarted,  // errno says why.
  kFailed,
  kSucceeded,  // Or not known: a program that ignores SIGCHLD gets no exit status.
};

// Runs it to its end, with its output in `log_path`. May throw `Interrupted`. On an interrupt, or if this process ends
// in any way meanwhile, the program and those that it started are killed and `folder` is removed.
Ending run_program(Command command, const TemporaryFolder& folder, const std::string& log_path);

}  // namespace cudapy::runtime
