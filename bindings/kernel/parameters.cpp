#include "bindings/kernel/parameters.h"

#include <fmt/core.h>

#include "bindings/kernel/pattern.h"
#include "bindings/kernel/values.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"
#include "compiler/support/suggest.h"

namespace cudapy::bindings {
namespace {

using ParameterKind = check::Parameter::Kind;

Ref literal_value(const syntax::Expr* expression) {
  if (expression == nullptr) return {};
  try {
    return call_back("literal_eval", fmt::format("({})", expression->span.text()));
  } catch (const PythonError&) {
    take_conversion_error();
    return {};
  }
}

}  // namespace

Parameters::Parameters(std::vector<check::Declaration> overloads, const check::FunctionSource& source,
                       PyObject* function)
    : overloads_(std::move(overloads)), function_(function) {
  for (const check::Parameter& parameter : list()) {
    names_.push_back(checked(PyUnicode_InternFromString(parameter.name.c_str())));
    if (parameter.kind == ParameterKind::PositionalOnly || parameter.kind == ParameterKind::Normal) ++positional_count_;
  }
  if (function != nullptr) {
    code_ = Ref::borrow(PyFunction_GET_CODE(function));
    return;
  }
  for (const syntax::Parameter& parameter : static_cast<const syntax::FunctionDef*>(source.definition)->parameters) {
    literal_defaults_.push_back(literal_value(parameter.default_value));
  }
}

const check::Parameter* Parameters::first_untyped() const {
  for (const check::Parameter& parameter : list()) {
    if (!parameter.type || parameter.kind == ParameterKind::VarPositional) return &parameter;
  }
  return nullptr;
}

void Parameters::bind(const CallArguments& call, std::vector<Ref>& bound) const {
  const size_t count = names_.size();
  const size_t given = std::min(call.positional_count, positional_count_);
  for (size_t i = 0; i < given; ++i) bound.push_back(Ref::borrow(call.values[i]));
  if (given == count && call.positional_count == count && call.keywords == nullptr) return;
  bound.resize(count);
  if (positional_count_ < count && list()[positional_count_].kind == ParameterKind::VarPositional) {
    bound[positional_count_] = to_python(std::span(call.values + given, call.positional_count - given));
  } else if (call.positional_count > positional_count_) {
    std::string names;
    for (size_t i = 0; i < positional_count_; ++i) names += (i == 0 ? "" : ", ") + list()[i].name;
    raise_error(PyExc_TypeError,
                fmt::format("{}({}) takes {} positional argument{}, but was given {}", kernel_name(), names,
                            positional_count_, positional_count_ == 1 ? "" : "s", call.positional_count));
  }
  for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
    bind_keyword(PyTuple_GET_ITEM(call.keywords, i), call.values[call.positional_count + i], bound);
  }
  for (size_t i = given; i < count; ++i) {
    if (!bound[i]) bound[i] = default_of(i);
  }
}

void Parameters::bind_keyword(PyObject* name, PyObject* value, std::vector<Ref>& bound) const {
  for (size_t i = 0; i < names_.size(); ++i) {
    const ParameterKind kind = list()[i].kind;
    if (kind == ParameterKind::VarPositional ||
        (name != names_[i].get() && PyUnicode_Compare(name, names_[i].get()) != 0))
      continue;
    if (kind == ParameterKind::PositionalOnly || bound[i]) {
      raise_error(PyExc_TypeError, fmt::format("{}() was given `{}` {}", kernel_name(), list()[i].name,
                                               bound[i] ? "twice" : "by name, but it is positional only"));
    }
    bound[i] = Ref::borrow(value);
    return;
  }
  std::vector<std::string> names;
  for (const check::Parameter& parameter : list()) names.push_back(parameter.name);
  const std::string_view text = text_of(name);
  const bool is_option = text == "block" || text == "stream" || text == "shared_bytes";
  const std::string fix =
      is_option ? "it belongs in the first call, with the numbers of threads" : did_you_mean(text, names);
  raise_error(PyExc_TypeError,
              fmt::format("{}() has no parameter `{}`{}{}", kernel_name(), text, fix.empty() ? "" : "; ", fix));
}

Ref Parameters::default_of(size_t index) const {
  PyObject* value = nullptr;
  if (function_ == nullptr) {
    value = literal_defaults_[index].get();
  } else if (index < positional_count_) {
    value = positional_default(function_, static_cast<Py_ssize_t>(positional_count_ - index));
  } else {
    value = dict_item(PyFunction_GET_KW_DEFAULTS(function_), names_[index].get());
  }
  if (value != nullptr) return Ref::borrow(value);
  const bool unusable = function_ == nullptr && list()[index].has_default;
  raise_error(PyExc_TypeError, fmt::format("{}() is missing the argument `{}`{}", kernel_name(), list()[index].name,
                                           unusable ? "; in a kernel given as text, a default must be a literal" : ""));
}

}  // namespace cudapy::bindings
