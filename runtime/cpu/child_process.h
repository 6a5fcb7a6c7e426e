// Finds and runs another program.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace cudapy::runtime {

using Command = std::vector<std::string>;

// As a shell would find it; empty if there is none.
std::string find_program(const std::string& name);
// In a process group of its own, so that an interrupt can end the programs that it starts too. If it gives nothing,
// errno says why.
std::optional<pid_t> spawn(Command command, const std::string& log_path);
// False if it is known to have failed: a program that ignores SIGCHLD gets no exit status. May throw `Interrupted`.
bool wait_for_child(pid_t child);

}  // namespace cudapy::runtime
