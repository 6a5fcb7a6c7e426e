#pragma once

// The functions by which a standalone file's host code knows its kernel.

#include <span>
#include <string>

#include "compiler/emit/emit.h"
#include "compiler/emit/names.h"
#include "compiler/emit/prelude.h"
#include "compiler/standalone/forms.h"

namespace cudapy::standalone {

/// The `host::Describe` called `name`, for the sites that these forms of one kernel have.
std::string write_messages(const std::string& name, std::span<const ir::Module* const> forms);

/// The integer expressions of a file that its host code evaluates.
class Formulas {
 public:
  /// A `host::Formula`. `e` may be null.
  std::string add(const ir::Module& module, ir::Expr e);
  /// Their functions, with copies for the host of the prelude's that they call.
  std::string text() const;

 private:
  emit::Prelude prelude_;
  std::string functions_;
  int count_ = 0;
};

/// The function called `name` that gives the `host::Tuning`. `texts` has an item for each form.
std::string write_tuning(const std::string& name, const launch::Program& program, const TunedForms& tuned,
                         std::span<const emit::KernelText> texts, Formulas& formulas);

}  // namespace cudapy::standalone
