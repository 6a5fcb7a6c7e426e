// What a function declares, by signature, comment and annotation, and what that demands of values.

#include <fmt/core.h>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/known_names.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/syntax/parser.h"

namespace cudapy::check {
namespace {

using ParameterKind = syntax::Parameter::Kind;

// Bools, integers, floats and complex numbers, each of which the next can hold.
int kind_rank(Scalar scalar) { return scalar == Scalar::Bool ? 0 : is_integer(scalar) ? 1 : is_float(scalar) ? 2 : 3; }

bool is_number_type(const DataType& type) {
  return type.kind == DataType::Kind::Value && type.element.record == nullptr;
}

// A `@cp.struct` class and its dtype describe the same records.
bool agree(const DataType& x, const DataType& y) {
  if (is_number_type(x) && is_number_type(y)) return kind_rank(x.element.scalar) == kind_rank(y.element.scalar);
  if (x.kind == DataType::Kind::Void || y.kind == DataType::Kind::Void) return x.kind == y.kind;
  return (x.kind == DataType::Kind::Value) == (y.kind == DataType::Kind::Value) && same_layout(x.element, y.element) &&
         x.rank == y.rank;
}

bool fits_memory_type(const Value& value, const DataType& type) {
  if (type.kind == DataType::Kind::Void) return false;
  if (type.kind == DataType::Kind::Value)
    return record_element(value) != nullptr && same_layout(*record_element(value), type.element);
  if (const auto* array = value.get_if<Array>())
    return same_layout(array->element, type.element) && array->rank() == type.rank;
  const auto* rows = value.get_if<Ragged>();
  return rows != nullptr && (type.kind == DataType::Kind::Ragged || rows->rectangular) &&
         same_layout(rows->element, type.element) && static_cast<int>(rows->offsets.size()) + 1 == type.rank;
}

// How badly a value suits a type: not at all if absent.
std::optional<int> conversion_cost(const Value& value, const DataType& type) {
  if (!is_number_type(type)) return fits_memory_type(value, type) ? std::optional(0) : std::nullopt;
  if (!value.is<Number>()) return std::nullopt;
  const Scalar from = value.as<Number>().width;
  const Scalar to = type.element.scalar;
  // Each outweighs any sum of the next: losing bits, changing kind, and growing by a byte.
  constexpr int kLoss = 1000;
  constexpr int kChangeOfKind = 10;
  if (from == to) return 0;
  if (kind_rank(to) < kind_rank(from)) return is_complex(from) ? std::nullopt : std::optional(2 * kLoss);
  const int growth = size_bytes(part_of(to)) - size_bytes(part_of(from));
  return (growth < 0 ? kLoss : growth) + 1 + kChangeOfKind * (kind_rank(to) - kind_rank(from));
}

const syntax::Name* root_of(const syntax::Expr& expr) {
  if (const auto* access = expr.get_if<syntax::Attribute>()) return root_of(*access->value);
  if (const auto* access = expr.get_if<syntax::Subscript>()) return root_of(*access->value);
  return expr.get_if<syntax::Name>();
}

std::optional<DataType> type_in_string(Checker& c, const std::string& text, Span span) {
  std::shared_ptr<const syntax::Module> parsed;
  try {
    parsed = syntax::parse_expression(SourceFile("<annotation>", text));
  } catch (const CompileError&) {
    return std::nullopt;  // Prose.
  }
  c.b.module.sources.push_back(parsed);
  try {
    return annotation_type(c, *parsed->expression);
  } catch (const CompileError& error) {
    c.b.fail(error.diagnostic().kind, span, error.diagnostic().message, error.diagnostic().fix);
  }
}

std::optional<DataType> annotated_type(Checker& c, const Definition& definition, std::string_view name,
                                       const syntax::Expr* written) {
  if (written == nullptr) return std::nullopt;
  if (definition.parent == nullptr) {
    const std::optional<HostValue> known = c.host.annotation(definition.owner.handle, name);
    if (known && !std::holds_alternative<host::Text>(*known)) {
      if (const auto* builtin = std::get_if<host::Builtin>(&*known)) return as_type(Builtin{builtin->name});
      if (const auto* type = std::get_if<host::Type>(&*known)) return type->type;
      return std::holds_alternative<host::None>(*known) ? std::optional(DataType{}) : std::nullopt;
    }
  }
  return annotation_type(c, *written);
}

Typing annotations_of(Checker& c, const Definition& definition) {
  Frame outside{&kNoNames, 0, definition.parent, definition.owner};
  const Override frame(c.frame, &outside);
  Typing typing;
  for (const syntax::Parameter& parameter : parameters_of(*definition.node)) {
    std::optional<DataType> type = annotated_type(c, definition, parameter.name.text, parameter.annotation);
    if (parameter.kind == ParameterKind::VarPositional || (type && type->kind == DataType::Kind::Void)) type.reset();
    typing.parameters.push_back(std::move(type));
  }
  if (const syntax::FunctionDef* def = as_def(*definition.node))
    typing.result = annotated_type(c, definition, "return", def->returns);
  return typing;
}

Typing apply_signature(Checker& c, const Definition& definition, const Signature& signature, Typing typing) {
  const std::vector<syntax::Parameter>& parameters = parameters_of(*definition.node);
  const size_t first = definition.receiver && signature.parameters.size() + 1 == parameters.size() ? 1 : 0;
  if (first + signature.parameters.size() != parameters.size()) {
    c.b.fail(Problem::SignatureMismatch, definition.name_span(),
             fmt::format("`{}` has {}, but its signature has {}", definition.name(),
                         counted(parameters.size(), "parameter"), signature.parameters.size()),
             "give one type for each parameter");
  }
  const auto apply = [&](std::optional<DataType>& type, const DataType& given, const syntax::Expr* annotation) {
    if (type && !agree(*type, given)) {
      c.b.fail(Problem::AnnotationMismatch, annotation->span,
               fmt::format("this annotation says {}, but the signature says {}", name_of(*type), name_of(given)),
               "make the two agree, or remove one");
    }
    type = given;
  };
  for (size_t i = first; i < parameters.size(); ++i) {
    if (parameters[i].kind == ParameterKind::VarPositional) {
      c.b.fail(Problem::SignatureMismatch, parameters[i].name.span, "a signature cannot describe `*args`",
               "remove the signature, or name each parameter");
    }
    apply(typing.parameters[i], signature.parameters[i - first], parameters[i].annotation);
  }
  const syntax::FunctionDef* def = as_def(*definition.node);
  if (signature.result) apply(typing.result, *signature.result, def != nullptr ? def->returns : nullptr);
  return typing;
}

void complete(Checker& c, Definition& definition, std::vector<Signature> signatures) {
  const syntax::FunctionDef* def = as_def(*definition.node);
  if (def != nullptr && def->is_async) unsupported(c, def->name.span, "an `async` function", "use a plain `def`");
  if (const syntax::Expr* yield = c.scopes.of(*definition.node).yield) {
    unsupported(c, yield->span, "`yield`", "use a loop or a generator expression, or store the values in an array");
  }
  for (const syntax::Parameter& parameter : parameters_of(*definition.node)) {
    if (parameter.kind == ParameterKind::VarKeyword)
      unsupported(c, parameter.name.span, "a `**` parameter", "name each keyword parameter");
    definition.formals.push_back({parameter.name.text, parameter.kind, parameter.default_value != nullptr});
  }
  if (signatures.empty() && def != nullptr) {
    if (const std::optional<syntax::SignatureComment> comment = def->signature_comment()) {
      signatures.push_back(comment->signature);
      definition.has_signature_comment = true;
    }
  }
  const Typing annotations = annotations_of(c, definition);
  for (const std::optional<DataType>& type : annotations.parameters) definition.annotated.push_back(type.has_value());
  for (const Signature& signature : signatures)
    definition.typings.push_back(apply_signature(c, definition, signature, annotations));
  if (signatures.empty()) definition.typings.push_back(annotations);
}

}  // namespace

Definition& definition_of(Checker& c, const Value& function) {
  Definition definition;
  const FunctionSource* source = nullptr;
  if (const auto* closure = function.get_if<Closure>()) {
    definition = {closure->definition, closure->frame->owner, closure->frame};
  } else {
    definition.owner = function.as<Function>();
    if (definition.owner.library == nullptr) source = &c.host.source(definition.owner.handle);
    definition.node = source != nullptr ? source->definition : definition.owner.library;
  }
  const std::tuple key(definition.node, definition.owner.handle, definition.parent);
  if (const auto known = c.definitions.find(key); known != c.definitions.end()) return known->second;
  if (source != nullptr) {
    c.b.module.sources.push_back(source->module);
    definition.receiver = source->receiver;
    definition.numba = source->numba;
  }
  if (definition.receiver && parameters_of(*definition.node).empty()) {
    c.b.fail(Problem::MissingSelf, definition.name_span(), "this method has no parameter for its object",
             "add `self`, or mark it `@staticmethod`");
  }
  complete(c, definition, source != nullptr ? source->signatures : std::vector<Signature>());
  return c.definitions.emplace(key, std::move(definition)).first->second;
}

std::optional<DataType> as_type(const Value& value) {
  if (value.is<Type>()) return value.as<Type>().type;
  return value.is<Builtin>() ? python_type_named(value.as<Builtin>().name) : std::nullopt;
}

std::optional<DataType> annotation_type(Checker& c, const syntax::Expr& annotation) {
  c.step();
  if (const auto* literal = annotation.get_if<syntax::Constant>()) {
    if (literal->type == syntax::Constant::Type::String) return type_in_string(c, literal->text, annotation.span);
    return literal->type == syntax::Constant::Type::None ? std::optional(DataType{}) : std::nullopt;
  }
  const syntax::Name* root = root_of(annotation);
  if (root == nullptr) return std::nullopt;
  // A slip in one of our own types is an error; `np.ndarray` and `Callable[..., int]` are just not our business.
  bool strict = false;
  try {
    const std::optional<Value> start = find_name(c, root->id, root->span);
    if (!start) {
      strict = scalar_named(root->id).has_value() || root->id == "cp" || root->id == "np";
    } else if (start->is<Object>()) {
      const std::optional<HostValue> probe = c.host.attribute(start->as<Object>().handle, "idx");
      strict = probe && std::holds_alternative<host::Builtin>(*probe);
    } else {
      strict = start->is<Type>() || (start->is<Builtin>() && start->as<Builtin>().name.starts_with("cudapy"));
    }
    return as_type(evaluate(c, annotation));
  } catch (const CompileError&) {
    if (strict) throw;
    return std::nullopt;
  }
}

Value to_declared(Checker& c, const Operand& maybe, const DataType& type, bool truncate, const std::string& holder) {
  Operand given = present(c, maybe);
  if (is_number_type(type)) given = read_if_scalar_array(c.b, std::move(given));
  const auto refuse = [&](std::string fix) {
    c.b.fail(Problem::NotAsDeclared, given.span,
             fmt::format("{} is declared {}, but {}", holder, name_of(type), what_is(given)), std::move(fix));
  };
  if (!conversion_cost(given.value, type)) {
    refuse(type.kind == DataType::Kind::Void ? "declare the type of the result, or return nothing"
           : is_array(given.value) && type.kind != DataType::Kind::Value
               ? "an array is never converted: change the declared type, or pass an array of that type"
           : is_array(given.value) ? "index the array to get one element, or change the declared type"
                                   : "give a value of that type, or change the declared type");
  }
  Value result = given.value;
  // Declaring a `@cp.struct` gives its methods to plain records of that layout.
  if (result.is<Array>() && type.element.record != nullptr && type.element.record->host_class)
    result.as<Array>().element = type.element;
  if (!is_number_type(type)) return result;
  if (is_integer(type.element.scalar) && !is_integral(result) && !truncate) {
    refuse("convert it with `int(...)`, divide integers with `//`, or declare a float");
  }
  const Override at(c.b.span, given.span.file != nullptr ? given.span : c.b.span);
  return cast(c.b, result.as<Number>(), type);
}

const Typing& best_typing(Checker& c, const Definition& definition, const std::vector<Operand>& arguments) {
  if (definition.typings.size() == 1) return definition.typings[0];
  const Typing* best = nullptr;
  int least = 0;
  for (const Typing& typing : definition.typings) {
    std::optional<int> total = 0;
    for (size_t i = 0; total && i < arguments.size(); ++i) {
      const std::optional<int> cost =
          typing.parameters[i] ? conversion_cost(arguments[i].value, *typing.parameters[i]) : 0;
      total = cost ? std::optional(*total + *cost) : std::nullopt;
    }
    if (total && (best == nullptr || *total < least)) {
      best = &typing;
      least = *total;
    }
  }
  if (best == nullptr) {
    std::string given;
    for (const Operand& argument : arguments) given += (given.empty() ? "" : ", ") + describe(argument.value);
    c.b.fail(Problem::NoSignatureFits, c.b.span, fmt::format("no signature of `{}` takes {}", definition.name(), given),
             "add a signature for these types, or remove them all");
  }
  return *best;
}

}  // namespace cudapy::check
