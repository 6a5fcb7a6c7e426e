#pragma once

// What a kernel was made from.

#include <memory>

#include "bindings/support/ref.h"
#include "compiler/source_host/source_host.h"

namespace cudapy::bindings {

/// Either live functions or a text.
struct Origin {
  /// The kernel's `Definition`.
  Ref definition;
  /// The functions or Definitions listed with it, by name; may be null.
  Ref listed;

  std::unique_ptr<source_host::SourceHost> text;
  check::Handle text_kernel = 0;

  /// Without the signatures of a live function.
  check::FunctionSource kernel_source() const;
  /// Whether the kernel was declared through `cuda.jit`.
  bool numba() const;
};

/// `functions` is a Definition, a list of them or a text. For a text, `signatures` is a tuple with the kernel's own, if
/// it has one, or a list of such tuples, one for each function.
Origin make_origin(PyObject* functions, PyObject* signatures);

}  // namespace cudapy::bindings
