#pragma once

// How C sees a kernel: the names and parameters of its host functions, and its structs.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/emit/names.h"
#include "compiler/standalone/standalone.h"

namespace cudapy::standalone {

/// The records among some kernels' parameters that C can declare under their own names. Any other is a `void*`.
class Structs {
 public:
  explicit Structs(std::span<const Kernel> kernels);

  /// Of a number or a record.
  std::string type_of(const Element& element) const;
  std::string declarations() const;
  std::string definitions() const;

 private:
  bool add(const Record& record);

  /// Each after those that it holds.
  std::vector<const Record*> records_;
};

struct Interface {
  /// `names` gives out the names of the parameters.
  Interface(const Kernel& kernel, const Structs& structs, emit::Names& names);

  /// `verb` is "launch", "enqueue" or "finish".
  std::string function(std::string_view verb) const;
  /// With the return type, after `before`.
  std::string head(std::string_view verb, std::string_view before = "") const;

  std::string name;
  /// Those of `launch_`.
  std::vector<std::string> declarations;
  std::vector<std::string> arguments;
  /// The parameter that gives a slot, or the first slot of a number or a record.
  std::map<uint32_t, std::string> by_slot;
};

/// Keeps letters beyond ASCII, which C and C++ allow.
std::string c_name(std::string_view name);

}  // namespace cudapy::standalone
