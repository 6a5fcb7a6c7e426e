// Structured control flow. Each result and each carried value of a branch or loop becomes a variable, declared before
// it and assigned by every path that leaves it.

#include "compiler/emit/body.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/rewrite.h"

namespace cudapy::emit {
namespace {

using ir::Block;
using ir::Expr;
using ir::Kind;
using ir::Label;
using ir::Stmt;
using Variables = std::vector<std::string>;

/// Whether the block ends in a statement whose results are exactly what it yields.
bool forwards_results(const Block& block) {
  return !block.statements.empty() && block.statements.back().results == block.yields;
}

/// Finds the labels that `break` and `continue` cannot reach.
class GotoFinder {
 public:
  explicit GotoFinder(const Block& body) { scan(body, nullptr, nullptr); }

  bool needs_goto(const Stmt& jump) const { return jumps_.contains(&jump); }
  bool is_target(Label label) const { return labels_.contains(label); }

 private:
  /// `scope` is the Scope whose end is the end of the innermost loop, `loop`, if there is one.
  void scan(const Block& block, const Stmt* loop, const Stmt* scope, const Stmt* owner = nullptr) {
    for (const Stmt& stmt : block.statements) {
      if (jumps_to_label(stmt)) {
        const Stmt* reached = stmt.kind == Kind::Exit ? scope : loop;
        if (reached != nullptr && reached->label == stmt.label) continue;
        jumps_.insert(&stmt);
        labels_.insert(stmt.label);
      } else if (is_loop(stmt)) {
        const bool ends_scope = owner != nullptr && owner->kind == Kind::Scope && &stmt == &block.statements.back() &&
                                forwards_results(block);
        scan(stmt.blocks[0], &stmt, ends_scope ? owner : nullptr);
      } else {
        for (const Block& inner : stmt.blocks) scan(inner, loop, scope, &stmt);
      }
    }
  }

  std::unordered_set<const Stmt*> jumps_;
  std::unordered_set<Label> labels_;
};

bool mentions_any(std::string_view code, const std::unordered_set<std::string_view>& variables) {
  const auto in_word = [](char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; };
  for (auto at = code.begin(); at != code.end();) {
    const auto end = std::find_if_not(at, code.end(), in_word);
    if (variables.contains({at, end})) return true;
    at = std::find_if(end, code.end(), in_word);
  }
  return false;
}

class BodyWriter {
 public:
  BodyWriter(const Context& context, uint32_t function, const Parameters* parameters, Names& names, Lines& lines)
      : context_(context),
        function_(context.module.functions[function]),
        result_type_(context.helpers[function].result_type),
        names_(names),
        lines_(lines),
        expressions_(context, function_, parameters, names, lines),
        gotos_(function_.body) {}

  void write(const std::vector<std::string>& param_names) {
    for (size_t i = 0; i < param_names.size(); ++i) expressions_.bind(function_.params[i], param_names[i]);
    if (contains(function_.body, Kind::Poll)) {
      iteration_counter_ = names_.fresh("iterations");
      lines_.add(fmt::format("u32 {} = 0;", iteration_counter_));
    }
    statements(function_.body, {}, false);
  }

 private:
  struct Target {
    Variables variables;
    std::string goto_label;
  };

  /// Writes the block and assigns its yields to `targets`. Unless the block reads them (`carried`), a last statement
  /// whose results it yields can assign them itself.
  void statements(const Block& block, const Variables& targets, bool carried) {
    const bool forward = !carried && !targets.empty() && forwards_results(block);
    for (const Stmt& stmt : block.statements) {
      const bool is_last = &stmt == &block.statements.back();
      if (context_.for_reading) lines_.quote(stmt.span);
      if (context_.for_reading && is_last && is_only_yielded(stmt, block)) {
        expressions_.bind(ir::Let(stmt).name(), expressions_.print(ir::Let(stmt).value()));
      } else {
        statement(stmt, forward && is_last ? &targets : nullptr);
      }
    }
    assign(targets, block.yields);
  }

  bool is_only_yielded(const Stmt& stmt, const Block& block) const {
    return stmt.kind == Kind::Let && expressions_.is_used_once(ir::Let(stmt).name()) &&
           std::ranges::count(block.yields, ir::Let(stmt).name()) == 1;
  }

  std::vector<Text> assigned(std::span<const Expr> values) {
    std::vector<Text> texts;
    for (const Expr value : values) texts.push_back(expressions_.print_loosely(value));
    return texts;
  }

  void scoped(const Block& block, const Variables& targets, bool carried = false) {
    expressions_.enter_scope();
    statements(block, targets, carried);
    expressions_.leave_scope();
  }

  /// `storage`, if given, holds variables that the statement may use for its results.
  void statement(const Stmt& stmt, const Variables* storage) {
    if (stmt.span.file != nullptr) lines_.set_span(stmt.span);
    switch (stmt.kind) {
      case Kind::If: return branch(stmt, storage);
      case Kind::Scope: return scope(stmt, storage);
      case Kind::For: return counted_loop(stmt, storage);
      case Kind::Loop: return loop(stmt, "while (true)", carry(stmt, nullptr));
      case Kind::Exit: return jump(stmt, "break;");
      case Kind::Continue: return jump(stmt, "continue;");
      case Kind::Return: return leave_function(stmt);
      default:
        return write_simple(stmt, loop_depth_ > 0 ? iteration_counter_ : "", context_, expressions_, names_, lines_);
    }
  }

  /// Assigns all at once: `a, b = b, a + b` saves what it is about to overwrite.
  void assign(const Variables& targets, const std::vector<Expr>& values) {
    std::vector<Text> texts = assigned(values);
    std::unordered_set<std::string_view> overwritten;
    for (size_t i = 0; i < texts.size(); ++i) {
      if (texts[i].code == targets[i]) continue;
      if (!overwritten.empty() && mentions_any(texts[i].code, overwritten)) {
        texts[i].code = expressions_.declare(values[i]->type, "", texts[i].code);
      }
      overwritten.insert(targets[i]);
    }
    for (size_t i = 0; i < texts.size(); ++i) {
      if (texts[i].code != targets[i]) lines_.add(fmt::format("{} = {};", targets[i], texts[i].code));
    }
  }

  std::string variable(Expr value, const std::string& initializer) {
    std::string name = names_.fresh(value->name);
    lines_.add(fmt::format("{} {}{};", type_name(value->type, context_.prelude), name, initializer));
    return name;
  }

  void bind(std::span<const Expr> values, const Variables& variables) {
    for (size_t i = 0; i < values.size(); ++i) expressions_.bind(values[i], variables[i]);
  }

  Variables result_variables(const Stmt& stmt, const Variables* storage) {
    Variables variables = storage != nullptr ? *storage : Variables();
    for (size_t i = variables.size(); i < stmt.results.size(); ++i) variables.push_back(variable(stmt.results[i], ""));
    bind(stmt.results, variables);
    return variables;
  }

  void branch(const Stmt& stmt, const Variables* storage) {
    const bool is_chained = &stmt == chained_;
    const Variables results = result_variables(stmt, storage);
    const bool inverted = stmt.blocks[0].statements.empty() && results.empty();
    const Block& then = stmt.blocks[inverted ? 1 : 0];
    const Block& otherwise = stmt.blocks[inverted ? 0 : 1];
    const Expr condition = ir::Branch(stmt).condition();
    lines_.open(fmt::format("if ({})",
                            (inverted ? expressions_.print_negated(condition) : expressions_.print(condition)).code));
    const size_t if_line = lines_.size() - 1;
    scoped(then, results);
    const size_t else_line = lines_.size();
    lines_.otherwise();
    chained_ = otherwise.statements.size() == 1 ? otherwise.statements.data() : nullptr;
    scoped(otherwise, results);
    if (lines_.size() == else_line + 1) {
      lines_.pop();
    } else if (otherwise.statements.size() == 1 && otherwise.statements[0].kind == Kind::If &&
               forwards_results(otherwise) && lines_.chain_else(else_line)) {
      return;
    }
    lines_.close();
    if (context_.for_reading && !is_chained) lines_.drop_braces(if_line);
  }

  const Target& add_target(const Stmt& stmt, Variables variables, std::string_view stem) {
    return targets_[stmt.label] = {std::move(variables), gotos_.is_target(stmt.label) ? names_.fresh(stem) : ""};
  }

  /// The braces keep a `goto` from crossing a declaration.
  void labelled(const Block& block, const Target& target, bool carried) {
    if (!target.goto_label.empty()) lines_.open("");
    scoped(block, target.variables, carried);
    if (target.goto_label.empty()) return;
    lines_.close();
    lines_.add(target.goto_label + ":;");
  }

  void scope(const Stmt& stmt, const Variables* storage) {
    labelled(stmt.blocks[0], add_target(stmt, result_variables(stmt, storage), "done"), false);
  }

  /// Makes the variables of the carried values.
  Variables carry(const Stmt& stmt, const Variables* storage) {
    const ir::AnyLoop parts(stmt);
    const std::vector<Text> initial = assigned(parts.initial());
    Variables variables = storage != nullptr ? *storage : Variables();
    for (size_t i = 0; i < initial.size(); ++i) {
      if (storage != nullptr) {
        lines_.add(fmt::format("{} = {};", variables[i], initial[i].code));
      } else {
        variables.push_back(variable(parts.carried()[i], " = " + initial[i].code));
      }
    }
    bind(parts.carried(), variables);
    return variables;
  }

  void loop(const Stmt& stmt, const std::string& head, Variables carried) {
    lines_.open(head);
    ++loop_depth_;
    labelled(stmt.blocks[0], add_target(stmt, std::move(carried), "next"), true);
    --loop_depth_;
    lines_.close();
  }

  void counted_loop(const Stmt& stmt, const Variables* storage) {
    const Variables carried = carry(stmt, storage);
    const std::string counter = names_.fresh(ir::ForLoop(stmt).counter()->name);
    expressions_.bind(ir::ForLoop(stmt).counter(), counter);
    const std::string head = range_head(stmt, counter);
    if (stmt.no_unroll) lines_.add(stmt.unrolls_late ? "#pragma unroll" : "#pragma unroll 1");
    loop(stmt, head, carried);
    names_.release(counter);
    bind(stmt.results, carried);
  }

  std::string range_head(const Stmt& stmt, const std::string& counter) {
    const ir::Type type = ir::ForLoop(stmt).counter()->type;
    const std::string start = expressions_.print_loosely(ir::ForLoop(stmt).start()).code;
    std::string stop = expressions_.print_named(ir::ForLoop(stmt).stop()).code;
    std::string step = expressions_.print_named(ir::ForLoop(stmt).step()).code;
    if (context_.for_reading && (stmt.proven || ir::as_integer(ir::ForLoop(stmt).step()) == 1)) {
      if (ir::as_integer(ir::ForLoop(stmt).stop())) stop = expressions_.print_loosely(ir::ForLoop(stmt).stop()).code;
      if (ir::as_integer(ir::ForLoop(stmt).step())) step = expressions_.print_loosely(ir::ForLoop(stmt).step()).code;
    }
    const std::string declaration = fmt::format("{} {} = {}", type_name(type, context_.prelude), counter, start);
    const int64_t constant = ir::as_integer(ir::ForLoop(stmt).step()).value_or(0);
    const bool descends = constant < 0 && is_signed(type.scalar);
    if (constant == 1) return fmt::format("for ({0}; {1} < {2}; ++{1})", declaration, counter, stop);
    if (constant == -1 && descends) return fmt::format("for ({0}; {1} > {2}; --{1})", declaration, counter, stop);
    if (stmt.proven) {
      return fmt::format("for ({0}; {1} {2} {3}; {1} += {4})", declaration, counter, descends ? '>' : '<', stop, step);
    }
    context_.prelude.need(Part::Integers);
    return fmt::format("for ({0}; cpy::in_range({1}, {2}, {3}); {1} = cpy::next_in_range({1}, {2}, {3}))", declaration,
                       counter, stop, step);
  }

  void jump(const Stmt& stmt, const char* keyword) {
    const Target& target = targets_.at(stmt.label);
    assign(target.variables, stmt.operands);
    lines_.add(gotos_.needs_goto(stmt) ? fmt::format("goto {};", target.goto_label) : keyword);
  }

  void leave_function(const Stmt& stmt) {
    std::vector<std::string> values;
    for (Text& text : expressions_.print(stmt.operands)) values.push_back(std::move(text.code));
    if (values.size() > 1) {
      lines_.add(fmt::format("return {}{{{}}};", result_type_, join(values)));
    } else if (!values.empty()) {
      lines_.add(fmt::format("return {};", values[0]));
    } else if (&stmt != &function_.body.statements.back()) {
      lines_.add("return;");
    }
  }

  const Context& context_;
  const ir::Function& function_;
  const std::string& result_type_;
  Names& names_;
  Lines& lines_;
  Expressions expressions_;
  GotoFinder gotos_;
  std::unordered_map<Label, Target> targets_;
  std::string iteration_counter_;
  /// The statement that is all of the latest `else`.
  const Stmt* chained_ = nullptr;
  int loop_depth_ = 0;
};

}  // namespace

void write_body(const Context& context, uint32_t function, const std::vector<std::string>& param_names,
                const Parameters* parameters, Names& names, Lines& lines) {
  BodyWriter(context, function, parameters, names, lines).write(param_names);
}

}  // namespace cudapy::emit
