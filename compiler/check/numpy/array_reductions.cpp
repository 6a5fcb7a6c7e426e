// Reductions of formulas. A long one is a plain counted loop, in a form that the optimiser can share among lanes.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/ir/may_be_nan.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;

/// The elements that one result is made of.
class Terms {
 public:
  Terms(Checker& c, const Value& formula, const Extents& outer) : c_(c), b_(c.b), formula_(formula), outer_(outer) {
    const Extents all = extents_of(formula);
    extents_.assign(all.begin() + std::ssize(outer), all.end());
  }

  Number total(BinaryOp op, Scalar type) {
    const auto combine = [&](const Number& x, const Number& y) { return combined(op, x, y); };
    const Number start = wrapped_to(b_, make_int(b_.integer(op == BinaryOp::Mul ? 1 : 0)), type);
    if (small_shape(extents_)) {
      std::vector<Number> all;
      run({}, [&](const Number& x, Expr /*index*/, const Running& /*so_far*/) { return all.push_back(x), Running(); });
      if (all.empty()) return start;
      return op == BinaryOp::Add ? pairwise_sum(all) : in_order(all, combine);
    }
    if (op == BinaryOp::Add && is_inexact(type) && !b_.module.fastmath) return accurate_sum(type);
    return run({start}, [&](const Number& x, Expr /*index*/, const Running& so_far) {
      return Running{combine(so_far[0], x)};
    })[0];
  }

  Number truth_value(bool all) {
    const Running found = run({make_int(b_.integer(0))}, [&](const Number& x, Expr /*index*/, const Running& so_far) {
      const Expr decides = all ? b_.pool.logical_not(truth(b_, x)) : truth(b_, x);
      return Running{raised(so_far[0], decides)};
    });
    return make_bool(all ? b_.pool.logical_not(truth(b_, found[0])) : truth(b_, found[0]));
  }

  Number extreme_value(bool largest) {
    return run({weakest(largest)}, [&](const Number& x, Expr /*index*/, const Running& so_far) {
      const Expr best = so_far[0].real;
      const Expr next = x.is_integral() ? b_.pool.make(largest ? Op::Max : Op::Min, {best, comparable(x)})
                                        : b_.pool.select(wins(largest, x.real, best), x.real, best);
      return Running{make_number(so_far[0].grade, b_.let(next))};
    })[0];
  }

  Number extreme_index(bool largest) {
    return run({weakest(largest), make_int(b_.integer(0))}, [&](const Number& x, Expr index, const Running& so_far) {
      const Expr replaces = b_.let(wins(largest, comparable(x), so_far[0].real));
      return Running{make_number(so_far[0].grade, b_.let(b_.pool.select(replaces, comparable(x), so_far[0].real))),
                     make_int(b_.let(b_.pool.select(replaces, index, so_far[1].real)))};
    })[1];
  }

 private:
  Running run(Running start, FunctionRef<Running(const Number& x, Expr index, const Running& so_far)> step) {
    return run_over(c_, extents_, std::move(start), [&](const Extents& inner, const Running& so_far) {
      Extents position = outer_;
      Expr index = b_.integer(0);
      for (size_t axis = 0; axis < inner.size(); ++axis) {
        position.push_back(inner[axis]);
        index = b_.shallow(b_.pool.add(b_.pool.mul(index, extents_[axis]), inner[axis]));
      }
      return step(element_in(c_, formula_, position), index, so_far);
    });
  }

  Number combined(BinaryOp op, const Number& x, const Number& y) {
    const Override unchecked(b_.checked, false);
    const bool are_bools = x.grade == Grade::Bool && y.grade == Grade::Bool;
    Value result = binary(b_, !are_bools ? op : op == BinaryOp::Add ? BinaryOp::BitOr : BinaryOp::BitAnd, x, y);
    b_.shallow(result);
    return result.as<Number>();
  }

  static Number in_order(std::span<const Number> all, FunctionRef<Number(const Number&, const Number&)> combine) {
    Number result = all[0];
    for (const Number& x : all.subspan(1)) result = combine(result, x);
    return result;
  }

  // Eight sums side by side keep the error as small as NumPy's.
  Number pairwise_sum(std::span<const Number> all) {
    constexpr size_t kLanes = 8;
    const auto add = [&](const Number& x, const Number& y) { return combined(BinaryOp::Add, x, y); };
    if (all.size() < kLanes) return in_order(all, add);
    const size_t whole = all.size() / kLanes * kLanes;
    std::vector<Number> sums(all.begin(), all.begin() + kLanes);
    for (size_t i = kLanes; i < whole; ++i) sums[i % kLanes] = add(sums[i % kLanes], all[i]);
    for (; sums.size() > 1; sums.resize(sums.size() / 2)) {
      for (size_t i = 0; i < sums.size() / 2; ++i) sums[i] = add(sums[2 * i], sums[2 * i + 1]);
    }
    sums.insert(sums.end(), all.begin() + static_cast<ptrdiff_t>(whole), all.end());
    return in_order(sums, add);
  }

  // Short runs are added up plainly, as NumPy's are, so most steps cost what those of a plain loop do. Their sums are
  // added up in double, beside what each such addition has lost if they are doubles themselves.
  Number accurate_sum(Scalar type) {
    constexpr int64_t kRun = 16;
    ir::Pool& pool = b_.pool;
    const auto add = [&](const Number& x, const Number& y) { return combined(BinaryOp::Add, x, y); };
    const auto zero_in = [&](Grade grade) { return convert(b_, make_int(b_.integer(0)), grade, is_complex(type)); };
    const Number zero = zero_in(Grade::Float64);
    if (b_.module.reorder)
      return run({zero}, [&](const Number& x, Expr, const Running& so_far) { return Running{add(so_far[0], x)}; })[0];
    // The running values are the present run, the total of those before it, and for doubles what that has lost.
    const auto after_run = [&](Running sums) {
      const Number total = add(sums[1], sums[0]);
      if (sums.size() > 2)
        sums[2] = add(sums[2], combined(BinaryOp::Sub, sums[0], combined(BinaryOp::Sub, total, sums[1])));
      sums[1] = total;
      return sums;
    };
    Running start{zero_in(grade_of(type)), zero};
    if (grade_of(type) == Grade::Float64) start.push_back(zero);
    const Running found = after_run(run(start, [&](const Number& x, Expr index, Running next) {
      const Expr begins = pool.equal(pool.both(index, b_.integer(kRun - 1)), b_.integer(0));
      Running at_beginning = after_run(next);
      at_beginning[0] = x;
      next[0] = add(next[0], x);
      for (size_t i = 0; i < next.size(); ++i) {
        const std::string_view name = i == 2 ? ir::kMayBeNan : "";
        next[i].real = b_.let(pool.select(begins, at_beginning[i].real, next[i].real), name);
        if (is_complex(type)) next[i].imag = b_.let(pool.select(begins, at_beginning[i].imag, next[i].imag), name);
      }
      return next;
    }));
    if (found.size() == 2) return found[1];
    const auto mended = [&](Expr sum, Expr lost) {
      lost = b_.let(lost, ir::kMayBeNan);
      return pool.select(pool.math(ir::Math::Isfinite, ir::kBool, {lost}), pool.add(sum, lost), sum);
    };
    return make_number(Grade::Float64, mended(found[1].real, found[2].real),
                       is_complex(type) ? mended(found[1].imag, found[2].imag) : nullptr);
  }

  Number raised(const Number& flag, Expr condition) {
    return make_int(b_.shallow(b_.pool.make(Op::Max, {flag.real, b_.pool.convert(condition, ir::kInt64)})));
  }

  Expr comparable(const Number& x) { return x.grade == Grade::Bool ? b_.pool.convert(x.real, ir::kInt64) : x.real; }

  // The first of equals is kept, and so is the first NaN.
  Expr wins(bool largest, Expr offered, Expr best) {
    ir::Pool& pool = b_.pool;
    const Expr loses = largest ? pool.less_equal(offered, best) : pool.less_equal(best, offered);
    return pool.both(pool.logical_not(loses), pool.equal(best, best));
  }

  // What any element replaces or equals.
  Number weakest(bool largest) {
    const Grade grade = std::max(grade_of(scalar_of(formula_)), Grade::Int);
    const ir::Type type = type_of(grade);
    if (type.is_float()) return make_number(grade, b_.pool.real(largest ? -HUGE_VAL : HUGE_VAL, type));
    if (grade == Grade::UInt64) return make_number(grade, b_.pool.integer(largest ? 0 : -1, type));
    return make_int(b_.integer(largest ? INT64_MIN : INT64_MAX));
  }

  Checker& c_;
  Builder& b_;
  const Value& formula_;
  const Extents& outer_;
  Extents extents_;
};

bool is_total(std::string_view function) { return function == "sum" || function == "prod"; }

Scalar reduced_type(const Reduction& how, Scalar type) {
  if (how.function == "any" || how.function == "all") return Scalar::Bool;
  if (how.function.starts_with("arg")) return Scalar::Int64;
  if (!is_total(how.function) || is_inexact(type) || how.type) return how.type.value_or(type);
  return is_unsigned(type) ? Scalar::UInt64 : Scalar::Int64;
}

void require_orderable(Checker& c, const Value& formula, const Reduction& how) {
  if (is_complex(scalar_of(formula))) {
    c.b.fail(Problem::ComplexAsReal, c.b.span, fmt::format("`{}` of complex numbers is unsupported", how.function),
             "take their `.real`, their `.imag` or `abs()` of them");
  }
  for (const int axis : how.axes) {
    c.b.check(c.b.pool.less(c.b.integer(0), extents_of(formula)[axis]), "ValueError",
              Message(fmt::format("{}() of an empty array", how.function)));
  }
}

}  // namespace

Value reduce(Checker& c, const Value& formula, const Reduction& how) {
  Builder& b = c.b;
  const bool is_order = how.function.ends_with("min") || how.function.ends_with("max");
  if (is_order) require_orderable(c, formula, how);
  const Scalar type = reduced_type(how, scalar_of(formula));
  const Extents all = extents_of(formula);
  std::vector<int> order;
  Extents kept;
  for (int axis = 0; axis < std::ssize(all); ++axis) {
    if (std::ranges::binary_search(how.axes, axis)) continue;
    order.push_back(axis);
    kept.push_back(all[axis]);
  }
  order.insert(order.end(), how.axes.begin(), how.axes.end());
  if (!kept.empty()) want_extents(b, all);
  Value terms = with_axes(is_total(how.function) ? converted(b, formula, type) : formula, order);
  Value result = make_lazy(b, {Lazy::Kind::Reduced, std::string(how.function)}, type, kept, {std::move(terms)});
  for (size_t i = 0; how.keeps_axes && i < how.axes.size(); ++i)
    result = with_new_axis(b, std::move(result), how.axes[i]);
  return finish(c, std::move(result));
}

Number reduced_element(Checker& c, const Value& lazy, const Extents& position) {
  const std::string& function = lazy.as<Lazy>().function;
  const Scalar type = scalar_of(lazy);
  Terms terms(c, lazy.items[1], position);
  const bool largest = function.ends_with("max");
  const Number result = is_total(function) ? terms.total(function == "sum" ? BinaryOp::Add : BinaryOp::Mul, type)
                        : function.starts_with("arg") ? terms.extreme_index(largest)
                        : function.starts_with('m')   ? terms.extreme_value(largest)
                                                      : terms.truth_value(function == "all");
  // A single 16-bit float computes as float32 from here on anyway.
  const bool stays_single = position.empty() && is_total(function) && is_float(type) && size_bytes(type) == 2;
  return wrapped_to(c.b, result, stays_single ? Scalar::Float32 : type);
}

int axis_argument(Checker& c, const Operand& given, int rank) {
  const int64_t axis = constant(c, given, "an axis");
  if (axis < -rank || axis >= rank) {
    c.b.fail(Problem::IndexOutOfRange, given.span,
             fmt::format("an array of {} has no axis {}", counted(rank, "dimension"), axis), "axes count from 0");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> axes_argument(Checker& c, const Operand& given, int rank) {
  std::vector<int> axes;
  if (given.value.is<Unbound>() || given.value.is<None>()) {
    for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
    return axes;
  }
  for (const Value& each : given.value.is<Tuple>() ? given.value.items : std::vector{given.value})
    axes.push_back(axis_argument(c, {each, given.span}, rank));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end())
    c.b.fail(Problem::WrongValue, given.span, "an axis is named twice", "name each once");
  return axes;
}

bool flag_argument(Checker& c, const Operand& given) {
  return !given.value.is<Unbound>() && constant(c, given, "this option") != 0;
}

}  // namespace cudapy::check
