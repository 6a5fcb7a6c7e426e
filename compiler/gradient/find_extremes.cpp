#include "compiler/gradient/activity.h"

#include <utility>

#include "compiler/gradient/modules.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

/// Reads how one carried value of a loop becomes the next.
class Choice {
 public:
  Choice(Pool& pool, const Block& body, Expr kept) : pool_(pool), kept_(kept) {
    builds_on_kept_.add(kept);
    for (const Stmt& stmt : body.statements) {
      if (stmt.kind != Kind::Let) continue;
      definitions_[Let(stmt).name()] = Let(stmt).value();
      if (builds_on_kept_(Let(stmt).value())) builds_on_kept_.add(Let(stmt).name());
    }
  }

  /// The condition on which `e` is `rival` rather than the carried value. Null if it can be anything else.
  Expr takes_rival(Expr e) {
    if (e == kept_) return pool_.boolean(false);
    if (!builds_on_kept_(e)) {
      if (rival != nullptr && rival != e) return nullptr;
      rival = e;
      return pool_.boolean(true);
    }
    const Expr choice = definitions_[e];
    if (choice->op == Op::Select) return either_way((*choice)[0], (*choice)[1], (*choice)[2]);
    if (choice->op == Op::Max) return either_way(pool_.less((*choice)[0], (*choice)[1]), (*choice)[1], (*choice)[0]);
    if (choice->op == Op::Min) return either_way(pool_.less((*choice)[1], (*choice)[0]), (*choice)[1], (*choice)[0]);
    return nullptr;
  }

  Expr rival = nullptr;

 private:
  Expr either_way(Expr condition, Expr then, Expr otherwise) {
    if (--choices_left_ < 0) return nullptr;
    const Expr first = takes_rival(then);
    const Expr second = takes_rival(otherwise);
    return first != nullptr && second != nullptr ? pool_.select(condition, first, second) : nullptr;
  }

  Pool& pool_;
  Expr kept_;
  Dependence builds_on_kept_;
  ExprMap definitions_;
  int choices_left_ = 8;
};

// The statements that give `value` from the loop's counter alone, if there are such.
std::optional<Block> recipe_for(Expr value, const Stmt& loop, const Memories& memories) {
  Dependence is_out_of_reach;
  is_out_of_reach.add(ForLoop(loop).carried());
  Block recipe{{}, {value}};
  for (const Stmt& stmt : loop.blocks[0].statements) {
    const bool repeats = stmt.kind == Kind::Let || (stmt.kind == Kind::Load && memories.can_repeat(stmt));
    if (repeats && !is_out_of_reach.any(stmt.operands)) {
      recipe.statements.push_back(stmt);
    } else {
      is_out_of_reach.add(stmt.results);
    }
  }
  if (is_out_of_reach(value)) return std::nullopt;
  opt::remove_dead_code(recipe);
  return recipe;
}

// Gives the statement that now defines that result, after the loop.
std::optional<Stmt> note_winner(Pool& pool, Stmt& loop, size_t carried, const Memories& memories) {
  Block& body = loop.blocks[0];
  const Expr kept = ForLoop(loop).carried()[carried];
  if (!kept->type.is_float()) return std::nullopt;
  Choice choice(pool, body, kept);
  const Expr wins = choice.takes_rival(body.yields[carried]);
  if (wins == nullptr || as_integer(wins)) return std::nullopt;
  const std::optional<Block> recipe = recipe_for(choice.rival, loop, memories);
  if (!recipe) return std::nullopt;

  // The counter never reaches the stop.
  const Expr none = ForLoop(loop).stop();
  const Expr winner = pool.value(none->type, "winner");
  loop.params.push_back(pool.value(none->type, "winner"));
  loop.operands.push_back(none);
  loop.results.push_back(winner);
  body.yields.push_back(pool.select(wins, ForLoop(loop).counter(), loop.params.back()));
  Substitution at_winner(pool);
  at_winner.bind(ForLoop(loop).counter(), winner);
  const Expr result = std::exchange(loop.results[carried], pool.value(kept->type));
  return branch(loop.span, pool.make(Op::NotEqual, {winner, none}), at_winner.clone(*recipe),
                {{}, {ForLoop(loop).initial()[carried]}}, {result});
}

void find_extremes_in(Block& block, const NormalForm& form, const Memories& memories) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    for (Block& inner : stmt.blocks) find_extremes_in(inner, form, memories);
    const bool is_counted = stmt.kind == Kind::For && !form.early_ends.contains(stmt.label);
    Block after;
    for (size_t i = 0, count = is_counted ? stmt.results.size() : 0; i < count; ++i) {
      if (auto result = note_winner(*form.module.pool, stmt, i, memories))
        after.statements.push_back(std::move(*result));
    }
    block.statements.push_back(std::move(stmt));
    splice(block, std::move(after));
  }
}

}  // namespace

void find_extremes(NormalForm& form, const Memories& memories) {
  find_extremes_in(form.module.kernel().body, form, memories);
}

}  // namespace cudapy::gradient
