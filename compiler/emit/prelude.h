#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cudapy::emit {

/// A header of prelude/. Each comes after those that it includes.
enum class Part : uint8_t {
  Base,
  Records,
  Integers,
  Floats,
  Division,
  Half,
  Memory,
  Thread,
  Fault,
  Recursion,
  Waiting,
  Poll,
  Print,
  Atomics,
  Cooperation,
  Matrix,
  Launch,
};

/// The headers that some emitted code needs. Every one of them costs compile time.
class Prelude {
 public:
  void need(Part part) { needed_ |= 1U << static_cast<unsigned>(part); }
  /// Their text and that of the headers that they include, once each.
  std::string text() const;
  /// Only the declarations of those that `code` needs, on a GPU.
  std::string text_for(std::string_view code) const;

 private:
  uint32_t needed_ = 1U << static_cast<unsigned>(Part::Base);
};

}  // namespace cudapy::emit
