#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/pool.h"
#include "compiler/ir/slots.h"
#include "compiler/ir/stmt.h"
#include "compiler/support/diagnostic.h"

namespace cudapy::ir {

struct Function {
  /// The user's name for it: any text, and not unique.
  std::string name;
  Span span;
  std::vector<Expr> params;
  std::vector<Type> results;
  /// Yields nothing: results leave by Return.
  Block body;
  /// It has no body: `name` is C++ for a function in `Module::native_code`.
  bool is_native = false;
};

/// An array that no argument supplies.
struct Global {
  enum class Space : uint8_t {
    Shared,
    SharedAtLaunch,  ///< All of these start at one address, aligned to 16 bytes.
    Constant,
  };

  std::string name;
  Space space = Space::Shared;
  Scalar element = Scalar::UInt8;
  int64_t count = 0;
  /// The contents of a Constant.
  std::string bytes;
  /// Of a shared array, as the user made it: where, its extents unless it is sized at launch, and an element's size.
  Span span;
  std::vector<int64_t> shape;
  int64_t item_bytes = 0;
};

/// Literal text, then maybe one value, formatted as Python's f"{value!conversion:spec}".
struct MessagePart {
  std::string text;
  /// The value takes the next word of the record, or two if it is complex.
  std::optional<Scalar> value;
  char conversion = 0;
  std::string spec;
};

/// A place that can fault or print, and what it says.
struct Site {
  Span span;
  std::string function;
  /// The builtin exception, such as "IndexError"; empty for a print, whose message includes its line end.
  std::string exception;
  /// The host's handle of the class that a `raise` names, if that is the user's own subclass of `exception`.
  std::optional<uint32_t> host_class;
  std::vector<MessagePart> message;
};

struct CallSite {
  Span span;
  std::string caller;
};

/// A call site takes this many bits of `FaultRecord::calls`. Its number is its place in `call_sites` plus one; those
/// that do not fit are recorded as 0, unknown.
constexpr int kCallSiteBits = 12;

/// What a launch must satisfy so that no two threads meet at some updates.
struct Separation {
  /// The first slots of inputs that may overlap neither themselves nor another that is updated.
  std::vector<uint32_t> arrays;
  /// Of slots alone.
  Expr condition = nullptr;
};

/// One kernel, for one set of argument types, with its helpers. Copies share their pool.
///
/// As the checker leaves it, any function may use any Slot and any Special. After pipeline/pipeline.h has lowered it,
/// only the kernel uses Slots, and the only Specials are the Real ones.
struct Module {
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
  /// The kernel, which has no params and no results, then its helpers.
  std::vector<Function> functions;
  std::vector<Input> inputs;
  std::vector<Global> globals;
  std::vector<Site> sites;
  std::vector<CallSite> call_sites;
  std::vector<Diagnostic> warnings;
  /// Whatever keeps the files of the spans alive.
  std::vector<std::shared_ptr<const void>> sources;
  /// Defines the native functions, for both devices.
  std::string_view native_code;
  bool fastmath = false;
  /// Float sums and products may be regrouped.
  bool reorder = false;
  /// Any multiply and add may be fused, and not only a loop's accumulation.
  bool fuses_any = false;
  /// Whether indices are checked. If not, what keeps a load in range is unknown.
  bool checked = true;

  // Set by lowering.
  std::vector<Separation> separations;
  /// Pointer slots whose memory is written through no other pointer and, if written, read through no other.
  std::vector<uint32_t> restricted_slots;
  /// The most threads in a real block, or 0 if that is not known.
  int max_block_threads = 0;
  /// If not 0, a processor need hold only this many blocks at once, so the back end may use the registers that leaves.
  int resident_blocks = 0;
  /// Both sides of a select are computed ahead of it. The back end would otherwise branch, and move into each branch
  /// the loads that only it uses, so that they no longer wait for memory together.
  bool computes_both_sides = false;

  Function& kernel() { return functions.front(); }
  const Function& kernel() const { return functions.front(); }
};

/// The file of the spans of the builtins that are written in the kernel language, in check/builtins/library.py.
constexpr std::string_view kLibraryFile = "<cudapy>";

/// Whether it is one of those that give no result. They are long and seldom run, so inlining them only costs time.
inline bool is_slow_path(const Function& function) {
  return function.results.empty() && function.span.file != nullptr && function.span.file->name() == kLibraryFile;
}

/// The stack on which `module` can be copied, optimised, printed and emitted: see common/stack.h. Does not recurse.
size_t stack_bytes_for(const Module& module);

}  // namespace cudapy::ir
