#pragma once

// The way that most threads take through a kernel's long loops, as expressions alone. Nothing in it can fault, so any
// real thread may compute any part of it, in any order, for any of the user's threads.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compiler/analysis/lengths.h"
#include "compiler/ir/module.h"
#include "compiler/ir/node_map.h"

namespace cudapy::opt {

/// An element of an argument. The offset is in range only for a thread that takes the path and comes to that access.
struct Cell {
  const Facts::Array* array = nullptr;
  ir::Expr pointer = nullptr;
  ir::Expr offset = nullptr;
};

struct Write {
  Span span;
  Cell cell;
  ir::Expr when = nullptr;
  ir::Expr value = nullptr;
};

/// One loop, with what lies between it and the one before. No iteration touches an element that another writes.
struct Phase {
  Span span;
  /// The reads that are the same in every iteration. No earlier write is to their arrays.
  std::vector<ir::Expr> reads;
  /// Of what the earlier loops gave: whether the thread is still on the path. No write comes before it.
  ir::Expr stays = nullptr;
  std::vector<Write> writes_before;

  /// Goes from 0 to `iterations`, which may be negative.
  ir::Expr counter = nullptr;
  ir::Expr iterations = nullptr;
  /// Of a nest of loops: the parts of `counter` that count the innermost and all the others, and the innermost's
  /// length. For one loop they are `counter`, null and `iterations`.
  ir::Expr inner = nullptr;
  ir::Expr outer = nullptr;
  ir::Expr inner_count = nullptr;
  /// Of a nest: `inner_count` for a thread on the path, as the user wrote it.
  ir::Expr inner_length = nullptr;
  /// The user's counter starts at this much more than a multiple of 4.
  int64_t misalignment = 0;
  /// The user's limits, for one loop with a step of 1; otherwise null.
  ir::Expr start = nullptr;
  ir::Expr stop = nullptr;
  /// After `square_off`: the axis that moves them. An iteration outside them changes nothing. Otherwise -1.
  int slants_with = -1;
  std::vector<ir::Expr> carried;
  std::vector<ir::Expr> initial;
  std::vector<ir::Expr> next;
  std::vector<ir::Expr> results;
  std::vector<Write> writes;
};

/// A thread index, or the quotient or the remainder of one.
struct ThreadAxis {
  /// The expressions that mean it.
  std::vector<ir::Expr> spellings;
  /// Of slots alone.
  ir::Expr count = nullptr;
  /// A likely bound on that, where it is small; otherwise 0.
  int64_t most = 0;
  /// If it is taken apart: its quotient and its remainder, among the path's axes.
  int high = -1;
  int low = -1;

  bool is_split() const { return high >= 0; }
};

/// What an expression depends on. The low bits are for the axes that are not split.
enum Source : uint32_t {
  kAnyAxis = 0xFFFF,
  kCounter = 1 << 16,
  kCarried = 1 << 17,
  kResult = 1 << 18,
  kRead = 1 << 19,
  kWrittenArray = 1 << 20,
};

struct MainPath {
  /// Whether a thread takes it: all of these hold, and each phase's `stays`, and `stays_to_end`. Any other thread has
  /// written nothing on it, and can run the kernel as written.
  std::vector<ir::Expr> conditions;
  std::vector<Phase> phases;
  /// After `with_preface`: loops that come before `phases`. Their results count as depending on axes alone.
  std::vector<Phase> preface;
  /// Those results, and what the last loop would work out from them again and again: each name, with its value.
  std::vector<std::pair<ir::Expr, ir::Expr>> prefaced;
  ir::Expr stays_to_end = nullptr;
  /// What follows the last loop, checks included.
  ir::Block rest;
  /// The values that stand for loads.
  ir::NodeMap<Cell> reads;
  bool reads_written_arrays = false;
  /// The first are those of the launch.
  std::vector<ThreadAxis> axes;
  /// Of a `SweptNest`'s table: the axis that counts the outer loop. It follows those of the launch. Otherwise -1.
  int swept_axis = -1;

  uint32_t sources_of(ir::Expr e) const;
  /// The cells that `exprs` read, by way of other reads too.
  std::vector<Cell> cells_in(std::span<const ir::Expr> exprs) const;
  /// The numbers of the axes in `mask` that are not split, the fastest first.
  std::vector<int> axes_in(uint32_t mask) const;

  ir::NodeMap<uint32_t> leaf_sources;
  mutable ir::NodeMap<uint32_t> known_sources;
};

struct Refusal {
  static constexpr const char* kUncounted = "its number of iterations is not known when it starts";

  Span span;
  std::string reason;
  bool is_for_inner_loop = false;
};

/// `body` is a kernel whose checks are hoisted. A thread takes the arm of each branch that has a loop.
std::variant<MainPath, Refusal> find_main_path(ir::Pool& pool, const Facts& facts,
                                               const std::array<ir::Expr, 3>& threads, const ir::Block& body);

/// A loop that takes the results of a loop inside it, as a search for the nearest centre takes distances.
struct SweptNest {
  /// The inner loop alone, as if each iteration of the outer were a thread. Its conditions are the same for all those.
  MainPath table;
  /// The kernel's path. No axis is split, and it uses the results of the table's loop as they stand.
  MainPath outer;
};

/// Gives nothing unless every inner loop is equally long, and needs nothing from an earlier iteration of the outer.
std::optional<SweptNest> find_swept_nest(ir::Pool& pool, const Facts& facts, const std::array<ir::Expr, 3>& threads,
                                         const ir::Block& body);

/// Whether a number of threads is at most that of the launch along its axis.
inline bool is_within_launch(ir::Expr count) {
  return count->op == ir::Op::Slot || (count->op == ir::Op::Min && (*count)[0]->op == ir::Op::Slot);
}

/// The operands of nested `And`s.
void append_conjuncts(ir::Expr condition, std::vector<ir::Expr>& to);

}  // namespace cudapy::opt
