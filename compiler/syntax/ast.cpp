#include "compiler/syntax/ast.h"

#include <array>

namespace cudapy::syntax {
namespace {

/// Hands a visitor every node among its arguments, whatever holds it.
class Children {
 public:
  explicit Children(Visitor& visitor) : visitor_(visitor) {}

  template <class... Parts>
  void operator()(const Parts&... parts) {
    (visit(parts), ...);
  }

 private:
  void visit(const Expr* expr) {
    if (expr != nullptr) visitor_.visit(*expr);
  }
  void visit(const Stmt* stmt) { visitor_.visit(*stmt); }
  void visit(const Parameter& parameter) { (*this)(parameter.annotation, parameter.default_value); }
  void visit(const Keyword& keyword) { visit(keyword.value); }
  void visit(const FString::Part& part) { (*this)(part.value, part.spec); }
  void visit(const Comprehension::Clause& clause) { (*this)(clause.iterable, clause.target, clause.conditions); }
  void visit(const If::Branch& branch) { (*this)(branch.test, branch.body); }
  void visit(const With::Item& item) { (*this)(item.context, item.target); }
  void visit(const Try::Handler& handler) { (*this)(handler.type, handler.body); }
  void visit(const Match::Case& match_case) { (*this)(match_case.pattern, match_case.guard, match_case.body); }
  template <class T>
  void visit(const std::vector<T>& items) {
    for (const T& item : items) visit(item);
  }

  Visitor& visitor_;
};

constexpr std::array kBinaryOps = {"+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "&", "|", "^"};
constexpr std::array kCompareOps = {"==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"};

template <class Table, class Enum>
std::string_view entry(const Table& table, Enum value) {
  return table.at(static_cast<size_t>(value));
}

}  // namespace

std::string_view spelling(UnaryOp op) { return entry(std::to_array<std::string_view>({"+", "-", "~", "not"}), op); }

std::string_view spelling(BinaryOp op) { return entry(kBinaryOps, op); }

std::string_view spelling(CompareOp op) { return entry(kCompareOps, op); }

void Visitor::visit_block(const Block& block) {
  for (const Stmt* stmt : block) visit(*stmt);
}

void Visitor::visit_children(const Expr& expr) {
  Children each(*this);
  switch (expr.kind) {
    case ExprKind::Name:
    case ExprKind::Constant: return;
    case ExprKind::FString: return each(expr.as<FString>().parts);
    case ExprKind::Unary: return each(expr.as<Unary>().operand);
    case ExprKind::Binary: return each(expr.as<Binary>().left, expr.as<Binary>().right);
    case ExprKind::BoolOp: return each(expr.as<BoolOp>().values);
    case ExprKind::Compare: return each(expr.as<Compare>().operands);
    case ExprKind::Conditional: {
      const auto& node = expr.as<Conditional>();
      return each(node.test, node.body, node.orelse);
    }
    case ExprKind::Named: return each(expr.as<Named>().value, expr.as<Named>().target);
    case ExprKind::Lambda: return each(expr.as<Lambda>().parameters, expr.as<Lambda>().body);
    case ExprKind::Call: return each(expr.as<Call>().function, expr.as<Call>().arguments, expr.as<Call>().keywords);
    case ExprKind::Attribute: return each(expr.as<Attribute>().value);
    case ExprKind::Subscript: return each(expr.as<Subscript>().value, expr.as<Subscript>().index);
    case ExprKind::Slice: return each(expr.as<Slice>().lower, expr.as<Slice>().upper, expr.as<Slice>().step);
    case ExprKind::Starred: return each(expr.as<Starred>().value);
    case ExprKind::Tuple: return each(expr.as<Tuple>().items);
    case ExprKind::List: return each(expr.as<List>().items);
    case ExprKind::Set: return each(expr.as<Set>().items);
    case ExprKind::Dict: return each(expr.as<Dict>().keys, expr.as<Dict>().values);
    case ExprKind::Comprehension: {
      const auto& node = expr.as<Comprehension>();
      return each(node.clauses, node.element, node.value);
    }
    case ExprKind::Await: return each(expr.as<Await>().value);
    case ExprKind::Yield: return each(expr.as<Yield>().value);
  }
}

void Visitor::visit_children(const Stmt& stmt) {
  Children each(*this);
  switch (stmt.kind) {
    case StmtKind::Break:
    case StmtKind::Continue:
    case StmtKind::Pass:
    case StmtKind::Import:
    case StmtKind::Global: return;
    case StmtKind::ExprStmt: return each(stmt.as<ExprStmt>().value);
    case StmtKind::Assign: return each(stmt.as<Assign>().value, stmt.as<Assign>().targets);
    case StmtKind::AugAssign: return each(stmt.as<AugAssign>().target, stmt.as<AugAssign>().value);
    case StmtKind::AnnAssign: {
      const auto& node = stmt.as<AnnAssign>();
      return each(node.value, node.target, node.annotation);
    }
    case StmtKind::If: return each(stmt.as<If>().branches, stmt.as<If>().orelse);
    case StmtKind::While: return each(stmt.as<While>().test, stmt.as<While>().body, stmt.as<While>().orelse);
    case StmtKind::For: {
      const auto& node = stmt.as<For>();
      return each(node.iterable, node.target, node.body, node.orelse);
    }
    case StmtKind::Return: return each(stmt.as<Return>().value);
    case StmtKind::Assert: return each(stmt.as<Assert>().test, stmt.as<Assert>().message);
    case StmtKind::Raise: return each(stmt.as<Raise>().exception, stmt.as<Raise>().cause);
    case StmtKind::FunctionDef: {
      const auto& node = stmt.as<FunctionDef>();
      return each(node.decorators, node.type_parameters, node.parameters, node.returns, node.body);
    }
    case StmtKind::ClassDef: {
      const auto& node = stmt.as<ClassDef>();
      return each(node.decorators, node.type_parameters, node.bases, node.keywords, node.body);
    }
    case StmtKind::Delete: return each(stmt.as<Delete>().targets);
    case StmtKind::With: return each(stmt.as<With>().items, stmt.as<With>().body);
    case StmtKind::Try: {
      const auto& node = stmt.as<Try>();
      return each(node.body, node.handlers, node.orelse, node.finally);
    }
    case StmtKind::Match: return each(stmt.as<Match>().subject, stmt.as<Match>().cases);
    case StmtKind::TypeAlias: {
      const auto& node = stmt.as<TypeAlias>();
      return each(node.name, node.type_parameters, node.value);
    }
  }
}

const Exprs* written_items(const Expr& expr) {
  if (const auto* tuple = expr.get_if<Tuple>()) return &tuple->items;
  return expr.is<List>() ? &expr.as<List>().items : nullptr;
}

std::string_view describe(const Expr& expr) {
  static constexpr auto kConstants = std::to_array<std::string_view>(
      {"`None`", "`...`", "a bool", "a number", "a number", "a number", "a string", "a bytes literal"});
  static constexpr auto kComprehensions = std::to_array<std::string_view>(
      {"a generator expression", "a list comprehension", "a set comprehension", "a dict comprehension"});
  switch (expr.kind) {
    case ExprKind::Name: return "a name";
    case ExprKind::Constant: return entry(kConstants, expr.as<Constant>().type);
    case ExprKind::FString: return "an f-string";
    case ExprKind::Unary:
    case ExprKind::Binary:
    case ExprKind::BoolOp: return "the result of an operator";
    case ExprKind::Compare: return "a comparison";
    case ExprKind::Conditional: return "a conditional expression";
    case ExprKind::Named: return "a `:=` expression";
    case ExprKind::Lambda: return "a lambda";
    case ExprKind::Call: return "a call";
    case ExprKind::Attribute: return "an attribute";
    case ExprKind::Subscript: return "a subscript";
    case ExprKind::Slice: return "a slice";
    case ExprKind::Starred: return "a starred expression";
    case ExprKind::Tuple: return "a tuple";
    case ExprKind::List: return "a list";
    case ExprKind::Set: return "a set";
    case ExprKind::Dict: return "a dict";
    case ExprKind::Comprehension: return entry(kComprehensions, expr.as<Comprehension>().form);
    case ExprKind::Await: return "`await`";
    case ExprKind::Yield: return "`yield`";
  }
  return "an expression";
}

}  // namespace cudapy::syntax
