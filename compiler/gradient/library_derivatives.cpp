// What is known of the functions of check/builtins/library.py. One that is not named here refuses a differentiated
// value.

#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "compiler/gradient/derivatives.h"
#include "compiler/gradient/formulas.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

struct Complex {
  Real re;
  Real im;

  Complex constant(double value) const { return {re.constant(value), re.constant(0)}; }
  Complex conjugate() const { return {re, -im}; }
  Complex times_i() const { return {-im, re}; }
  Complex operator-() const { return {-re, -im}; }
  Complex operator+(double more) const { return {re + more, im}; }
  Complex operator*(Complex other) const { return {re * other.re - im * other.im, re * other.im + im * other.re}; }
  Complex operator*(double factor) const { return {re * factor, im * factor}; }
  Expr is_zero() const { return re.pool->both(re.is_zero(), im.is_zero()); }

  Complex inverse() const {
    const Real size = re(Math::Hypot, im);
    return {re / size / size, -im / size / size};
  }
  Complex cos() const { return {re(Math::Cos) * im(Math::Cosh), -re(Math::Sin) * im(Math::Sinh)}; }
  Complex sin() const { return {re(Math::Sin) * im(Math::Cosh), re(Math::Cos) * im(Math::Sinh)}; }
  Complex cosh() const { return times_i().cos(); }
  Complex sinh() const { return -times_i().sin().times_i(); }
  Complex log() const { return {re(Math::Hypot, im)(Math::Log), im(Math::Atan2, re)}; }
};

Complex choose_complex(Expr condition, Complex then, Complex otherwise) {
  return {choose(condition, then.re, otherwise.re), choose(condition, then.im, otherwise.im)};
}

/// The derivative of `w = f(z)`.
using Holomorphic = Complex (*)(Complex z, Complex w);

const std::map<std::string_view, Holomorphic>& holomorphic_functions() {
  static const std::map<std::string_view, Holomorphic> table = {
      {"exp", [](Complex, Complex w) { return w; }},
      {"log", [](Complex z, Complex) { return z.inverse(); }},
      {"log2", [](Complex z, Complex) { return z.inverse() * std::numbers::log2e; }},
      {"log10", [](Complex z, Complex) { return z.inverse() * std::numbers::log10e; }},
      {"sqrt", [](Complex, Complex w) { return w.inverse() * 0.5; }},
      {"sin", [](Complex z, Complex) { return z.cos(); }},
      {"cos", [](Complex z, Complex) { return -z.sin(); }},
      {"tan", [](Complex, Complex w) { return w * w + 1; }},
      {"sinh", [](Complex z, Complex) { return z.cosh(); }},
      {"cosh", [](Complex z, Complex) { return z.sinh(); }},
      {"tanh", [](Complex, Complex w) { return -(w * w) + 1; }},
      {"asin", [](Complex, Complex w) { return w.cos().inverse(); }},
      {"acos", [](Complex, Complex w) { return -w.sin().inverse(); }},
      {"atan", [](Complex z, Complex) { return (z * z + 1).inverse(); }},
      {"asinh", [](Complex, Complex w) { return w.cosh().inverse(); }},
      {"acosh", [](Complex, Complex w) { return w.sinh().inverse(); }},
      {"atanh", [](Complex z, Complex) { return (-(z * z) + 1).inverse(); }}};
  return table;
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_constant_in_steps(std::string_view name) {
  return is_among(name, {"round_float", "spacing", "ulp", "adjoint_mark"});
}

// The number of float operands that its rule expects; 0 if it has none.
size_t operands_of_rule(std::string_view name) {
  if (name == "power") return 4;
  return holomorphic_functions().contains(name) || is_among(name, {"logaddexp", "logaddexp2", "rect", "slope_mark"})
             ? 2
             : 0;
}

// The slopes of `z ** p` in both. Where z is 0 they are the limits, for a real exponent of at least 1.
std::array<Complex, 2> slopes_of_power(Complex z, Complex p, Complex w) {
  const Complex at_zero = choose_complex((p + -1).is_zero(), z.constant(1), z.constant(0));
  return {choose_complex(z.is_zero(), at_zero, p * w * z.inverse()),
          choose_complex(z.is_zero(), z.constant(0), w * z.log())};
}

}  // namespace

bool is_in_library(const Function& function) {
  return function.span.file != nullptr && function.span.file->name() == kLibraryFile;
}

bool is_seen_through(const Function& function) {
  const auto can_vary = [](Expr param) { return param->type.is_float() || param->type.is_pointer(); };
  return !is_in_library(function) || std::ranges::none_of(function.params, can_vary) ||
         is_among(function.name, {"add_chunks", "add_compensated", "add_with_feedback", "copy_overlapping", "element",
                                  "frexp", "modf", "sinc"});
}

bool has_declared_derivative(const Function& function) {
  if (!is_in_library(function)) return false;
  const auto is_alike = [&](Expr param) { return param->type.is_float() && param->type == function.params[0]->type; };
  return is_constant_in_steps(function.name) ||
         (operands_of_rule(function.name) == function.params.size() && std::ranges::all_of(function.params, is_alike));
}

std::span<const Expr> varying_operands(const Function& callee, std::span<const Expr> operands) {
  return operands.subspan(is_constant_in_steps(callee.name) ? operands.size() : is_slope_mark(callee) ? 1 : 0);
}

bool is_slope_mark(const Function& function) { return is_in_library(function) && function.name == "slope_mark"; }

bool is_adjoint_mark(const Function& function) { return is_in_library(function) && function.name == "adjoint_mark"; }

std::vector<Share> Rules::shares(const Function& callee, std::span<const Expr> operands, std::span<const Expr> results,
                                 std::span<const Expr> adjoints) {
  const std::string_view name = callee.name;
  if (is_constant_in_steps(name)) return {};
  if (name == "slope_mark") return {{operands[1], adjoints[0]}};
  const auto real = [&](Expr e) { return Real{&pool_, e}.as(operands[0]->type); };
  const Complex z{real(operands[0]), real(operands[1])};
  if (name.starts_with("logaddexp")) {
    const Math power = name == "logaddexp" ? Math::Exp : Math::Exp2;
    const auto slope = [&](Real own, Real other) {
      return choose(own.equals(other), own.constant(0.5), 1 / (1 + (other - own)(power))).e;
    };
    const Expr adjoint = real(adjoints[0]).e;
    return {{operands[0], scaled(adjoint, slope(z.re, z.im))}, {operands[1], scaled(adjoint, slope(z.im, z.re))}};
  }
  const Complex w{real(results[0]), real(results[1])};
  const Complex g{real(adjoints[0]), real(adjoints[1])};
  std::vector<Share> all;
  const auto add = [&](Complex share) {
    for (const Real part : {share.re, share.im})
      all.push_back({operands[all.size()], unless_zero(g.is_zero(), part.e)});
  };
  if (name == "rect") {
    add({g.re * z.im(Math::Cos) + g.im * z.im(Math::Sin), g.im * w.re - g.re * w.im});
  } else if (name == "power") {
    for (const Complex slope : slopes_of_power(z, {real(operands[2]), real(operands[3])}, w))
      add(g * slope.conjugate());
  } else {
    add(g * holomorphic_functions().at(name)(z, w).conjugate());
  }
  return all;
}

}  // namespace cudapy::gradient
