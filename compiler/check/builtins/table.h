#pragma once

// The one table of builtins. A row gives a function's parameters, its typing rule and its lowering.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {

/// What the arguments must be, and what they are converted to before the row's lowering sees them.
enum class Rule : uint8_t {
  Constant,   ///< Not a function: naming it gives the value.
  Property,   ///< Likewise, of the object that it is an attribute of.
  Own,        ///< The lowering checks them.
  Numbers,    ///< Any numbers, as they are.
  Integers,   ///< Integers, of their common type.
  Reals,      ///< Real numbers, of their common type.
  Floats,     ///< Real numbers, of their common float type; ints give Python's float.
  Singles,    ///< Real numbers, as float32.
  Inexact,    ///< As Floats, or complex; but Python's numbers give float64, as NumPy's functions do.
  Complexes,  ///< Numbers, of their common complex type.
};

constexpr bool takes_only_reals(Rule rule) {
  return rule == Rule::Reals || rule == Rule::Floats || rule == Rule::Singles;
}

struct Call;

struct Row {
  /// Dotted. The attributes of values are under `number`, `array` and `dtype`.
  std::string name;
  /// See `parse_formals`.
  std::string_view parameters;
  Rule rule = Rule::Own;
  Value (*lower)(Call& call) = nullptr;
  /// For a lowering that several rows share.
  std::string_view detail;
  /// Likewise: an operator, a Special, or 1 for a float32 form.
  int code = 0;
  /// Python's module of that name lacks it: it is CUDA's.
  bool is_extension = false;
};

/// One use of a row.
struct Call {
  Checker& c;
  Builder& b;
  const Row& row;
  /// One for each parameter; Unbound where it was left out.
  std::vector<Operand> args;
  std::vector<Operand> rest;

  bool has(size_t index) const { return !args[index].value.is<Unbound>() && !args[index].value.is<None>(); }
  /// An argument that the rule has made a number.
  const Number& operator[](size_t index) const { return args[index].value.as<Number>(); }
  /// "an argument of `math.sin`"
  std::string role() const;
  /// The row's name as users write it.
  std::string_view name() const;
};

class Rows {
 public:
  /// Adds a row for each of the words in `names`. A word `a=b` names the row `a`, with `b` as its detail; otherwise
  /// the detail is the word itself.
  void add(std::string_view prefix, std::string_view names, std::string_view parameters, Rule rule,
           Value (*lower)(Call&), int code = 0);
  template <class Code>
  void add(std::string_view prefix, std::string_view names, std::string_view parameters, Rule rule,
           Value (*lower)(Call&), Code code) {
    add(prefix, names, parameters, rule, lower, static_cast<int>(code));
  }

  std::vector<Row> rows;
  /// For the rows that are added from now on.
  bool are_extensions = false;
};

void add_python_rows(Rows& rows);
void add_number_rows(Rows& rows);
void add_operator_rows(Rows& rows);
void add_math_rows(Rows& rows);
void add_numpy_rows(Rows& rows);
void add_array_rows(Rows& rows);
void add_reduction_rows(Rows& rows);
void add_maker_rows(Rows& rows);
void add_product_rows(Rows& rows);
void add_cuda_rows(Rows& rows);

/// Whether the table has a row, namespace, exception or refusal of that name.
bool is_known_builtin(std::string_view name);
/// What a dotted name means. Fails, with advice, if it is nothing that a kernel can use.
Value builtin_value(Checker& c, std::string_view name, Span span);
std::optional<Value> builtin_member(Checker& c, std::string_view family, const Operand& self, std::string_view name);
Value call_builtin(Checker& c, std::string_view name, Arguments arguments);
/// The names directly under a namespace.
std::vector<std::string> members_of(std::string_view prefix);

// Lowerings and helpers that several files share.

/// CUDA's function `row.detail`, on all the arguments.
Value lower_math(Call& call);
/// The function `row.detail` of library.py, on all the arguments. A number comes back in their precision.
Value lower_library(Call& call);
/// `isnan`, `isinf`, `isfinite` or `signbit`, of any number.
Value lower_predicate(Call& call);
Value lower_isclose(Call& call);
Value lower_divmod(Call& call);
/// Fails unless the argument is an array with rows of one length.
Array array_of(Call& call, const Operand& maybe);
/// The same, for its extents alone.
Array outline_of(Call& call, const Operand& array);
/// NumPy's functions never give a Python float.
Number strong(Number x);
/// What NumPy does for `op`: the sum or product of two bools is a bool.
syntax::BinaryOp numpy_operator(syntax::BinaryOp op, const Number& x, const Number& y);
/// `x` rounded to a whole float by the function `name`.
Number round_with(Builder& b, std::string_view name, const Number& x);
/// The float that a string such as "inf" spells.
Number number_in_text(Checker& c, const Operand& text);
/// `min` or `max` of the items of an iterable.
Value extreme_item(Checker& c, bool largest, const Operand& iterable, const Operand& key, const Operand& otherwise);

}  // namespace cudapy::check
