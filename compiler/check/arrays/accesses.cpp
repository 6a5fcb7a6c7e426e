#include <algorithm>
#include <set>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Kind;

class AccessFinder {
 public:
  explicit AccessFinder(Checker& c) : c_(c) {}

  // A recursion sees what was found of it the time before, so this repeats until nothing is new.
  Accesses run(const ir::Block& block) {
    for (;;) {
      const std::map<uint32_t, Accesses> before = functions_;
      visited_.clear();
      Accesses found = in(block);
      if (functions_ == before) return found;
    }
  }

 private:
  Accesses in(const ir::Block& block) {
    Accesses found;
    ir::walk(block, [&](const ir::Stmt& stmt) {
      c_.step();
      if (stmt.kind == Kind::Let && ir::Let(stmt).name()->type.is_pointer())
        renamed_[ir::Let(stmt).name()] = ir::Let(stmt).value();
      if (ir::is_access(stmt)) found[origin_of(ir::Access(stmt).pointer())] |= ir::effects_of(stmt).writes;
      if (stmt.kind == Kind::Print) found[c_.b.thread()] = true;
      if (effects_of(stmt).is_barrier) found[nullptr] = true;
      if (stmt.kind == Kind::Call) add_call(stmt, found);
    });
    for (const ir::Stmt& stmt : block.statements) {
      if (stmt.kind == Kind::Allocate) found.erase(stmt.results[0]);
    }
    return found;
  }

  Expr origin_of(Expr pointer) const {
    const auto found = renamed_.find(ir::root_of(pointer));
    return found != renamed_.end() ? origin_of(found->second) : ir::root_of(pointer);
  }

  void add_call(const ir::Stmt& call, Accesses& found) {
    if (visited_.insert(call.callee).second) functions_[call.callee] = in(body_of(c_, call.callee));
    const std::vector<Expr>& params = c_.b.module.functions[call.callee].params;
    for (const auto& [pointer, writes] : functions_[call.callee]) {
      const auto param = std::find(params.begin(), params.end(), pointer);
      found[param != params.end() ? origin_of(call.operands[param - params.begin()]) : pointer] |= writes;
    }
  }

  Checker& c_;
  std::map<uint32_t, Accesses> functions_;
  std::set<uint32_t> visited_;
  std::map<Expr, Expr> renamed_;
};

// One view from the first of the rows to the last.
Array span_of(Builder& b, const Ragged& rows) {
  ir::Pool& pool = b.pool;
  const Expr zero = b.integer(0);
  const Expr last = pool.add(rows.first, pool.mul(pool.sub(rows.count, b.integer(1)), rows.step));
  const Expr has_rows = pool.less(zero, rows.count);
  Expr begin = pool.select(has_rows, pool.make(ir::Op::Min, {rows.first, last}), zero);
  Expr end = pool.select(has_rows, pool.add(pool.make(ir::Op::Max, {rows.first, last}), b.integer(1)), zero);
  for (const Expr offsets : rows.offsets) {
    begin = b.load(offsets, begin);
    end = b.load(offsets, end);
  }
  Array array = contiguous_view(b, rows.element, rows.data, {pool.sub(end, begin)});
  array.offset = pool.mul(begin, array.axes[0].stride);
  return array;
}

class Interference {
 public:
  Interference(Checker& c, std::vector<Value> reachable) : c_(c), reachable_(std::move(reachable)) {
    for (const auto& [question, captured] : c.answers) reachable_.push_back(captured);
  }

  Expr may_meet(Expr x, Expr y) {
    Builder& b = c_.b;
    if (x == y || x == b.thread() || y == b.thread()) return b.pool.boolean(x == y);
    if (x == nullptr || y == nullptr) return b.pool.boolean(true);
    const std::optional<std::vector<Array>> first = views_of(x);
    const std::optional<std::vector<Array>> second = views_of(y);
    if (!first || !second) return b.pool.boolean(true);
    Expr meet = b.pool.boolean(false);
    for (const Array& p : *first) {
      for (const Array& q : *second) meet = b.shallow(b.pool.either(meet, may_overlap(c_, p, q)));
    }
    return meet;
  }

 private:
  // The memory that can be reached through a pointer. Nothing if it may be any other in disguise.
  std::optional<std::vector<Array>> views_of(Expr pointer) {
    Builder& b = c_.b;
    std::vector<Array> views;
    bool is_known = false;
    bool is_scattered = false;
    const auto add = [&](const Value& part) {
      b.spend(Work::Data, 1);
      if (const auto* array = part.get_if<Array>(); array != nullptr && ir::root_of(array->pointer) == pointer)
        views.push_back(*array);
      if (const auto* rows = part.get_if<Ragged>()) {
        const bool is_data = ir::root_of(rows->data) == pointer;
        if (is_data && rows->storage.is_ordinary()) views.push_back(span_of(b, *rows));
        is_scattered = is_scattered || (is_data && !rows->storage.is_ordinary());
        // Nothing writes to the offsets.
        is_known = is_known || std::find(rows->offsets.begin(), rows->offsets.end(), pointer) != rows->offsets.end();
      }
      return false;
    };
    for (const Value& value : reachable_) any_part(value, add);
    if (is_scattered) return std::nullopt;
    if (is_known || !views.empty() || b.is_local(pointer)) return views;
    if (pointer->op != ir::Op::Address) return std::nullopt;
    const ir::Global& global = b.module.globals[pointer->payload];
    if (global.space == ir::Global::Space::Constant) return views;
    const int64_t count = global.count > 0 ? global.count : kMostSharedBytes / size_bytes(global.element);
    return std::vector{contiguous_view(b, {global.element}, pointer, {b.integer(count)})};
  }

  /// More than any launch can give a block.
  static constexpr int64_t kMostSharedBytes = 1 << 20;

  Checker& c_;
  std::vector<Value> reachable_;
};

}  // namespace

Accesses accesses_in(Checker& c, const ir::Block& block) { return AccessFinder(c).run(block); }

Expr may_interfere(Checker& c, const Accesses& first, const Accesses& second, std::vector<Value> reachable) {
  Interference memory(c, std::move(reachable));
  // In the order of creation, since the order of addresses would make the generated code differ from run to run.
  const auto in_order = [](const Accesses& accesses) {
    std::vector<std::pair<Expr, bool>> all(accesses.begin(), accesses.end());
    const auto rank = [](Expr e) { return e != nullptr ? int64_t{e->id} : -1; };
    std::sort(all.begin(), all.end(), [&](const auto& x, const auto& y) { return rank(x.first) < rank(y.first); });
    return all;
  };
  Expr found = c.b.pool.boolean(false);
  for (const auto& [x, writes_x] : in_order(first)) {
    for (const auto& [y, writes_y] : in_order(second)) {
      if (writes_x || writes_y) found = c.b.shallow(c.b.pool.either(found, memory.may_meet(x, y)));
    }
  }
  return found;
}

}  // namespace cudapy::check
