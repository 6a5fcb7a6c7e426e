#include "compiler/source_host/bindings.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace cudapy::source_host {
namespace {

using namespace syntax;

bool catches_failed_import(const Try::Handler& handler) {
  const Name* type = handler.type != nullptr ? handler.type->get_if<Name>() : nullptr;
  return type != nullptr && (type->id == "ImportError" || type->id == "ModuleNotFoundError");
}

class ScopeWalk : public Visitor {
 public:
  std::vector<Binding> bindings;
  std::unordered_set<std::string> globals;

  void visit(const Expr& expr) override {
    if (const auto* named = expr.get_if<Named>()) bind_target(*named->target);
    if (!expr.is<Lambda>()) visit_children(expr);
  }

  void visit(const Stmt& stmt) override {
    ++depth_;
    if (const auto* function = stmt.get_if<FunctionDef>()) {
      add(function->name).definition = &stmt;
    } else if (const auto* type = stmt.get_if<ClassDef>()) {
      add(type->name).definition = &stmt;
    } else if (const auto* attempt = stmt.get_if<Try>()) {
      visit_try(*attempt);
    } else {
      bind_own_targets(stmt);
      visit_children(stmt);
    }
    --depth_;
  }

 private:
  Binding& add(const Identifier& name) {
    return bindings.emplace_back(
        Binding{.name = name.text, .span = name.span, .fallback = fallback_, .is_conditional = depth_ > 1});
  }

  void bind_target(const Expr& target, const Expr* value = nullptr, const std::vector<size_t>& path = {}) {
    if (const auto* name = target.get_if<Name>()) {
      Binding& binding = add({name->id, name->span});
      binding.value = value;
      binding.path = path;
    } else if (const auto* starred = target.get_if<Starred>()) {
      bind_target(*starred->value);
    } else if (const Exprs* items = written_items(target)) {
      bind_items(*items, value, path);
    }
  }

  void bind_items(const Exprs& targets, const Expr* value, std::vector<size_t> path) {
    const auto any_starred = [](const Exprs& items) { return std::ranges::any_of(items, &Expr::is<Starred>); };
    if (any_starred(targets)) value = nullptr;
    // Pairing the two sides keeps `n, x = 4, load()` from spoiling `n`.
    const Tuple* values = value != nullptr && path.empty() ? value->get_if<Tuple>() : nullptr;
    const bool paired = values != nullptr && values->items.size() == targets.size() && !any_starred(values->items);
    for (path.push_back(0); path.back() < targets.size(); ++path.back()) {
      if (paired) {
        bind_target(*targets[path.back()], values->items[path.back()]);
      } else {
        bind_target(*targets[path.back()], value, path);
      }
    }
  }

  void bind_import(const Import& import) {
    for (const Import::Alias& each : import.names) {
      if (import.is_from) {
        add(each.alias.text.empty() ? each.name : each.alias).imported =
            std::string(static_cast<size_t>(import.level), '.') + import.module + "." + each.name.text;
      } else if (!each.alias.text.empty()) {
        add(each.alias).imported = each.name.text;
      } else {
        const std::string package = each.name.text.substr(0, each.name.text.find('.'));
        add({package, each.name.span}).imported = package;
      }
    }
  }

  void bind_captures(const Expr& pattern) {
    struct Captures : Visitor {
      using Visitor::visit;
      void visit(const Expr& expr) override {
        if (expr.is<Name>()) names.push_back(&expr);
        if (const auto* call = expr.get_if<Call>()) {
          for (const Expr* argument : call->arguments) visit(*argument);
          for (const Keyword& keyword : call->keywords) visit(*keyword.value);
        } else if (!expr.is<Attribute>()) {
          visit_children(expr);
        }
      }
      Exprs names;
    } captures;
    captures.visit(pattern);
    for (const Expr* name : captures.names) bind_target(*name);
  }

  void bind_own_targets(const Stmt& stmt) {
    if (const auto* assign = stmt.get_if<Assign>()) {
      for (const Expr* target : assign->targets) bind_target(*target, assign->value);
    } else if (const auto* annotated = stmt.get_if<AnnAssign>(); annotated != nullptr && annotated->value != nullptr) {
      bind_target(*annotated->target, annotated->value);
    } else if (const auto* augmented = stmt.get_if<AugAssign>()) {
      bind_target(*augmented->target);
    } else if (const auto* alias = stmt.get_if<TypeAlias>()) {
      bind_target(*alias->name, alias->value);
    } else if (const auto* loop = stmt.get_if<For>()) {
      bind_target(*loop->target);
    } else if (const auto* deletion = stmt.get_if<Delete>()) {
      for (const Expr* target : deletion->targets) bind_target(*target);
    } else if (const auto* with = stmt.get_if<With>()) {
      for (const With::Item& item : with->items) {
        if (item.target != nullptr) bind_target(*item.target);
      }
    } else if (const auto* match = stmt.get_if<Match>()) {
      for (const Match::Case& each : match->cases) bind_captures(*each.pattern);
    } else if (const auto* import = stmt.get_if<Import>()) {
      bind_import(*import);
    } else if (const auto* global = stmt.get_if<Global>(); global != nullptr && !global->is_nonlocal) {
      for (const Identifier& name : global->names) globals.insert(name.text);
    }
  }

  void visit_try(const Try& attempt) {
    visit_block(attempt.body);
    for (const Try::Handler& handler : attempt.handlers) {
      const bool outer = std::exchange(fallback_, fallback_ || catches_failed_import(handler));
      if (!handler.name.text.empty()) add(handler.name);
      visit_block(handler.body);
      fallback_ = outer;
    }
    visit_block(attempt.orelse);
    visit_block(attempt.finally);
  }

  bool fallback_ = false;
  int depth_ = 0;
};

class GlobalWalk : public Visitor {
 public:
  std::vector<Binding> bindings;

  void visit(const Expr& /*expr*/) override {}

  void visit(const Stmt& stmt) override {
    if (stmt.is<FunctionDef>() || stmt.is<ClassDef>()) {
      ScopeWalk scope;
      scope.visit_block(stmt.is<FunctionDef>() ? stmt.as<FunctionDef>().body : stmt.as<ClassDef>().body);
      for (const Binding& binding : scope.bindings) {
        if (scope.globals.contains(binding.name)) bindings.push_back({binding.name, binding.span});
      }
    }
    visit_children(stmt);
  }
};

}  // namespace

std::vector<Binding> bindings_in(const Block& scope) {
  ScopeWalk walk;
  walk.visit_block(scope);
  return std::move(walk.bindings);
}

std::vector<Binding> bindings_through_global(const Block& module) {
  GlobalWalk walk;
  walk.visit_block(module);
  return std::move(walk.bindings);
}

}  // namespace cudapy::source_host
