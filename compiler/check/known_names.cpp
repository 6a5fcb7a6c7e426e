#include "compiler/check/known_names.h"

#include <limits>
#include <numbers>

namespace cudapy::check {

std::optional<DataType> python_type_named(std::string_view dotted) {
  const auto type = [](Scalar scalar) { return DataType{DataType::Kind::Value, {scalar}, 0, scalar != Scalar::Bool}; };
  if (dotted == "builtins.bool") return type(Scalar::Bool);
  if (dotted == "builtins.int") return type(Scalar::Int64);
  if (dotted == "builtins.float") return type(Scalar::Float64);
  if (dotted == "builtins.complex") return type(Scalar::Complex128);
  return std::nullopt;
}

std::optional<double> real_constant_named(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "tau") return 2 * std::numbers::pi;
  if (name == "e") return std::numbers::e;
  if (name == "euler_gamma") return std::numbers::egamma;
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

}  // namespace cudapy::check
