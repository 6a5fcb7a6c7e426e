// What the runtime throws.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace cudapy::runtime {

enum class ErrorKind {
  kEnvironment,  // The driver, a compiler or the installation failed. The message names the fix.
  kOutOfMemory,
  kBadRequest,  // The caller asked for what cannot be: an unknown device name, a block that is too large.
  kRejected,    // The back end refused the text. The message holds its log.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// Ends a wait for which `Hooks::interrupted` returned true.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "the wait was interrupted"; }
};

}  // namespace cudapy::runtime
