#include "compiler/check/flow/scopes.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cudapy::check {
namespace {

using namespace syntax;

void merge_intervals(std::vector<Symbol::Interval>& intervals) {
  std::sort(intervals.begin(), intervals.end(), [](const auto& x, const auto& y) { return x.first < y.first; });
  std::vector<Symbol::Interval> merged;
  for (const Symbol::Interval& next : intervals) {
    if (merged.empty() || next.first > merged.back().last) merged.push_back(next);
    merged.back().last = std::max(merged.back().last, next.last);
  }
  intervals = std::move(merged);
}

// A read keeps its variable alive from the last assignment that surely precedes it, and through every loop that
// holds the read but not that assignment. That overestimates a little, and takes one walk.
class Scanner : public Visitor {
 public:
  Scanner(Scopes& scopes, Scope& scope) : scopes_(scopes), scope_(scope) {}

  void scan(const Node& node) {
    if (const auto* comprehension = dynamic_cast<const Comprehension*>(&node)) {
      scan_comprehension(*comprehension);
    } else {
      for (const Parameter& parameter : parameters_of(node))
        scope_.symbols[number(parameter.name.text)].is_local = true;
      if (const FunctionDef* def = as_def(node)) {
        visit_block(def->body);
      } else {
        const Expr& body = *static_cast<const Lambda&>(node).body;
        scope_.returns_value = !is_none(body);
        visit(body);
      }
    }
    for (const uint32_t outer : declared_outer_) scope_.symbols[outer].is_local = false;
    for (Symbol& symbol : scope_.symbols) merge_intervals(symbol.live);
  }

  void visit(const Expr& expr) override {
    ++scope_.nodes;
    if (const auto* name = expr.get_if<Name>()) return read(number(name->id), expr.span.end);
    if (const auto* lambda = expr.get_if<Lambda>()) return function(*lambda);
    if (const auto* named = expr.get_if<Named>()) {
      visit(*named->value);
      return bind_by_walrus(*named->target);
    }
    if (const auto* comprehension = expr.get_if<Comprehension>()) {
      visit(*comprehension->clauses[0].iterable);
      return enclose(expr);
    }
    if (expr.is<Yield>() && scope_.yield == nullptr) scope_.yield = &expr;
    visit_children(expr);
  }

  void visit(const Stmt& stmt) override {
    ++scope_.nodes;
    const uint32_t end = stmt.span.end;
    if (const auto* assign = stmt.get_if<Assign>()) {
      visit(*assign->value);
      for (const Expr* each : assign->targets) target(*each, end);
    } else if (const auto* update = stmt.get_if<AugAssign>()) {
      visit_children(stmt);
      if (update->target->is<Name>()) target(*update->target, end);
    } else if (const auto* annotated = stmt.get_if<AnnAssign>()) {
      visit(*annotated->annotation);
      if (annotated->value != nullptr) visit(*annotated->value);
      target(*annotated->target, end, annotated->value != nullptr);
    } else if (const auto* choice = stmt.get_if<If>()) {
      branches(*choice);
    } else if (const auto* counted = stmt.get_if<For>()) {
      visit(*counted->iterable);
      loop(*counted, [&] { target(*counted->target, counted->iterable->span.end); });
    } else if (const auto* repeated = stmt.get_if<While>()) {
      loop(*repeated, [&] { visit(*repeated->test); });
    } else {
      other(stmt);
    }
  }

 private:
  struct Definition {
    uint32_t symbol;
    uint32_t previous;
  };

  static bool is_none(const Expr& expr) {
    return expr.is<Constant>() && expr.as<Constant>().type == Constant::Type::None;
  }

  void other(const Stmt& stmt) {
    if (const auto* def = stmt.get_if<FunctionDef>()) {
      for (const Expr* decorator : def->decorators) visit(*decorator);
      function(*def);
      define(def->name.text, stmt.span.end, true);
    } else if (const auto* import = stmt.get_if<Import>()) {
      for (const Import::Alias& alias : import->names) define(bound_name(alias), stmt.span.end, true);
    } else if (const auto* global = stmt.get_if<Global>()) {
      for (const Identifier& name : global->names) {
        declared_outer_.push_back(number(name.text));
        scope_.symbols[declared_outer_.back()].is_global = !global->is_nonlocal;
      }
    } else if (!stmt.is<ClassDef>()) {
      const auto* result = stmt.get_if<Return>();
      if (result != nullptr && result->value != nullptr && !is_none(*result->value)) scope_.returns_value = true;
      visit_children(stmt);
    }
  }

  void scan_comprehension(const Comprehension& comprehension) {
    in_comprehension_ = true;
    for (const Comprehension::Clause& clause : comprehension.clauses) {
      if (&clause != comprehension.clauses.data()) visit(*clause.iterable);
      target(*clause.target, 0);
      for (const Expr* condition : clause.conditions) visit(*condition);
    }
    visit(*comprehension.element);
  }

  uint32_t number(std::string_view name) {
    const auto [entry, added] = scope_.numbers.try_emplace(name, static_cast<uint32_t>(scope_.symbols.size()));
    if (added) {
      scope_.symbols.push_back({name});
      surely_assigned_.push_back(0);
    }
    return entry->second;
  }

  void read(uint32_t symbol, uint32_t offset) {
    const uint32_t assigned = surely_assigned_[symbol];
    const auto outermost =
        std::find_if(loops_.begin(), loops_.end(), [&](const Stmt* each) { return each->span.begin >= assigned; });
    scope_.symbols[symbol].live.push_back({assigned, outermost != loops_.end() ? (*outermost)->span.end : offset});
  }

  void define(std::string_view name, uint32_t offset, bool surely) {
    const uint32_t defined = number(name);
    Symbol& symbol = scope_.symbols[defined];
    symbol.is_local = true;
    if (!symbol.first_assigned) symbol.first_assigned = offset;
    if (!loops_.empty()) scope_.assigned_in[loops_.back()].push_back(defined);
    if (surely) assure(defined, offset);
  }

  void assure(uint32_t symbol, uint32_t offset) {
    definitions_.push_back({symbol, std::exchange(surely_assigned_[symbol], offset)});
  }

  // Forgets the definitions since `mark`, and returns their symbols.
  std::vector<uint32_t> forget(size_t mark) {
    std::vector<uint32_t> symbols;
    for (; definitions_.size() > mark; definitions_.pop_back()) {
      symbols.push_back(definitions_.back().symbol);
      surely_assigned_[symbols.back()] = definitions_.back().previous;
    }
    sort_unique(symbols);
    return symbols;
  }

  std::vector<uint32_t> nested_block(const Block& block) {
    const size_t mark = definitions_.size();
    visit_block(block);
    return forget(mark);
  }

  void target(const Expr& expr, uint32_t offset, bool surely = true) {
    if (const auto* name = expr.get_if<Name>()) return define(name->id, offset, surely);
    if (const auto* starred = expr.get_if<Starred>()) return target(*starred->value, offset);
    const Exprs* items = written_items(expr);
    if (items == nullptr) return visit(expr);
    for (const Expr* item : *items) target(*item, offset);
  }

  void bind_by_walrus(const Name& name) {
    if (!in_comprehension_) return define(name.id, name.span.end, false);
    number(name.id);
    scope_.exported.push_back(&name);
  }

  void branches(const If& choice) {
    std::vector<uint32_t> common = nested_block(choice.orelse);
    for (const If::Branch& branch : choice.branches) {
      visit(*branch.test);
      const std::vector<uint32_t> assigned = nested_block(branch.body);
      std::erase_if(common,
                    [&](uint32_t symbol) { return !std::binary_search(assigned.begin(), assigned.end(), symbol); });
    }
    // One past its start, so that a loop that this opens does not seem to begin after the assignment.
    for (const uint32_t symbol : common) assure(symbol, choice.span.begin + 1);
  }

  template <class Loop, class Head>
  void loop(const Loop& stmt, const Head& head) {
    std::vector<uint32_t>& assigned = scope_.assigned_in[&stmt];
    const size_t mark = definitions_.size();
    loops_.push_back(&stmt);
    head();
    visit_block(stmt.body);
    loops_.pop_back();
    forget(mark);
    sort_unique(assigned);
    if (!loops_.empty())
      std::copy(assigned.begin(), assigned.end(), std::back_inserter(scope_.assigned_in[loops_.back()]));
    nested_block(stmt.orelse);
  }

  void function(const Node& node) {
    for (const Parameter& parameter : parameters_of(node)) {
      if (parameter.default_value != nullptr) visit(*parameter.default_value);
      if (parameter.annotation != nullptr) visit(*parameter.annotation);
    }
    enclose(node);
  }

  void enclose(const Node& node) {
    const Scope& inner = scopes_.of(node);
    for (const Symbol& symbol : inner.symbols) {
      if (symbol.is_local || symbol.is_global) continue;
      const uint32_t captured = number(symbol.name);
      scope_.symbols[captured].captured = true;
    }
    for (const Name* name : inner.exported) bind_by_walrus(*name);
  }

  Scopes& scopes_;
  Scope& scope_;
  bool in_comprehension_ = false;
  /// By symbol: the offset of the last assignment that every path to here passes, or 0.
  std::vector<uint32_t> surely_assigned_;
  std::vector<Definition> definitions_;
  std::vector<const Stmt*> loops_;
  std::vector<uint32_t> declared_outer_;
};

}  // namespace

void sort_unique(std::vector<uint32_t>& numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

bool Symbol::is_live_at(uint32_t offset) const {
  const auto next = std::partition_point(live.begin(), live.end(), [&](const Interval& i) { return i.last < offset; });
  return captured || (next != live.end() && next->first <= offset);
}

std::optional<uint32_t> Scope::local(std::string_view name) const {
  const auto found = numbers.find(name);
  return found != numbers.end() && symbols[found->second].is_local ? std::optional(found->second) : std::nullopt;
}

const Scope& Scopes::of(const Node& node) {
  if (const auto found = scopes_.find(&node); found != scopes_.end()) return *found->second;
  auto scope = std::make_unique<Scope>();
  Scanner(*this, *scope).scan(node);
  nodes_scanned_ += scope->nodes;
  return *scopes_.emplace(&node, std::move(scope)).first->second;
}

const FunctionDef* as_def(const Node& function) { return dynamic_cast<const FunctionDef*>(&function); }

const std::vector<Parameter>& parameters_of(const Node& function) {
  const FunctionDef* def = as_def(function);
  return def != nullptr ? def->parameters : static_cast<const Lambda&>(function).parameters;
}

std::string_view name_of(const Node& function) {
  const FunctionDef* def = as_def(function);
  return def != nullptr ? std::string_view(def->name.text) : "<lambda>";
}

std::string_view bound_name(const Import::Alias& alias) {
  const std::string_view name = alias.alias.text.empty() ? alias.name.text : alias.alias.text;
  return name.substr(0, name.find('.'));
}

}  // namespace cudapy::check
