#include <algorithm>
#include <map>
#include <set>

#include "compiler/check/numpy/small_arrays.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Kind;

class RegisterKeeper {
 public:
  explicit RegisterKeeper(Builder& b) : b_(b), loaded_(b.pool) {}

  void run(ir::Block& body) {
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind == Kind::Allocate && b_.small_arrays.contains(stmt.results[0]))
        arrays_[stmt.results[0]->id] = {stmt.results[0], stmt.count};
    }
    if (arrays_.empty()) return;
    survey(body);
    time_ = 0;
    rewrite(body, {});
  }

 private:
  struct Kept {
    Expr pointer = nullptr;
    int64_t count = 0;
    /// When it is first and last accessed, counting statements in the order of the text.
    size_t first = SIZE_MAX;
    size_t last = 0;
  };
  /// An element: the number of its array's Value, and its index.
  using Cell = std::pair<uint32_t, int64_t>;
  using Cells = std::vector<Cell>;

  std::optional<Cell> cell_of(const ir::Stmt& stmt) const {
    if (stmt.kind != Kind::Load && stmt.kind != Kind::Store) return std::nullopt;
    const auto array = arrays_.find(ir::Access(stmt).pointer()->id);
    const int64_t index = ir::as_integer(ir::Access(stmt).index()).value_or(-1);
    if (array == arrays_.end() || index < 0 || index >= array->second.count) return std::nullopt;
    return Cell{array->first, index};
  }

  // Drops the arrays that are used in any other way.
  void survey(const ir::Block& block) {
    const auto drop_within = [&](Expr e) { ir::visit_once(e, seen_, [&](Expr node) { arrays_.erase(node->id); }); };
    for (const ir::Stmt& stmt : block.statements) {
      ++time_;
      const std::optional<Cell> cell = cell_of(stmt);
      if (cell) {
        Kept& array = arrays_.at(cell->first);
        array.first = std::min(array.first, time_);
        array.last = time_;
      }
      for (size_t i = cell ? 1 : 0; i < stmt.operands.size(); ++i) drop_within(stmt.operands[i]);
      for (const ir::Block& inner : stmt.blocks) survey(inner);
    }
    for (const Expr yielded : block.yields) drop_within(yielded);
  }

  ir::Type type_in(Cell cell) const { return {arrays_.at(cell.first).pointer->type.scalar}; }
  const SmallArray& about(Cell cell) const { return b_.small_arrays.at(arrays_.at(cell.first).pointer); }

  // On a path where its array has not been made, any value will do.
  Expr value_in(Cell cell) {
    const Expr value = values_[cell];
    return value != nullptr ? value : b_.pool.zero(type_in(cell));
  }

  void append_values(const Cells& cells, std::vector<Expr>& to) {
    for (const Cell& cell : cells) to.push_back(value_in(cell));
  }

  void define_values(const Cells& cells, std::vector<Expr>& definitions) {
    for (const Cell& cell : cells)
      values_[cell] = definitions.emplace_back(b_.pool.value(type_in(cell), about(cell).name));
  }

  void keep_stored(Cell cell, const ir::Stmt& store, ir::Block& out) {
    const auto named = [&](Expr e) {
      if (e->depth == 0) return e;
      const Expr name = b_.pool.value(e->type, about(cell).name);
      out.statements.push_back(ir::let(store.span, name, e));
      return name;
    };
    const Expr value = ir::Access(store).value();
    // The product in `total += a * b` stays in sight of the sum, so that a loop fuses the two as it does for numbers.
    if (value->op == ir::Op::Mul && value->type.is_float() && !about(cell).is_held) {
      const Expr first = named((*value)[0]);
      values_[cell] = b_.pool.mul(first, named((*value)[1]));
    } else {
      values_[cell] = named(value);
    }
  }

  // An array that is made inside a loop never lasts into the next iteration, which has a copy.
  void rewrite_nested(ir::Stmt& stmt) {
    const size_t start = time_;
    size_t end = start;
    std::map<Cell, Expr> before;
    for (const ir::Block& inner : stmt.blocks) {
      ir::walk(inner, [&](const ir::Stmt& each) {
        ++end;
        if (const std::optional<Cell> cell = each.kind == Kind::Store ? cell_of(each) : std::nullopt)
          before[*cell] = values_[*cell];
      });
    }
    Cells passed;
    for (const auto& [cell, value] : before) {
      const Kept& array = arrays_.at(cell.first);
      if (array.first < start || (array.last > end && !ir::is_loop(stmt))) passed.push_back(cell);
    }
    if (stmt.kind != Kind::If) passed_to_[stmt.label] = passed;
    if (ir::is_loop(stmt)) {
      append_values(passed, stmt.operands);
      define_values(passed, stmt.params);
    }
    for (ir::Block& inner : stmt.blocks) {
      rewrite(inner, passed);
      for (const auto& [cell, value] : before) values_[cell] = value;
    }
    if (stmt.kind != Kind::Loop) define_values(passed, stmt.results);
  }

  void rewrite(ir::Block& block, const Cells& yielded) {
    ir::Block out;
    for (ir::Stmt& stmt : block.statements) {
      ++time_;
      if (stmt.kind == Kind::Allocate && arrays_.contains(stmt.results[0]->id)) continue;
      const std::optional<Cell> cell = cell_of(stmt);
      stmt.operands = loaded_(std::move(stmt.operands));
      if (cell && stmt.kind == Kind::Load) {
        loaded_.bind(stmt.results[0], value_in(*cell));
      } else if (cell) {
        keep_stored(*cell, stmt, out);
      } else {
        if (ir::jumps_to_label(stmt)) append_values(passed_to_.at(stmt.label), stmt.operands);
        if (!stmt.blocks.empty()) rewrite_nested(stmt);
        out.statements.push_back(std::move(stmt));
      }
    }
    block.statements = std::move(out.statements);
    block.yields = loaded_(std::move(block.yields));
    if (!yielded.empty() && ir::completes(block)) append_values(yielded, block.yields);
  }

  Builder& b_;
  std::map<uint32_t, Kept> arrays_;
  ir::ExprSet seen_;
  size_t time_ = 0;
  std::map<Cell, Expr> values_;
  std::map<ir::Label, Cells> passed_to_;
  ir::Substitution loaded_;
};

}  // namespace

void keep_in_registers(Builder& b) {
  if (b.small_arrays.empty()) return;
  for (ir::Function& function : b.module.functions) RegisterKeeper(b).run(function.body);
}

}  // namespace cudapy::check
