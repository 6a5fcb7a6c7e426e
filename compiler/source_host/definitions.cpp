// What `def` and `class` statements mean, by their decorators.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/source_host/evaluator.h"
#include "compiler/support/limits.h"

namespace cudapy::source_host {
namespace {

using namespace syntax;
namespace host = check::host;
using check::HostValue;

/// Decorators that leave a function's meaning as it is.
constexpr auto kTransparent =
    std::to_array<std::string_view>({"numba.jit", "numba.njit", "functools.cache", "functools.lru_cache"});

[[noreturn]] void fail_not_literal(const Expr& expr, std::string_view what) {
  throw CompileError({Problem::NeedsRunning, expr.span, fmt::format("cannot tell {} without running the file", what),
                      "write it out here"});
}

Signature signature_at(Span span, std::string_view text, SignatureStyle style) {
  try {
    return parse_signature(text, style);
  } catch (const CompileError& error) {
    throw CompileError({error.diagnostic().kind, span, error.diagnostic().message, error.diagnostic().fix});
  }
}

int64_t alignment_of(const Element& element) {
  if (element.record == nullptr) return size_bytes(element.scalar) / (is_complex(element.scalar) ? 2 : 1);
  int64_t alignment = 1;
  for (const Field& field : element.record->fields) alignment = std::max(alignment, alignment_of(field.element));
  return alignment;
}

/// The numbers in it, or more than any limit if it is nested too deeply.
size_t count_numbers(const Element& element, int depth = 0) {
  if (element.record == nullptr) return 1;
  if (depth > limits::kRank) return limits::kStructNumbers + 1;
  size_t count = 0;
  for (const Field& field : element.record->fields) count += count_numbers(field.element, depth + 1);
  return count;
}

int64_t round_up(int64_t size, int64_t alignment) { return (size + alignment - 1) / alignment * alignment; }

}  // namespace

check::Handle Evaluator::define_function(const Node& definition) {
  return add({.source = {.module = scope_->module, .definition = &definition}, .scope = scope_});
}

check::Handle Evaluator::define_decorated(const FunctionDef& definition) {
  const check::Handle handle = define_function(definition);
  Entity& function = entity(handle);
  for (auto decorator = definition.decorators.rbegin(); decorator != definition.decorators.rend(); ++decorator) {
    try {
      decorate(function, **decorator);
    } catch (const CompileError& error) {
      function.mistake = error.diagnostic();
    }
  }
  return handle;
}

void Evaluator::decorate(Entity& function, const Expr& decorator) {
  const auto* call = decorator.get_if<Call>();
  const Expr& callee = call != nullptr ? *call->function : decorator;
  const std::string name = library_name(callee);
  if (name == "cudapy.kernel" || name == "cuda.jit") {
    function.decorated_kernel = true;
    function.source.numba = name == "cuda.jit";
    if (call != nullptr) read_options(function, *call);
  } else if (name == "cudapy.template" && call != nullptr && call->arguments.size() == 1) {
    read_template(function, *call->arguments[0]);
  } else if (std::ranges::find(kTransparent, name) == kTransparent.end()) {
    throw CompileError(
        {Problem::NeedsRunning, callee.span,
         fmt::format("cannot tell what the decorator `{}` does without running the file", callee.span.text()),
         "only `@cp.kernel`, `@cp.template` and `@cuda.jit` are known, and they must be imported"});
  }
}

void Evaluator::read_options(Entity& function, const Call& call) {
  if (!call.arguments.empty()) read_signatures(function, *call.arguments[0]);
  for (const Keyword& keyword : call.keywords) {
    const std::string& name = keyword.name.text;
    if (name.empty()) fail_not_literal(*keyword.value, "the options");
    if (name == "sig" || name == "sigs" || name == "func_or_sig") read_signatures(function, *keyword.value);
    if (name == "checked") function.options.checked = truth_of(*keyword.value);
    if (name == "fastmath") function.options.fastmath = truth_of(*keyword.value);
    if (name == "reorder") function.options.reorder = truth_of(*keyword.value);
    if (name == "device") function.decorated_kernel = !truth_of(*keyword.value);
  }
}

bool Evaluator::truth_of(const Expr& option) {
  const HostValue value = evaluate(option);
  const auto* number = std::get_if<host::Number>(&value);
  if (number == nullptr) fail_not_literal(option, "this option");
  return number->bits != 0 || number->real != 0.0;
}

void Evaluator::read_signatures(Entity& function, const Expr& argument) {
  const bool numba = function.source.numba;
  const SignatureStyle style = numba ? SignatureStyle::Numba : SignatureStyle::C;
  std::vector<Signature>& signatures = function.source.signatures;
  const HostValue value = evaluate(argument);
  if (std::holds_alternative<host::None>(value)) return;
  if (const auto* text = std::get_if<host::Text>(&value)) {
    signatures.push_back(signature_at(argument.span, text->text, style));
  } else if (numba && argument.is<List>()) {
    for (const Expr* item : argument.as<List>().items) read_signatures(function, *item);
  } else if (numba && (argument.is<Call>() || argument.is<Tuple>())) {
    // Numba's type objects are spelled as its strings are.
    signatures.push_back(signature_at(argument.span, argument.span.text(), style));
  } else if (const Exprs* items = written_items(argument); items != nullptr && !items->empty()) {
    Signature& signature = signatures.emplace_back();
    for (const Expr* item : *items) {
      const HostValue each = evaluate(*item);
      const auto* type = std::get_if<host::Type>(&each);
      if (type == nullptr || (signature.result && type->type == DataType{})) fail_not_literal(*item, "this type");
      if (signature.result) {
        signature.parameters.push_back(type->type);
      } else {
        signature.result = type->type;
      }
    }
  } else {
    fail_not_literal(argument, "the signature");
  }
}

void Evaluator::read_template(Entity& function, const Expr& argument) {
  const Exprs* items = written_items(argument);
  if (items == nullptr) fail_not_literal(argument, "the template's bindings");
  if (items->size() == 2) {
    const HostValue second = evaluate(*items->back());
    if (const auto* name = std::get_if<host::Text>(&second)) {
      HostValue value = evaluate(*items->front());
      if (std::holds_alternative<host::Refused>(value)) fail_not_literal(*items->front(), "this value");
      function.members.insert_or_assign(name->text, std::move(value));
      return;
    }
  }
  for (const Expr* pair : *items) read_template(function, *pair);
}

HostValue Evaluator::define_class(const ClassDef& definition) {
  if (definition.decorators.size() == 1 && definition.bases.empty() &&
      library_name(*definition.decorators[0]) == "cudapy.struct") {
    return define_struct(definition);
  }
  if (definition.decorators.empty() && definition.bases.size() == 1) {
    const HostValue base = evaluate(*definition.bases[0]);
    if (const auto* parent = std::get_if<host::ExceptionClass>(&base))
      return host::ExceptionClass{add({}), parent->base};
    const auto* builtin = std::get_if<host::Builtin>(&base);
    if (builtin != nullptr && (builtin->name.ends_with("Error") || builtin->name == "builtins.Exception")) {
      return host::ExceptionClass{add({}), builtin->name.substr(builtin->name.rfind('.') + 1)};
    }
  }
  return host::Refused{fmt::format("the class `{}` belongs to the host code", definition.name.text),
                       "decorate it with `@cp.struct`, or move its constants and functions to the top of the file"};
}

HostValue Evaluator::define_struct(const ClassDef& definition) {
  const check::Handle handle = add({});
  auto record = std::make_shared<Record>(Record{.name = definition.name.text, .host_class = handle});
  const Element element{.record = record};
  size_t numbers = 0;
  for (const Stmt* stmt : definition.body) {
    const auto* field = stmt->get_if<AnnAssign>();
    if (field == nullptr || !field->target->is<Name>()) continue;
    const std::string& name = field->target->as<Name>().id;
    const std::optional<DataType> type = type_of(*field->annotation);
    if (!type || type->kind != DataType::Kind::Value) {
      return host::Refused{fmt::format("the field `{}` of `{}` is neither a number nor a struct", name, record->name),
                           "annotate it with a type such as `cp.float32`"};
    }
    numbers += count_numbers(type->element);
    if (numbers > limits::kStructNumbers) {
      return host::Refused{
          fmt::format("`{}` is too large: the limit is {} numbers", record->name, limits::kStructNumbers),
          "keep its parts in arrays"};
    }
    const int64_t offset = round_up(record->size_bytes, alignment_of(type->element));
    record->fields.push_back(
        {name,
         type->element,
         offset,
         {},
         type->python && is_integer(type->element.scalar) ? Field::Annotation::Int : Field::Annotation::Sized});
    record->size_bytes = offset + size_bytes(type->element);
  }
  if (record->fields.empty()) {
    return host::Refused{fmt::format("the struct `{}` has no fields", record->name),
                         "annotate some, as in `x: cp.float32`"};
  }
  record->size_bytes = round_up(record->size_bytes, alignment_of(element));
  for (const Binding& binding : bindings_in(definition.body)) {
    if (binding.name == "__init__" || binding.name == "__post_init__") {
      return host::Refused{
          fmt::format("the struct `{}` defines `{}`, which a kernel would not run", record->name, binding.name),
          "make its values in a helper function"};
    }
    HostValue value =
        host::Refused{fmt::format("cannot tell `{}.{}` without running the file", record->name, binding.name),
                      "make it a constant at the top of the file"};
    const bool is_certain = !binding.is_conditional && !stored_attributes_.contains(fmt::format(
                                                           "{}.{}.{}", scope_->name, record->name, binding.name));
    if (is_certain && binding.definition != nullptr && binding.definition->is<FunctionDef>()) {
      value = host::Function{define_decorated(binding.definition->as<FunctionDef>())};
    } else if (is_certain && binding.value != nullptr && binding.value->is<Constant>() && binding.path.empty()) {
      value = evaluate(*binding.value);
    }
    entity(handle).members.insert_or_assign(binding.name, std::move(value));
  }
  return host::Type{{DataType::Kind::Value, element}};
}

}  // namespace cudapy::source_host
