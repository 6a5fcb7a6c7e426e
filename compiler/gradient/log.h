#pragma once

// The layout of a thread's log, in words of 32 bits.
//
// The kernel has one *frame*, and so has each iteration of a loop. A value has a fixed place in its frame. If a loop's
// length is known at launch, its frames lie side by side within the frame around it. Otherwise the loop is *open*: each
// iteration takes the next free words, and notes where the one before it lies.
//
// The backward kernel is written first, as if everything were logged. Only what it turns out to read gets a place.

#include <map>
#include <vector>

#include "compiler/gradient/gradient.h"
#include "compiler/gradient/modules.h"
#include "compiler/gradient/normal_form.h"

namespace cudapy::gradient {

/// Where a frame starts, and the loop whose iteration it belongs to: 0 for the kernel's own.
struct Frame {
  ir::Label loop = 0;
  ir::Expr base = nullptr;
};

class Log {
 public:
  Log(const NormalForm& form, const Slots& slots);

  /// What a loop adds to the log, besides the values of the kernel.
  struct Loop {
    ir::Label parent = 0;
    /// Of slots alone. Null if it is open.
    ir::Expr length = nullptr;
    /// In the frame around it: the number of iterations, if it can end early; the last frame, if it is open.
    ir::Expr iterations = nullptr;
    ir::Expr last = nullptr;
    /// In each of its own frames, if it is open.
    ir::Expr previous = nullptr;
    /// Where its frames start in the one around it, and the length of each.
    ir::Expr start = nullptr;
    ir::Expr words = nullptr;
  };
  const Loop& loop(ir::Label label) const { return loops_.at(label); }
  /// Of a loop that is not open. The first iteration is 0.
  Frame frame_of(ir::Label label, const Frame& around, ir::Expr iteration) const;

  /// Appends the loads that give what `value` was.
  ir::Expr read(ir::Block& out, Span span, const Frame& frame, ir::Expr value);
  /// Drops the dead code of the backward kernel, gives places to what that still reads, and fills them in.
  void settle(ir::Block& backward);

  // These are for after that.
  bool is_empty() const { return is_empty_; }
  bool grows() const { return grows_; }
  /// Of the kernel's own frame.
  ir::Expr fixed_words() const { return loop(0).words; }
  /// Room for that frame, and for any other.
  ir::Expr least_words() const { return least_words_; }
  bool holds(ir::Expr value) const;
  /// Appends the stores of `given`, if the log holds `value`.
  void write(ir::Block& out, Span span, const Frame& frame, ir::Expr value, ir::Expr given) const;

 private:
  void find_loops(const ir::Block& block, ir::Label parent, ir::Substitution& expanded);
  ir::Expr lay_out(ir::Label label, ir::Substitution& settled);
  ir::Expr pointer() const;
  ir::Expr index(ir::Expr word) const;

  struct Entry {
    ir::Label loop = 0;
    /// Until `settle`, this and a loop's `start` and `words` are values that nothing defines.
    ir::Expr place = nullptr;
  };

  const NormalForm& form_;
  ir::Pool& pool_;
  const ir::Input& input_;
  std::map<ir::Label, Loop> loops_;
  std::map<ir::Expr, Entry, ById> entries_;
  ir::Expr least_words_ = nullptr;
  bool is_empty_ = true;
  bool grows_ = false;
};

}  // namespace cudapy::gradient
