#include "bindings/kernel/source.h"

#include <fmt/core.h>

#include "bindings/array/elements.h"
#include "bindings/support/capsule.h"
#include "bindings/support/errors.h"
#include "bindings/support/function.h"
#include "bindings/support/objects.h"
#include "compiler/support/diagnostic.h"
#include "compiler/syntax/parser.h"

namespace cudapy::bindings {
namespace {

Ref wrap(std::shared_ptr<const syntax::Module> module, const syntax::Node* definition) {
  return make_capsule(std::make_shared<check::FunctionSource>(check::FunctionSource{std::move(module), definition}));
}

Ref parse_def(PyObject* filename, PyObject* text, int64_t first_line) {
  std::shared_ptr<const syntax::Module> module =
      syntax::parse_fragment(SourceFile(bytes_of(filename), bytes_of(text), static_cast<int>(first_line)));
  if (module->body.empty() || !module->body[0]->is<syntax::FunctionDef>()) throw InternalError("no `def` was found");
  return wrap(module, module->body[0]);
}

Ref parse_lambda(PyObject* filename, PyObject* text, int64_t offset) {
  std::shared_ptr<const syntax::Module> module =
      syntax::parse_lambda(SourceFile(bytes_of(filename), bytes_of(text)), static_cast<unsigned>(offset));
  return python_tuple(wrap(module, module->expression), module->expression->span.text());
}

void check_signatures(PyObject* definition) {
  const Definition fields(definition);
  signatures_of(fields.signatures, fields.numba);
}

Signature to_signature(PyObject* item, bool numba) {
  if (PyUnicode_Check(item)) {
    return syntax::parse_signature(bytes_of(item), numba ? syntax::SignatureStyle::Numba : syntax::SignatureStyle::C);
  }
  if (std::optional<Signature> signature = signature_of(item, numba)) return *signature;
  raise_error(PyExc_TypeError, fmt::format("a signature is a text such as \"void (float32[:], int32)\", or is made of "
                                           "types; this one is of class `{}`",
                                           type_name(item)));
}

const Exports kSourceExports{
    {"parse_def", parse_def}, {"parse_lambda", parse_lambda}, {"check_signatures", check_signatures}};

}  // namespace

Definition::Definition(PyObject* definition) {
  PyObject* bound = nullptr;
  int is_numba = 0;
  if (PyArg_ParseTuple(definition, "OO!pO", &callable, &PyTuple_Type, &signatures, &is_numba, &bound) == 0) {
    throw PythonError();
  }
  numba = is_numba != 0;
  bindings = PyDict_Check(bound) ? bound : nullptr;
  if (!PyFunction_Check(function())) raise_error(PyExc_TypeError, "a kernel needs a function written in Python");
}

check::FunctionSource source_of(PyObject* function) {
  return *from_capsule<check::FunctionSource>(call_back("parse", function).get());
}

Span header_of(const check::FunctionSource& source) {
  const auto* function = dynamic_cast<const syntax::FunctionDef*>(source.definition);
  return function != nullptr ? function->name.span : source.definition->span;
}

std::vector<Signature> signatures_of(PyObject* signatures, bool numba) {
  std::vector<Signature> result;
  for (PyObject* item : items_of(signatures)) result.push_back(to_signature(item, numba));
  return result;
}

}  // namespace cudapy::bindings
