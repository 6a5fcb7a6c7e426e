// Products of vectors and matrices, and `np.linalg`, whose factorisations are in library.py.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/check/builtins/table.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

constexpr int64_t kLargestFactored = 8;
constexpr int64_t kLargestDiagonalised = 3;

Value with_last_extent(Value formula, ir::Expr extent) {
  const int last = rank_of(formula) - 1;
  for_views(formula, [&](Array& view) { view.axes[last].extent = extent; });
  return formula;
}

// The sum of products along the last axis of each.
Value contract(Checker& c, const Value& x, const Value& y) {
  const ir::Expr first = extents_of(x).back();
  const ir::Expr second = extents_of(y).back();
  want_extents(c.b, {first, second});
  require_equal(c, first, second, "the axes of a product have different lengths");
  const ir::Expr length = ir::as_integer(second) ? second : first;
  const Value products = ufunc_formula(c, "multiply", {with_last_extent(x, length), with_last_extent(y, length)});
  const Scalar type = scalar_of(products);
  const bool is_half = is_float(type) && size_bytes(type) == 2;
  if (!is_half) return reduce(c, products, {"sum", {rank_of(products) - 1}, false, type});
  const Value single = contract(c, converted(c.b, x, Scalar::Float32), y);
  return single.is<Number>() ? single : finish(c, converted(c.b, single, type));
}

Value with_last_two_swapped(const Value& formula) {
  std::vector<int> order(rank_of(formula));
  for (size_t axis = 0; axis < order.size(); ++axis) order[axis] = static_cast<int>(axis);
  std::swap(order[order.size() - 1], order[order.size() - 2]);
  return with_axes(formula, order);
}

Value with_rank_from(Call& call, size_t index, int least) {
  Value formula = as_formula(call.c, call.args[index]);
  if (rank_of(formula) >= least) return formula;
  call.b.fail(Problem::ShapeMismatch, call.args[index].span,
              fmt::format("`{}` needs at least {} here, but {}", call.name(), counted(least, "dimension"),
                          what_is(call.args[index])),
              "give it an array of that many");
}

Value conjugated(Checker& c, const Value& formula) {
  return is_complex(scalar_of(formula)) ? ufunc_formula(c, "conj", {formula}) : formula;
}

Value lower_product(Call& call) {
  Checker& c = call.c;
  const std::string_view name = call.row.detail;
  const Value x = with_rank_from(call, 0, name == "matvec" ? 2 : 1);
  const Value y = with_rank_from(call, 1, name == "vecmat" ? 2 : 1);
  const Value result =
      name == "matmul"   ? matrix_product(c, x, y)
      : name == "vecdot" ? contract(c, conjugated(c, x), y)
      : name == "matvec" ? contract(c, x, with_new_axis(c.b, y, rank_of(y) - 1))
                         : contract(c, with_new_axis(c.b, conjugated(c, x), rank_of(x) - 1), with_last_two_swapped(y));
  return into_out(c, result, call.args[2]);
}

Value lower_outer(Call& call) {
  const auto flat = [&](size_t index) {
    const Value formula = as_formula(call.c, call.args[index]);
    if (rank_of(formula) == 1) return formula;
    Elements elements = elements_of(call.c, {formula, call.args[index].span});
    elements.shape = {count_of(elements.shape)};
    return small_array(call.c, elements);
  };
  const Value column = with_new_axis(call.b, flat(0), 1);
  return into_out(call.c, apply_ufunc(call.c, "multiply", {column, flat(1)}), call.args[2]);
}

Value lower_cross(Call& call) {
  Checker& c = call.c;
  std::vector<Value> both{with_rank_from(call, 0, 1), with_rank_from(call, 1, 1)};
  want_extents(c.b, {extents_of(both[0]).back(), extents_of(both[1]).back()});
  const Scalar type = common_scalar(both);
  // A vector of two has 0 for its third part.
  const auto is_plane = [](const Value& each) { return ir::as_integer(extents_of(each).back()) == 2; };
  const bool are_plane = std::ranges::all_of(both, is_plane);
  for (Value& each : both) {
    if (!are_plane) {
      require_equal(c, extents_of(each).back(), c.b.integer(3), "`cross` takes vectors of 3, or two of 2");
      each = with_last_extent(each, c.b.integer(3));
    }
    each = small_array(c, elements_of(c, {each, c.b.span}, type));
  }
  return call_library(c, are_plane ? "cross_in_plane" : "cross", both);
}

Value lower_trace(Call& call) {
  const Value diagonal = call_builtin(call.c, "numpy.diagonal", {{call.args[0], call.args[1]}});
  return reduce(call.c, as_formula(call.c, {diagonal, call.b.span}), {"sum", {rank_of(diagonal) - 1}});
}

Value as_inexact(Checker& c, const Value& formula) {
  return is_inexact(scalar_of(formula)) ? formula : converted(c.b, formula, Scalar::Float64);
}

Value lower_norm(Call& call) {
  Checker& c = call.c;
  Value x = as_inexact(c, as_formula(c, call.args[0]));
  want_extents(c.b, extents_of(x));
  const std::vector<int> axes = axes_argument(c, call.args[2], rank_of(x));
  const auto over_axes = [&](std::string_view function, const Value& terms) {
    return reduce(c, terms, {function, axes, flag_argument(c, call.args[3])});
  };
  const Value& order = call.args[1].value;
  const bool is_frobenius = !call.has(1) || (literal_text(order) == "fro" && axes.size() == 2);
  const std::optional<double> power =
      order.is<Number>() ? ir::as_real(convert(c.b, order.as<Number>(), Grade::Float64).real) : std::nullopt;
  if (!is_frobenius && (!power || axes.size() != 1))
    unsupported(c, call.args[1].span, "this `ord`", "a vector takes a constant number, and a matrix None or \"fro\"");
  if (is_frobenius || power == 2) {
    const auto square = [&](const char* part) {
      return ufunc_formula(c, "square", {is_complex(scalar_of(x)) ? ufunc_formula(c, part, {x}) : x});
    };
    const Value squares =
        is_complex(scalar_of(x)) ? ufunc_formula(c, "add", {square("real"), square("imag")}) : square("");
    return apply_ufunc(c, "sqrt", {over_axes("sum", squares)});
  }
  x = ufunc_formula(c, "abs", {x});
  if (std::isinf(*power) || power == 1) return over_axes(power == 1 ? "sum" : *power > 0 ? "max" : "min", x);
  const auto real = [&](double value) { return make_number(Grade::PyFloat, c.b.pool.real(value)); };
  if (power == 0) return over_axes("sum", converted(c.b, ufunc_formula(c, "not_equal", {x, real(0)}), scalar_of(x)));
  const Value total = over_axes("sum", ufunc_formula(c, "power", {x, real(*power)}));
  const Value root = ufunc_formula(c, "power", {total, real(1 / *power)});
  // The root's slope at 0 is infinite, and would make the gradient NaN.
  return *power < 0 ? finish(c, root)
                    : apply_ufunc(c, "where", {ufunc_formula(c, "equal", {total, real(0)}), real(0), root});
}

Scalar factoring_type(Call& call, const Value& formula) {
  const Scalar type = scalar_of(formula);
  if (is_float(type) && size_bytes(type) == 2)
    unsupported(call.c, call.b.span, fmt::format("`{}` of 16-bit floats", call.name()),
                "convert them with `.astype(np.float32)`");
  return is_inexact(type) ? type : Scalar::Float64;
}

// A copy that the library may change.
Elements square_matrix(Call& call, int64_t largest) {
  const Value formula = as_formula(call.c, call.args[0]);
  Elements matrix = elements_of(call.c, {formula, call.args[0].span}, factoring_type(call, formula));
  const Shape& shape = matrix.shape;
  if (shape.size() == 2 && shape[0] == shape[1] && shape[0] >= 1 && shape[0] <= largest) return matrix;
  call.b.fail(Problem::ShapeMismatch, call.args[0].span,
              fmt::format("in a kernel, `{0}` takes one square matrix of at most {1} x {1}, but this has the shape {2}",
                          call.name(), largest, shape_text(as_extents(call.b, shape))),
              "give each thread one matrix; for larger ones, call `cp.linalg` outside the kernel");
}

// The library gives a result, and whether there is one.
Value unless_failed(Call& call, const Value& outcome, const char* message) {
  call.b.check(outcome.items[1].as<Number>().real, "LinAlgError", message);
  return outcome.items[0];
}

Value lower_determinant(Call& call) {
  const Elements matrix = square_matrix(call, kLargestFactored);
  return wrapped_to(call.b, call_library(call.c, "determinant", {small_array(call.c, matrix)}).as<Number>(),
                    matrix.type);
}

Value lower_inverse(Call& call) {
  const Value matrix = small_array(call.c, square_matrix(call, kLargestFactored));
  return unless_failed(call, call_library(call.c, "inverse", {matrix}), "Singular matrix");
}

Value lower_solve(Call& call) {
  Checker& c = call.c;
  const Elements matrix = square_matrix(call, kLargestFactored);
  const Value given = with_rank_from(call, 1, 1);
  const Scalar type = common_scalar(matrix.type, factoring_type(call, given));
  const Elements right = elements_of(c, {given, call.args[1].span}, type);
  if (right.shape.size() > 2) unsupported(c, call.args[1].span, "solving for a stack of matrices", "solve for each");
  require_equal(c, c.b.integer(matrix.shape[0]), c.b.integer(right.shape[0]),
                "the two sides have different numbers of rows");
  const Value left = finish(c, converted(c.b, small_array(c, matrix), type));
  return unless_failed(call, call_library(c, "solve", {left, small_array(c, right)}), "Singular matrix");
}

Value lower_cholesky(Call& call) {
  const bool is_upper = flag_argument(call.c, call.args[2]);
  const Value matrix = small_array(call.c, square_matrix(call, kLargestFactored));
  const auto adjoint_if_upper = [&](const Value& each) {
    return is_upper ? finish(call.c, conjugated(call.c, with_last_two_swapped(each))) : each;
  };
  return adjoint_if_upper(unless_failed(call, call_library(call.c, "cholesky", {adjoint_if_upper(matrix)}),
                                        "Matrix is not positive definite"));
}

Value real_matrix(Call& call) {
  const Elements matrix = square_matrix(call, kLargestDiagonalised);
  if (is_complex(matrix.type))
    unsupported(call.c, call.b.span, fmt::format("`{}` of a complex matrix", call.name()),
                "call `cp.linalg` outside the kernel");
  return small_array(call.c, matrix);
}

Value unless_kinked(Call& call, const Value& outcome) {
  // It folds away unless the kernel is being differentiated.
  const Override always(call.b.checked, true);
  call.b.check(outcome.items[1].as<Number>().real, "ValueError",
               "cannot differentiate the vectors where two values are equal; make them differ a little, or write the "
               "kernel's gradient with `@cp.custom_vjp`. For the rotation `u @ vh`, start from the matrix and repeat "
               "`r = (r + np.linalg.inv(r).T) / 2`");
  return outcome.items[0];
}

Value lower_eigh(Call& call) {
  const std::string triangle = call.has(1) ? literal_text(call.args[1].value).value_or("") : "L";
  if (triangle != "L" && triangle != "U")
    call.b.fail(Problem::WrongValue, call.args[1].span, "`UPLO` must be \"L\" or \"U\"",
                "leave it out for a symmetric matrix");
  const Value matrix = real_matrix(call);
  Value result =
      unless_kinked(call, call_library(call.c, "eigh", {triangle == "U" ? with_last_two_swapped(matrix) : matrix}));
  result.as<Tuple>().names = {"eigenvalues", "eigenvectors"};
  return call.row.detail == "eigh" ? result : result.items[0];
}

Value lower_svd(Call& call) {
  Value result = unless_kinked(
      call, unless_failed(call, call_library(call.c, "svd", {real_matrix(call)}), "SVD did not converge"));
  result.as<Tuple>().names = {"U", "S", "Vh"};
  return call.args[2].value.is<Unbound>() || flag_argument(call.c, call.args[2]) ? result : result.items[1];
}

}  // namespace

Value matrix_product(Checker& c, const Value& x, const Value& y) {
  if (rank_of(x) == 0 || rank_of(y) == 0)
    c.b.fail(Problem::WrongOperand, c.b.span, "`@` takes arrays, and not single numbers",
             "to scale an array, write `*`");
  if (rank_of(y) == 1) return contract(c, x, y);
  const Value columns = with_last_two_swapped(y);
  if (rank_of(x) == 1) return contract(c, x, columns);
  return contract(c, with_new_axis(c.b, x, rank_of(x) - 1), with_new_axis(c.b, columns, rank_of(y) - 2));
}

Value dot_product(Checker& c, const Value& x, const Value& y) {
  if (rank_of(x) == 0 || rank_of(y) == 0) {
    // Unlike a ufunc, it takes Python's numbers for NumPy's widest.
    const auto typed = [&](const Value& each) { return converted(c.b, each, scalar_of(each)); };
    return apply_ufunc(c, "multiply", {typed(x), typed(y)});
  }
  if (rank_of(y) == 1) return contract(c, x, y);
  Value rows = x;
  for (int axis = 1; axis < rank_of(y); ++axis) rows = with_new_axis(c.b, std::move(rows), rank_of(x) - 1);
  return contract(c, rows, with_last_two_swapped(y));
}

void add_product_rows(Rows& rows) {
  rows.add("numpy", "matmul vecdot matvec vecmat", "x1, x2, out?", Rule::Own, lower_product);
  rows.add("numpy", "outer", "a, b, out?", Rule::Own, lower_outer);
  rows.add("numpy", "cross", "a, b", Rule::Own, lower_cross);
  for (const char* prefix : {"array", "numpy"}) rows.add(prefix, "trace", "a, offset?", Rule::Own, lower_trace);
  rows.add("numpy.linalg", "norm", "x, ord?, axis?, keepdims?", Rule::Own, lower_norm);
  rows.add("numpy.linalg", "det", "a", Rule::Own, lower_determinant);
  rows.add("numpy.linalg", "inv", "a", Rule::Own, lower_inverse);
  rows.add("numpy.linalg", "solve", "a, b", Rule::Own, lower_solve);
  rows.add("numpy.linalg", "cholesky", "a, *_, upper?", Rule::Own, lower_cholesky);
  rows.add("numpy.linalg", "eigh eigvalsh", "a, UPLO?", Rule::Own, lower_eigh);
  rows.add("numpy.linalg", "svd", "a, full_matrices?, compute_uv?", Rule::Own, lower_svd);
}

}  // namespace cudapy::check
