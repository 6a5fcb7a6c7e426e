#pragma once

// Views that name the operands of a statement, as in `Access(stmt).index()`. One of a statement that is not const can
// be assigned through. Each throws InternalError for a statement of another kind.

#include <span>

#include "compiler/ir/stmt.h"

namespace cudapy::ir {

[[noreturn]] void refuse_view();

template <class S>
struct View {
  View(S& viewed, bool suits) : stmt(viewed) {
    if (!suits) refuse_view();
  }
  S& stmt;
};

template <class S>
struct Let : View<S> {
  explicit Let(S& let) : View<S>(let, let.kind == Kind::Let) {}
  auto& name() const { return this->stmt.results[0]; }
  auto& value() const { return this->stmt.operands[0]; }
};

/// A Load, a Store or an Atomic.
template <class S>
struct Access : View<S> {
  explicit Access(S& access) : View<S>(access, is_access(access)) {}
  auto& pointer() const { return this->stmt.operands[0]; }
  auto& index() const { return this->stmt.operands[1]; }
  /// What a Store writes, or an Atomic applies; for CompareSwap, the expected value follows.
  auto values() const { return std::span(this->stmt.operands).subspan(2); }
  auto& value() const { return values()[0]; }

  Expr root() const { return root_of(pointer()); }
  Scalar element() const { return pointer()->type.scalar; }
  /// How many neighbouring elements it touches.
  int64_t lanes() const {
    const Kind kind = this->stmt.kind;
    return kind == Kind::Load ? std::ssize(this->stmt.results) : kind == Kind::Store ? std::ssize(values()) : 1;
  }
  int64_t bytes() const { return lanes() * size_bytes(element()); }
  /// Whether another access spells its address alike.
  bool is_at(const Stmt& other) const { return pointer() == other.operands[0] && index() == other.operands[1]; }
};

/// A For or a Loop.
template <class S>
struct AnyLoop : View<S> {
  explicit AnyLoop(S& loop) : View<S>(loop, is_loop(loop)) {}
  /// The values that one iteration hands to the next, and what they start as.
  auto carried() const { return std::span(this->stmt.params).subspan(this->stmt.kind == Kind::For ? 1 : 0); }
  auto initial() const { return std::span(this->stmt.operands).subspan(this->stmt.kind == Kind::For ? 3 : 0); }
};

template <class S>
struct ForLoop : AnyLoop<S> {
  explicit ForLoop(S& loop) : AnyLoop<S>(loop) {
    if (loop.kind != Kind::For) refuse_view();
  }
  auto& counter() const { return this->stmt.params[0]; }
  auto& start() const { return this->stmt.operands[0]; }
  auto& stop() const { return this->stmt.operands[1]; }
  auto& step() const { return this->stmt.operands[2]; }
  /// Those three.
  auto range() const { return std::span(this->stmt.operands).first(3); }
};

template <class S>
struct Branch : View<S> {
  explicit Branch(S& branch) : View<S>(branch, branch.kind == Kind::If) {}
  auto& condition() const { return this->stmt.operands[0]; }
  auto& then() const { return this->stmt.blocks[0]; }
  auto& otherwise() const { return this->stmt.blocks[1]; }
};

/// A statement with a site, or a Poll.
template <class S>
struct Reporter : View<S> {
  explicit Reporter(S& reporter) : View<S>(reporter, has_site(reporter.kind) || reporter.kind == Kind::Poll) {}
  auto& thread() const { return this->stmt.operands[this->stmt.kind == Kind::Check ? 1 : 0]; }
  /// For the site's message.
  auto values() const { return std::span(this->stmt.operands).subspan(this->stmt.kind == Kind::Check ? 2 : 1); }
};

template <class S>
struct Check : View<S> {
  explicit Check(S& check) : View<S>(check, check.kind == Kind::Check) {}
  auto& condition() const { return this->stmt.operands[0]; }
};

inline std::vector<Expr> copy_of(std::span<const Expr> exprs) { return {exprs.begin(), exprs.end()}; }

}  // namespace cudapy::ir
