#include "compiler/passes/preparation.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Marks one update. Its statement has computed the plain result already, from loads that come ahead of its branch.
class UpdateMarker {
 public:
  /// `earlier` has the function's statements that start before the update.
  UpdateMarker(Stmt& update, const std::vector<Stmt*>& earlier) : statement_(update.statement) {
    for (auto stmt = earlier.rbegin(); stmt != earlier.rend(); ++stmt) {
      if ((*stmt)->statement != 0 && (*stmt)->statement < statement_) break;
      note(**stmt);
    }
    walk(Branch(update).then(), [&](Stmt& stmt) {
      note(stmt);
      if (stmt.kind == Kind::Store) stores_.push_back(&stmt);
    });
    walk(Branch(update).otherwise(),
         [](Stmt& stmt) { stmt.in_update |= is_access(stmt) && (stmt.kind != Kind::Load || stmt.is_volatile); });
  }

  void run() {
    for (Stmt* store : stores_) {
      store->in_update = true;
      for (Stmt* reader : readers_) reader->in_update |= reads_target(*reader, *store);
    }
  }

 private:
  void note(Stmt& stmt) {
    for (size_t i = 0; i < stmt.results.size(); ++i) definitions_[stmt.results[i]] = {&stmt, i};
    if (stmt.kind == Kind::Load && stmt.statement == statement_) readers_.push_back(&stmt);
  }

  bool reads_target(const Stmt& reader, const Stmt& store) {
    return is_same(Access(reader).pointer(), Access(store).pointer()) &&
           is_same(Access(reader).index(), Access(store).index());
  }

  Expr unnamed(Expr e) const {
    const auto* found = definitions_.find(e);
    return found != nullptr && found->second.first->kind == Kind::Let ? unnamed(Let(*found->second.first).value()) : e;
  }

  // A target that is written out twice has its indices computed twice.
  bool is_same(Expr a, Expr b) {
    a = unnamed(a);
    b = unnamed(b);
    if (a == b || known_same_.contains({a, b})) return true;
    if (a->op != b->op || a->type != b->type) return false;
    const auto same = [this](Expr x, Expr y) { return is_same(x, y); };
    bool holds = !a->operands.empty() && a->payload == b->payload && std::ranges::equal(a->operands, b->operands, same);
    if (definitions_.contains(a) && definitions_.contains(b)) {
      const auto [first, first_place] = definitions_[a];
      const auto [second, second_place] = definitions_[b];
      holds = first->kind == second->kind && first_place == second_place && first->callee == second->callee &&
              (first->blocks.empty() || first->span.text() == second->span.text()) &&
              std::ranges::equal(first->operands, second->operands, same);
    }
    if (holds) known_same_.insert({a, b});
    return holds;
  }

  uint32_t statement_;
  std::vector<Stmt*> stores_;
  std::vector<Stmt*> readers_;
  /// The statement, and which of its results.
  NodeMap<std::pair<const Stmt*, size_t>> definitions_;
  std::set<std::pair<Expr, Expr>> known_same_;
};

}  // namespace

void mark_updates(Module& module) {
  for (Function& function : module.functions) {
    std::vector<Stmt*> earlier;
    walk(function.body, [&](Stmt& stmt) {
      if (is_update(stmt)) UpdateMarker(stmt, earlier).run();
      earlier.push_back(&stmt);
    });
  }
}

}  // namespace cudapy::opt
