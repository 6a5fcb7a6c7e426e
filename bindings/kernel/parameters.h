#pragma once

// Binds the arguments of a call to a kernel's parameters, as Python would.

#include <cstddef>
#include <string>
#include <vector>

#include "bindings/support/ref.h"
#include "compiler/check/check.h"

namespace cudapy::bindings {

/// As vectorcall gives them.
struct CallArguments {
  PyObject* const* values = nullptr;
  size_t positional_count = 0;
  /// A tuple, or null.
  PyObject* keywords = nullptr;
};

class Parameters {
 public:
  /// One declaration for each signature. `function` holds the defaults; it is null for a kernel given as text, whose
  /// defaults are read from `source`.
  Parameters(std::vector<check::Declaration> overloads, const check::FunctionSource& source, PyObject* function);

  const std::string& kernel_name() const { return overloads_.front().name; }
  const std::vector<check::Declaration>& overloads() const { return overloads_; }
  /// Whether the function still has the code that was declared. Tools that reload modules replace it.
  bool is_current() const { return function_ == nullptr || PyFunction_GET_CODE(function_) == code_.get(); }
  /// The first that has no declared type, if any.
  const check::Parameter* first_untyped() const;

  /// Fills an empty vector with one object for each parameter, or raises TypeError.
  void bind(const CallArguments& call, std::vector<Ref>& bound) const;

 private:
  const std::vector<check::Parameter>& list() const { return overloads_.front().parameters; }
  void bind_keyword(PyObject* name, PyObject* value, std::vector<Ref>& bound) const;
  Ref default_of(size_t index) const;

  std::vector<check::Declaration> overloads_;
  /// Borrowed from the kernel's definition.
  PyObject* function_;
  Ref code_;
  std::vector<Ref> names_;
  /// Of a kernel given as text; null where there is none, or it is not a literal.
  std::vector<Ref> literal_defaults_;
  size_t positional_count_ = 0;
};

}  // namespace cudapy::bindings
