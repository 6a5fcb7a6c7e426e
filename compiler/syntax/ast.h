#pragma once

// The tree of Python 3.13. A Module owns its nodes, which never change after parsing. Switch on `kind`, then take
// `as<Node>()`. Pointers are never null unless their comment says so. No tree is deeper than `limits::kTreeDepth`.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/source.h"
#include "compiler/syntax/signature.h"

namespace cudapy::syntax {

enum class ExprKind : uint8_t {
  Name,
  Constant,
  FString,
  Unary,
  Binary,
  BoolOp,
  Compare,
  Conditional,
  Named,
  Lambda,
  Call,
  Attribute,
  Subscript,
  Slice,
  Starred,
  Tuple,
  List,
  Set,
  Dict,
  Comprehension,
  Await,
  Yield,
};

enum class StmtKind : uint8_t {
  ExprStmt,
  Assign,
  AugAssign,
  AnnAssign,
  If,
  While,
  For,
  Break,
  Continue,
  Pass,
  Return,
  Assert,
  Raise,
  FunctionDef,
  ClassDef,
  Import,
  Global,
  Delete,
  With,
  Try,
  Match,
  TypeAlias,
};

enum class UnaryOp : uint8_t { Plus, Minus, Invert, Not };
enum class BinaryOp : uint8_t { Add, Sub, Mul, MatMul, Div, FloorDiv, Mod, Pow, LShift, RShift, BitAnd, BitOr, BitXor };
constexpr bool is_bitwise(BinaryOp op) {
  return op == BinaryOp::BitAnd || op == BinaryOp::BitOr || op == BinaryOp::BitXor;
}
constexpr bool takes_only_integers(BinaryOp op) {
  return is_bitwise(op) || op == BinaryOp::LShift || op == BinaryOp::RShift;
}
enum class CompareOp : uint8_t { Eq, NotEq, Lt, LtE, Gt, GtE, Is, IsNot, In, NotIn };

/// As Python writes them: "not", "//", "is not".
std::string_view spelling(UnaryOp op);
std::string_view spelling(BinaryOp op);
std::string_view spelling(CompareOp op);

struct Node {
  /// As in Python, without enclosing parentheses (but for a tuple's or a generator's) and without decorators.
  Span span;

  virtual ~Node() = default;
};

template <class Kind>
struct KindedNode : Node {
  Kind kind{};

  template <class T>
  bool is() const {
    return kind == T::kKind;
  }
  /// The node must be a T.
  template <class T>
  const T& as() const {
    return static_cast<const T&>(*this);
  }
  /// Null unless the node is a T.
  template <class T>
  const T* get_if() const {
    return is<T>() ? &as<T>() : nullptr;
  }
};

struct Expr : KindedNode<ExprKind> {
  /// The levels from here down. Each operand of a chain of `and`, `or` or comparisons counts as one.
  int depth = 1;
};
struct Stmt : KindedNode<StmtKind> {};
using Exprs = std::vector<const Expr*>;
using Block = std::vector<const Stmt*>;

template <ExprKind K>
struct ExprOf : Expr {
  static constexpr ExprKind kKind = K;
};

template <StmtKind K>
struct StmtOf : Stmt {
  static constexpr StmtKind kKind = K;
};

/// A name that is not an expression. The text is normalised as Python does; it is empty where a name is optional.
struct Identifier {
  std::string text;
  Span span;
};

struct Parameter {
  /// In the order in which they may appear. `VarPositional` is `*args`; `VarKeyword` is `**kwargs`.
  enum class Kind : uint8_t { PositionalOnly, Normal, VarPositional, KeywordOnly, VarKeyword };

  Kind kind = Kind::Normal;
  Identifier name;
  const Expr* annotation = nullptr;     ///< May be null. The bound, in a type parameter.
  const Expr* default_value = nullptr;  ///< May be null.
};

/// `name=value` in a call, or `**value` if the name is empty.
struct Keyword {
  Identifier name;
  const Expr* value = nullptr;
};

// Expressions

struct Name : ExprOf<ExprKind::Name> {
  std::string id;
};

/// A literal. Numbers are never negative: `-1` is a Unary. Adjacent strings are already joined.
struct Constant : ExprOf<ExprKind::Constant> {
  enum class Type : uint8_t { None, Ellipsis, Bool, Int, Float, Imaginary, String, Bytes };

  Type type = Type::None;
  uint64_t integer = 0;  ///< Bool and Int.
  bool too_big = false;  ///< An Int of 2^64 or more, for which `integer` means nothing.
  double real = 0;       ///< Float and Imaginary; for an Int, the nearest double.
  std::string text;      ///< String (UTF-8) and Bytes, with escapes decoded.
  /// The text holds a `\N{NAME}` escape, left as written because the table of names is not known here.
  bool has_named_escape = false;
};

struct FString : ExprOf<ExprKind::FString> {
  /// Literal `text` if `value` is null, else a field. `{x=}` arrives as Python has it: the text "x=", then a field.
  struct Part {
    std::string text;
    const Expr* value = nullptr;
    char conversion = 0;            ///< 'r', 's', 'a' or 0.
    const FString* spec = nullptr;  ///< What follows the colon; may be null.
  };

  std::vector<Part> parts;
  bool has_named_escape = false;  ///< As in Constant.
};

struct Unary : ExprOf<ExprKind::Unary> {
  UnaryOp op{};
  const Expr* operand = nullptr;
};

struct Binary : ExprOf<ExprKind::Binary> {
  BinaryOp op{};
  const Expr* left = nullptr;
  const Expr* right = nullptr;
};

/// `a and b and c`, or the same with `or`: two values or more.
struct BoolOp : ExprOf<ExprKind::BoolOp> {
  bool is_and = false;
  Exprs values;
};

/// `operands[0] ops[0] operands[1] ops[1] ...`
struct Compare : ExprOf<ExprKind::Compare> {
  Exprs operands;
  std::vector<CompareOp> ops;
};

/// `body if test else orelse`
struct Conditional : ExprOf<ExprKind::Conditional> {
  const Expr* test = nullptr;
  const Expr* body = nullptr;
  const Expr* orelse = nullptr;
};

/// `target := value`
struct Named : ExprOf<ExprKind::Named> {
  const Name* target = nullptr;
  const Expr* value = nullptr;
};

struct Lambda : ExprOf<ExprKind::Lambda> {
  std::vector<Parameter> parameters;
  const Expr* body = nullptr;
};

struct Call : ExprOf<ExprKind::Call> {
  const Expr* function = nullptr;
  Exprs arguments;  ///< `*args` is a Starred.
  std::vector<Keyword> keywords;
};

struct Attribute : ExprOf<ExprKind::Attribute> {
  const Expr* value = nullptr;
  Identifier name;
};

/// In `a[i, j]` the index is a Tuple.
struct Subscript : ExprOf<ExprKind::Subscript> {
  const Expr* value = nullptr;
  const Expr* index = nullptr;
};

/// Each of the three may be null.
struct Slice : ExprOf<ExprKind::Slice> {
  const Expr* lower = nullptr;
  const Expr* upper = nullptr;
  const Expr* step = nullptr;
};

struct Starred : ExprOf<ExprKind::Starred> {
  const Expr* value = nullptr;
};

struct Tuple : ExprOf<ExprKind::Tuple> {
  Exprs items;
};

struct List : ExprOf<ExprKind::List> {
  Exprs items;
};

struct Set : ExprOf<ExprKind::Set> {
  Exprs items;
};

struct Dict : ExprOf<ExprKind::Dict> {
  Exprs keys;  ///< Null for `**value`.
  Exprs values;
};

struct Comprehension : ExprOf<ExprKind::Comprehension> {
  enum class Form : uint8_t { Generator, List, Set, Dict };
  /// `for target in iterable if conditions[0] if conditions[1] ...`
  struct Clause {
    const Expr* target = nullptr;
    const Expr* iterable = nullptr;
    Exprs conditions;
    bool is_async = false;
  };

  Form form = Form::Generator;
  const Expr* element = nullptr;  ///< The key, in a Dict.
  const Expr* value = nullptr;    ///< Null but in a Dict.
  std::vector<Clause> clauses;
};

struct Await : ExprOf<ExprKind::Await> {
  const Expr* value = nullptr;
};

struct Yield : ExprOf<ExprKind::Yield> {
  const Expr* value = nullptr;  ///< May be null.
};

// Statements. A target is a Name, Attribute or Subscript, or a Tuple or List of targets, one of which may be Starred.

struct ExprStmt : StmtOf<StmtKind::ExprStmt> {
  const Expr* value = nullptr;
};

/// `targets[0] = targets[1] = value`
struct Assign : StmtOf<StmtKind::Assign> {
  Exprs targets;
  const Expr* value = nullptr;
};

struct AugAssign : StmtOf<StmtKind::AugAssign> {
  const Expr* target = nullptr;  ///< A Name, Attribute or Subscript.
  BinaryOp op{};
  const Expr* value = nullptr;
};

struct AnnAssign : StmtOf<StmtKind::AnnAssign> {
  const Expr* target = nullptr;  ///< A Name, Attribute or Subscript.
  const Expr* annotation = nullptr;
  const Expr* value = nullptr;  ///< May be null.
};

/// The `if` and each `elif` are branches of one node, so a long chain is not a deep tree.
struct If : StmtOf<StmtKind::If> {
  struct Branch {
    const Expr* test = nullptr;
    Block body;
  };

  std::vector<Branch> branches;
  Block orelse;
};

struct While : StmtOf<StmtKind::While> {
  const Expr* test = nullptr;
  Block body;
  Block orelse;
};

struct For : StmtOf<StmtKind::For> {
  const Expr* target = nullptr;
  const Expr* iterable = nullptr;
  Block body;
  Block orelse;
  bool is_async = false;
};

/// The parser admits these two only inside a loop of the same function.
struct Break : StmtOf<StmtKind::Break> {};
struct Continue : StmtOf<StmtKind::Continue> {};

struct Pass : StmtOf<StmtKind::Pass> {};

struct Return : StmtOf<StmtKind::Return> {
  const Expr* value = nullptr;  ///< May be null.
};

struct Assert : StmtOf<StmtKind::Assert> {
  const Expr* test = nullptr;
  const Expr* message = nullptr;  ///< May be null.
};

/// `raise exception from cause`. Both may be null.
struct Raise : StmtOf<StmtKind::Raise> {
  const Expr* exception = nullptr;
  const Expr* cause = nullptr;
};

struct FunctionDef : StmtOf<StmtKind::FunctionDef> {
  Identifier name;
  Exprs decorators;
  std::vector<Parameter> type_parameters;
  std::vector<Parameter> parameters;  ///< Their names are distinct.
  const Expr* returns = nullptr;      ///< May be null.
  Block body;
  bool is_async = false;
  /// The comments above the function and among its decorators, each from its `#` to the end of its line.
  std::vector<Span> comments;

  /// The signature comment, if there is one. Throws CompileError if it is malformed, if there are two, or if it
  /// disagrees with the parameters in count or names; so a bad comment harms only those who use the function.
  std::optional<SignatureComment> signature_comment() const;
};

struct ClassDef : StmtOf<StmtKind::ClassDef> {
  Identifier name;
  Exprs decorators;
  std::vector<Parameter> type_parameters;
  Exprs bases;
  std::vector<Keyword> keywords;
  Block body;
};

/// `import names`, or `from module import names`.
struct Import : StmtOf<StmtKind::Import> {
  struct Alias {
    Identifier name;   ///< Dotted, or "*".
    Identifier alias;  ///< Empty without `as`.
  };

  bool is_from = false;
  std::string module;
  int level = 0;  ///< The number of leading dots.
  std::vector<Alias> names;
};

/// `global names` or `nonlocal names`
struct Global : StmtOf<StmtKind::Global> {
  bool is_nonlocal = false;
  std::vector<Identifier> names;
};

struct Delete : StmtOf<StmtKind::Delete> {
  Exprs targets;
};

struct With : StmtOf<StmtKind::With> {
  struct Item {
    const Expr* context = nullptr;
    const Expr* target = nullptr;  ///< May be null.
  };

  std::vector<Item> items;
  Block body;
};

struct Try : StmtOf<StmtKind::Try> {
  struct Handler {
    const Expr* type = nullptr;  ///< May be null.
    Identifier name;
    Block body;
  };

  Block body;
  std::vector<Handler> handlers;
  Block orelse;
  Block finally;
};

struct Match : StmtOf<StmtKind::Match> {
  struct Case {
    /// Held as the expression that it looks like. `p as n` is a Named, and every sequence is a List.
    const Expr* pattern = nullptr;
    const Expr* guard = nullptr;  ///< May be null.
    Block body;
  };

  const Expr* subject = nullptr;
  std::vector<Case> cases;
};

/// `type name[type_parameters] = value`
struct TypeAlias : StmtOf<StmtKind::TypeAlias> {
  const Name* name = nullptr;
  std::vector<Parameter> type_parameters;
  const Expr* value = nullptr;
};

/// A parsed text. It stays at one address, since spans point at its file.
class Module {
 public:
  explicit Module(SourceFile file) : file_(std::move(file)) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const SourceFile& file() const { return file_; }

  template <class T>
  T* make() {
    auto owner = std::make_unique<T>();
    T* node = owner.get();
    node->kind = T::kKind;
    nodes_.push_back(std::move(owner));
    return node;
  }

  /// Set by `parse_module` and `parse_fragment`.
  Block body;
  /// Set by `parse_expression` and `parse_lambda`.
  const Expr* expression = nullptr;

 private:
  SourceFile file_;
  std::vector<std::unique_ptr<Node>> nodes_;
};

/// Receives the direct children of a node. The defaults descend, so override, look, and call `visit_children` to go on.
class Visitor {
 public:
  virtual ~Visitor() = default;
  virtual void visit(const Expr& expr) { visit_children(expr); }
  virtual void visit(const Stmt& stmt) { visit_children(stmt); }

  void visit_children(const Expr& expr);
  void visit_children(const Stmt& stmt);
  void visit_block(const Block& block);
};

/// Of a tuple or a list that is written out; otherwise null.
const Exprs* written_items(const Expr& expr);

/// The construct in a user's words, for messages: "a dict", "a `with` statement".
std::string_view describe(const Expr& expr);

}  // namespace cudapy::syntax
