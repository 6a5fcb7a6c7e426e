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

Ref parse_def(PyObject* filename, PyObject* text, PyObject* first_line) {
  std::shared_ptr<const syntax::Module> module =
      syntax::parse_fragment(SourceFile(bytes_of(filename), bytes_of(text), static_cast<int>(int_of(first_line))));
  if (module->body.empty() || !module->body[0]->is<syntax::FunctionDef>()) throw InternalError("no `def` was found");
  return wrap(module, module->body[0]);
}

Ref parse_lambda(PyObject* filename, PyObject* text, PyObject* offset) {
  std::shared_ptr<const syntax::Module> module =
      syntax::parse_lambda(SourceFile(bytes_of(filename), bytes_of(text)), static_cast<unsigned>(int_of(offset)));
  const Ref source = wrap(module, module->expression);
  return make_tuple({source.get(), make_text(module->expression->span.text()).get()});
}

void check_signatures(PyObject* definition) {
  const Definition fields(definition);
  signatures_of(fields.signatures, fields.numba);
}

DataType listed_type(PyObject* item) {
  if (item == Py_None) return {};
  if (const std::optional<DataType> type = data_type_of(item, Builtins::C)) return *type;
  raise_error(PyExc_TypeError,
              fmt::format("a signature lists types, such as cp.Float or cp.Pointer(cp.Int), but this one "
                          "holds an object of class `{}`",
                          type_name(item)));
}

/// `[result, parameter, ...]`
Signature listed_signature(PyObject* list) {
  const Ref items = checked(PySequence_Tuple(list));
  if (PyTuple_GET_SIZE(items.get()) == 0)
    raise_error(PyExc_TypeError, "a signature starts with its result, such as cp.Void");
  Signature signature{.result = listed_type(PyTuple_GET_ITEM(items.get(), 0))};
  for (Py_ssize_t i = 1; i < PyTuple_GET_SIZE(items.get()); ++i) {
    signature.parameters.push_back(listed_type(PyTuple_GET_ITEM(items.get(), i)));
    if (signature.parameters.back().kind == DataType::Kind::Void) {
      raise_error(PyExc_TypeError, "only the first type of a signature, its result, can be cp.Void");
    }
  }
  return signature;
}

Signature to_signature(PyObject* item, bool numba) {
  if (PyUnicode_Check(item)) {
    return syntax::parse_signature(bytes_of(item), numba ? syntax::SignatureStyle::Numba : syntax::SignatureStyle::C);
  }
  if (!numba && (PyList_Check(item) || PyTuple_CheckExact(item))) return listed_signature(item);
  if (std::optional<Signature> signature = signature_of(item)) return *signature;
  raise_error(PyExc_TypeError, fmt::format("a signature is a text such as \"void (float32[:], int32)\", or is made of "
                                           "types; this one is of class `{}`",
                                           type_name(item)));
}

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
  return *from_capsule<check::FunctionSource>(call_back("parse", {function}).get());
}

Span header_of(const check::FunctionSource& source) {
  const auto* function = dynamic_cast<const syntax::FunctionDef*>(source.definition);
  return function != nullptr ? function->name.span : source.definition->span;
}

std::vector<Signature> signatures_of(PyObject* signatures, bool numba) {
  std::vector<Signature> result;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(signatures); ++i) {
    result.push_back(to_signature(PyTuple_GET_ITEM(signatures, i), numba));
  }
  return result;
}

void add_source_functions(PyObject* module) {
  add_functions(module, {module_function<parse_def>("parse_def"), module_function<parse_lambda>("parse_lambda"),
                         module_function<check_signatures>("check_signatures")});
}

}  // namespace cudapy::bindings
