#pragma once

// Which values and memories of a kernel in normal form take part in its derivative.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "compiler/gradient/gradient.h"
#include "compiler/gradient/normal_form.h"
#include "compiler/ir/node_map.h"

namespace cudapy::gradient {

/// What the roots of a kernel's pointers point to.
class Memories {
 public:
  Memories(const ir::Module& module, const Request& request);

  const Request& request() const { return request_; }
  /// The place in the request of the array that `root` points to, if it does.
  std::optional<uint32_t> array_at(ir::Expr root) const;
  /// One expression for all the roots that may overlap.
  ir::Expr memory_of(ir::Expr root) const;
  ir::Expr memory_of(const ArrayUse& array) const;
  /// Whether a Load gives the same when it is repeated in the backward pass.
  bool can_repeat(const ir::Stmt& load) const;

 private:
  const ir::Module& module_;
  const Request& request_;
  ir::ExprSet written_;
};

/// Where a loop keeps one of its values, as a running maximum does, has it note which iteration gave that. The result
/// is then computed again from that iteration alone, and so its derivative needs no log and no loop.
void find_extremes(NormalForm& form, const Memories& memories);

struct OrderedUpdate {
  Span span;
  ir::Expr memory = nullptr;
};

class Activity {
 public:
  /// Refuses the kernel if a differentiated value meets something that has no derivative.
  Activity(const NormalForm& form, const Memories& memories);

  /// Whether it depends on a differentiated array, and reaches an array.
  bool has_adjoint(ir::Expr value) const { return varied_.contains(value) && useful_.contains(value); }
  /// Whether the memory of an access, or of an array, may hold such values at some time.
  bool is_active(const ir::Stmt& access) const;
  bool is_active(const ArrayUse& array) const { return varied_.contains(memories_.memory_of(array)); }
  const std::vector<OrderedUpdate>& ordered_updates() const { return ordered_updates_; }
  /// Of the active memory of an access: whether the kernel neither adds to it nor uses what it loads from it.
  bool is_only_stored(const ir::Stmt& access) const;

 private:
  void connect(const ir::Block& block);
  void connect(std::span<const ir::Expr> from, std::span<const ir::Expr> to);
  bool any_varied(std::span<const ir::Expr> exprs) const;
  void examine(const ir::Block& block, bool in_loop);
  void examine_access(const ir::Stmt& stmt, bool in_loop);
  void examine_bit_casts() const;
  void examine_helpers() const;
  void examine_barriers() const;

  const ir::Module& module_;
  const Memories& memories_;
  ir::NodeMap<std::vector<ir::Expr>> onward_;
  ir::NodeMap<std::vector<ir::Expr>> backward_;
  ir::ExprSet varied_;
  ir::ExprSet useful_;
  std::vector<OrderedUpdate> ordered_updates_;

  /// How the kernel uses an active array's memory. Threads can hand it values only if it is written and used again.
  struct Traffic {
    Span span;
    int stores = 0;
    bool adds = false;
    bool loads = false;
  };
  std::map<uint32_t, Traffic> traffic_;
};

}  // namespace cudapy::gradient
