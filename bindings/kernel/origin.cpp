#include "bindings/kernel/origin.h"

#include <fmt/core.h>

#include "bindings/kernel/live_host.h"
#include "bindings/kernel/source.h"
#include "bindings/support/errors.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"
#include "compiler/check/check.h"

namespace cudapy::bindings {
namespace {

void set_signature(source_host::SourceHost& host, check::Handle function, PyObject* signatures) {
  for (Signature& signature : signatures_of(signatures, false)) host.set_signature(function, std::move(signature));
}

Origin from_text(PyObject* text, PyObject* signatures) {
  Origin origin;
  const std::string bytes = bytes_of(text);
  {
    const ReleaseGil released;
    origin.text = std::make_unique<source_host::SourceHost>(SourceFile("<source text>", bytes));
  }
  const std::vector<check::Handle> functions = origin.text->functions();
  if (PyList_Check(signatures)) {
    if (static_cast<size_t>(PyList_GET_SIZE(signatures)) != functions.size()) {
      raise_error(PyExc_TypeError, fmt::format("the text defines {} functions, but `sig` has {} items; use None for a "
                                               "function with no signature",
                                               functions.size(), PyList_GET_SIZE(signatures)));
    }
    for (size_t i = 0; i < functions.size(); ++i)
      set_signature(*origin.text, functions[i], PyList_GET_ITEM(signatures, i));
  }
  // The checker has more to say of a lone function that returns a value.
  origin.text_kernel = functions.size() == 1 ? functions.front() : origin.text->first_kernel();
  if (PyTuple_Check(signatures)) set_signature(*origin.text, origin.text_kernel, signatures);
  return origin;
}

bool returns_value(const Origin& origin) {
  History history;
  const BorrowedFrame frame = borrow_frame();
  Describer describer(history, *frame, {});
  LiveHost host(origin, describer);
  return check::declare(host, host.kernel()).returns_value;
}

Origin from_list(PyObject* list) {
  const Ref definitions = checked(PyList_AsTuple(list));
  Origin origin{.listed = checked(PyDict_New())};
  for (PyObject* definition : items_of(definitions.get())) {
    const Definition fields(definition);
    // A plain function is listed as itself, so that it is the same one however else the kernel reaches it.
    const bool is_plain = PyTuple_GET_SIZE(fields.signatures) == 0 && !fields.numba && fields.bindings == nullptr;
    const Ref name = attribute(fields.function(), "__name__");
    if (PyDict_SetDefault(origin.listed.get(), name.get(), is_plain ? fields.callable : definition) == nullptr)
      throw PythonError();
  }
  if (Py_SIZE(definitions.get()) == 0) raise_error(PyExc_TypeError, "the list of functions is empty");
  for (PyObject* definition : items_of(definitions.get())) {
    origin.definition = Ref::borrow(definition);
    if (!returns_value(origin)) return origin;
  }
  const check::FunctionSource last = origin.kernel_source();
  throw CompileError({Problem::NoKernel, header_of(last),
                      "none of the listed functions can be the kernel, since each returns a value",
                      "list a function that stores its results in an array and returns nothing"});
}

}  // namespace

check::FunctionSource Origin::kernel_source() const {
  return definition ? source_of(Definition(definition.get()).function()) : text->source(text_kernel);
}

bool Origin::numba() const { return definition ? Definition(definition.get()).numba : text->source(text_kernel).numba; }

Origin make_origin(PyObject* functions, PyObject* signatures) {
  if (PyUnicode_Check(functions)) return from_text(functions, signatures);
  if (PyList_Check(functions)) return from_list(functions);
  return {.definition = Ref::borrow(functions)};
}

}  // namespace cudapy::bindings
