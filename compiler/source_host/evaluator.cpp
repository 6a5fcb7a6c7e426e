#include "compiler/source_host/evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "compiler/check/builtins/table.h"
#include "compiler/check/known_names.h"
#include "compiler/source_host/libraries.h"
#include "compiler/support/limits.h"
#include "compiler/syntax/parser.h"

namespace cudapy::source_host {
namespace {

using namespace syntax;
namespace host = check::host;
using check::HostValue;

constexpr size_t kLongestLibraryName = 100;

/// `bound_value` fills in the cause, once the name is known.
HostValue unknown() {
  return host::Refused{"", "the file is only read, never run: write the value as a literal, or pass it as an argument"};
}

HostValue too_large() {
  return host::Refused{fmt::format("this file's constants are too large: the limit is {} items, nested {} deep",
                                   limits::kConstantItems, limits::kRank),
                       "pass large tables as arrays"};
}

HostValue or_unknown(const std::optional<host::Number>& number) { return number ? HostValue(*number) : unknown(); }

HostValue constant_value(const Constant& constant) {
  if (constant.type == Constant::Type::None) return host::None{};
  if (constant.type == Constant::Type::Bool)
    return host::Number{{DataType::Kind::Value, {Scalar::Bool}}, constant.integer};
  if (constant.type == Constant::Type::String && !constant.has_named_escape) return host::Text{constant.text};
  const std::optional<Numeric> numeric = numeric_of(constant);
  return numeric ? or_unknown(number_of(*numeric)) : unknown();
}

/// The cost of a copy, in items. A tuple that is nested too deeply costs more than can be spent.
size_t count_items(const HostValue& value, int depth = 0) {
  if (depth > limits::kRank) return limits::kConstantItems + 1;
  size_t count = 1;
  if (const auto* text = std::get_if<host::Text>(&value)) count += text->text.size() / sizeof(HostValue);
  if (const auto* tuple = std::get_if<host::Tuple>(&value)) {
    for (const HostValue& item : tuple->items) count += count_items(item, depth + 1);
  }
  return count;
}

const HostValue* item_of(const HostValue& value, WideInt index) {
  const auto* tuple = std::get_if<host::Tuple>(&value);
  if (tuple == nullptr) return nullptr;
  const auto size = static_cast<WideInt>(tuple->items.size());
  if (index < 0) index += size;
  return index >= 0 && index < size ? &tuple->items[static_cast<size_t>(index)] : nullptr;
}

std::optional<DataType> type_meant(const HostValue& value) {
  if (const auto* type = std::get_if<host::Type>(&value)) return type->type;
  const auto* builtin = std::get_if<host::Builtin>(&value);
  return builtin != nullptr ? check::python_type_named(builtin->name) : std::nullopt;
}

HostValue array_type(const std::optional<DataType>& element, WideInt rank) {
  if (!element || element->kind != DataType::Kind::Value || rank < 1 || rank > limits::kRank) return unknown();
  return host::Type{{DataType::Kind::Array, element->element, static_cast<int>(rank)}};
}

HostValue pointer_type(const HostValue& target) {
  const auto* type = std::get_if<host::Type>(&target);
  if (type == nullptr || type->type.rank >= limits::kRank) return unknown();
  if (type->type.rank == 0) return array_type(type->type, 1);
  return host::Type{{DataType::Kind::Ragged, type->type.element, type->type.rank + 1}};
}

std::optional<Numeric> apply_builtin(std::string_view function, const HostValue& argument) {
  if (const auto* tuple = std::get_if<host::Tuple>(&argument); tuple != nullptr && function == "builtins.len") {
    return Numeric{Numeric::Kind::Int, static_cast<WideInt>(tuple->items.size())};
  }
  if (const auto* text = std::get_if<host::Text>(&argument); text != nullptr && function == "builtins.float") {
    if (text->text != "inf" && text->text != "-inf" && text->text != "nan") return std::nullopt;
    return Numeric{Numeric::Kind::Float, 0, std::stod(text->text)};
  }
  const std::optional<Numeric> number = numeric_of(argument);
  return number ? compute(function, *number) : std::nullopt;
}

std::string module_of(const std::string& star) { return star.substr(0, star.rfind('.')); }

}  // namespace

// Replaces each star import by the names that it is known to bind. Those yield to any later binding that surely runs.
std::vector<Binding> Evaluator::expand_stars(std::vector<Binding> bindings) {
  std::unordered_map<std::string, const Binding*> last_stars;
  for (const Binding& binding : bindings) {
    if (binding.name == "*") last_stars[binding.imported] = &binding;
  }
  if (last_stars.empty()) return bindings;
  std::unordered_map<std::string, size_t> last;
  std::vector<std::pair<Binding, bool>> all;
  for (Binding& binding : bindings) {
    if (binding.name != "*") {
      if (!binding.is_conditional) last[binding.name] = all.size();
      all.emplace_back(std::move(binding), false);
      continue;
    }
    if (last_stars[binding.imported] != &binding) continue;
    const std::string module = module_of(absolute(binding.imported));
    for (const std::string& name : starred_names(module).value_or(std::vector<std::string>())) {
      last[name] = all.size();
      all.emplace_back(Binding{.name = name, .span = binding.span, .imported = module + "." + name}, true);
    }
  }
  bindings.clear();
  for (size_t i = 0; i < all.size(); ++i) {
    if (!all[i].second || last[all[i].first.name] == i) bindings.push_back(std::move(all[i].first));
  }
  return bindings;
}

Evaluator::Evaluator(std::shared_ptr<const Module> module, Modules* modules) : modules_(modules) {
  scope_ = &scopes_.emplace_back(Scope{.module = std::move(module)});
  add({.scope = scope_, .is_module = true});  // Handle 0 stands for the file.
  bind_globals(*scope_);
}

void Evaluator::bind_globals(Scope& scope) {
  Scope* const outer = std::exchange(scope_, &scope);
  for (const Binding& binding : effective_bindings()) {
    const bool is_bound = scope.globals.contains(binding.name) || scope.imports.contains(binding.name);
    if (binding.imported.empty()) {
      HostValue value = bound_value(binding);
      if (!is_bound) scope.globals.emplace(binding.name, std::move(value));
    } else if (!is_bound) {
      scope.imports.emplace(binding.name, absolute(binding.imported));
    }
  }
  scope_ = outer;
}

// Defaults, then `from settings import *`, is a common way to let another file replace them.
void Evaluator::warn_of_replaceable(const std::vector<Binding>& bindings) {
  const auto unknown_star = std::find_if(bindings.rbegin(), bindings.rend(), [this](const Binding& binding) {
    const std::string module = binding.name == "*" ? module_of(absolute(binding.imported)) : "";
    return binding.name == "*" && !library_value(module) && !starred_names(module);
  });
  if (unknown_star == bindings.rend()) return;
  const Binding* star = &*unknown_star;
  const Binding* above = std::find_if(bindings.data(), star, [](const Binding& binding) {
    return binding.value != nullptr && !binding.name.starts_with('_');
  });
  if (above == star) return;
  warnings_.push_back({Problem::StarImport, star->span,
                       fmt::format("this import may replace `{}` and other names assigned above it, but only this text "
                                   "is read, so kernels get the values above",
                                   above->name),
                       "move the import above them, or import by name"});
}

std::vector<Binding> Evaluator::effective_bindings() {
  std::vector<Binding> bindings = bindings_in(scope_->module->body);
  note_attribute_stores(bindings);
  warn_of_replaceable(bindings);
  bindings = expand_stars(std::move(bindings));
  for (Binding& binding : bindings_through_global(scope_->module->body)) bindings.push_back(std::move(binding));
  // A name with two meanings is refused from the start, so that no constant is computed from either.
  std::unordered_map<std::string_view, const Binding*> first;
  for (const Binding& binding : bindings) {
    const Binding& earlier = *first.try_emplace(binding.name, &binding).first->second;
    if (binding.is_conditional && binding.imported.empty() && check::is_known_builtin("builtins." + binding.name)) {
      scope_->globals.try_emplace(
          binding.name,
          host::Refused{
              fmt::format("line {} may replace the builtin `{}`, so only running the file would tell which it is",
                          binding.span.line(), binding.name),
              "give yours another name"});
    }
    if (&earlier == &binding) continue;
    if (!earlier.imported.empty() && (binding.fallback || binding.imported == earlier.imported)) continue;
    scope_->globals.try_emplace(
        binding.name,
        host::Refused{
            fmt::format("`{}` is bound in line {} and again in line {}, so only running the file would tell its value",
                        binding.name, earlier.span.line(), binding.span.line()),
            "bind it once, or pass the value as an argument"});
  }
  return bindings;
}

HostValue Evaluator::bound_value(const Binding& binding) {
  if (binding.definition != nullptr) {
    if (const auto* type = binding.definition->get_if<ClassDef>()) return define_class(*type);
    const check::Handle function = define_decorated(binding.definition->as<FunctionDef>());
    if (scope_ == &scopes_.front()) functions_.push_back(function);
    return host::Function{function};
  }
  HostValue value = binding.value != nullptr ? assigned_value(binding) : unknown();
  if (auto* refused = std::get_if<host::Refused>(&value); refused != nullptr && refused->cause.empty()) {
    refused->cause = fmt::format("`{}` is computed by host code, in line {}", binding.name, binding.span.line());
    if (binding.value != nullptr && binding.value->is<List>())
      refused->fix = "host code could change a list; make it a tuple";
  }
  return value;
}

// One statement may have any number of targets, so its value is computed once and each copy is paid for.
HostValue Evaluator::assigned_value(const Binding& binding) {
  const bool again = std::exchange(assigned_, binding.value) == binding.value;
  if (!again) assigned_value_ = evaluate(*binding.value);
  const HostValue* part = &assigned_value_;
  for (const size_t index : binding.path) {
    part = item_of(*part, index);
    if (part == nullptr) return unknown();
  }
  return again ? copy_of(*part) : *part;
}

check::Handle Evaluator::add(Entity entity) {
  entities_.push_back(std::move(entity));
  return static_cast<check::Handle>(entities_.size() - 1);
}

std::optional<HostValue> Evaluator::member(check::Handle object, std::string_view name) {
  const Entity& owner = entity(object);
  if (owner.is_module) return module_member(*owner.scope, name);
  if (!owner.package.empty()) return imported(fmt::format("{}.{}", owner.package, name));
  const auto found = owner.members.find(name);
  return found != owner.members.end() ? std::optional(found->second) : std::nullopt;
}

HostValue Evaluator::evaluate(const Expr& expr) {
  if (const auto* constant = expr.get_if<Constant>()) return constant_value(*constant);
  if (const auto* name = expr.get_if<Name>()) return look_up(name->id);
  if (const auto* node = expr.get_if<Tuple>()) return tuple(*node);
  if (const auto* node = expr.get_if<Attribute>()) return attribute(*node);
  if (const auto* node = expr.get_if<Subscript>()) return subscript(*node);
  if (const auto* node = expr.get_if<Call>()) return call(*node);
  if (expr.is<Lambda>()) return host::Function{define_function(expr)};
  const std::optional<Numeric> result = expr.is<Unary>() || expr.is<Binary>() ? numeric(expr) : std::nullopt;
  return result ? or_unknown(number_of(*result)) : unknown();
}

HostValue Evaluator::evaluate_in(Scope& scope, const Expr& expr) {
  Scope* const outer = std::exchange(scope_, &scope);
  HostValue value = evaluate(expr);
  scope_ = outer;
  return value;
}

HostValue Evaluator::look_up(const std::string& name) {
  if (const auto own = scope_->globals.find(name); own != scope_->globals.end()) return copy_of(own->second);
  return copy_of(global(*scope_, name).value_or(host::Builtin{"builtins." + name}));
}

HostValue Evaluator::copy_of(const HostValue& value) {
  if (!std::holds_alternative<host::Tuple>(value) && !std::holds_alternative<host::Text>(value)) return value;
  if (copied_items_ <= limits::kConstantItems) copied_items_ += count_items(value);
  return copied_items_ <= limits::kConstantItems ? value : too_large();
}

HostValue Evaluator::tuple(const Tuple& node) {
  copied_items_ += node.items.size();
  if (copied_items_ > limits::kConstantItems) return too_large();
  host::Tuple result;
  for (const Expr* item : node.items) {
    result.items.push_back(evaluate(*item));
    if (std::holds_alternative<host::Refused>(result.items.back())) return result.items.back();
  }
  return result;
}

HostValue Evaluator::attribute(const Attribute& node) {
  const HostValue owner = evaluate(*node.value);
  if (const auto* builtin = std::get_if<host::Builtin>(&owner);
      builtin != nullptr && !builtin->name.starts_with("builtins.")) {
    return builtin->name.size() <= kLongestLibraryName ? imported(builtin->name + "." + node.name.text) : unknown();
  }
  const auto* object = std::get_if<host::Object>(&owner);
  return object != nullptr ? copy_of(member(object->handle, node.name.text).value_or(unknown())) : unknown();
}

HostValue Evaluator::subscript(const Subscript& node) {
  const HostValue owner = evaluate(*node.value);
  const auto* builtin = std::get_if<host::Builtin>(&owner);
  const bool is_array = builtin != nullptr && builtin->name == "cudapy.Array";
  const auto* pair = node.index->get_if<Tuple>();
  if (std::holds_alternative<host::Type>(owner)) {
    const Exprs axes = pair != nullptr ? pair->items : Exprs{node.index};
    const bool slices = std::ranges::all_of(axes, [](const Expr* axis) { return axis->is<Slice>(); });
    return slices ? array_type(type_meant(owner), axes.size()) : unknown();
  }
  if (is_array && (pair == nullptr || pair->items.size() != 2)) return array_type(type_meant(evaluate(*node.index)), 1);
  const std::optional<Numeric> last = numeric(is_array ? *pair->items[1] : *node.index);
  if (!last || last->kind != Numeric::Kind::Int) return unknown();
  if (is_array) return array_type(type_meant(evaluate(*pair->items[0])), last->integer);
  const HostValue* item = item_of(owner, last->integer);
  return item != nullptr ? *item : unknown();
}

HostValue Evaluator::call(const Call& node) {
  if (node.arguments.size() != 1 || !node.keywords.empty()) return unknown();
  const HostValue function = evaluate(*node.function);
  if (const auto* type = std::get_if<host::Type>(&function)) {
    const std::optional<Numeric> argument = numeric(*node.arguments[0]);
    const bool scalar = type->type.kind == DataType::Kind::Value && type->type.element.record == nullptr;
    return argument && scalar ? or_unknown(cast(type->type.element.scalar, *argument)) : unknown();
  }
  const auto* builtin = std::get_if<host::Builtin>(&function);
  if (builtin == nullptr) return unknown();
  if (builtin->name == "cudapy.Pointer") return pointer_type(evaluate(*node.arguments[0]));
  const std::optional<Numeric> result = apply_builtin(builtin->name, evaluate(*node.arguments[0]));
  return result ? or_unknown(number_of(*result)) : unknown();
}

std::optional<Numeric> Evaluator::numeric(const Expr& expr) {
  if (const auto* unary = expr.get_if<Unary>()) {
    const std::optional<Numeric> operand = numeric(*unary->operand);
    return operand ? compute(unary->op, *operand) : std::nullopt;
  }
  if (const auto* binary = expr.get_if<Binary>()) {
    const std::optional<Numeric> left = numeric(*binary->left);
    const std::optional<Numeric> right = left ? numeric(*binary->right) : std::nullopt;
    return right ? compute(binary->op, *left, *right) : std::nullopt;
  }
  return numeric_of(evaluate(expr));
}

std::optional<DataType> Evaluator::type_of(const Expr& annotation) {
  const auto* text = annotation.get_if<Constant>();
  if (text == nullptr) return type_meant(evaluate(annotation));
  try {
    return type_meant(evaluate(*parse_expression(SourceFile("<annotation>", text->text))->expression));
  } catch (const CompileError&) {
    return std::nullopt;
  }
}

std::string Evaluator::library_name(const Expr& expr) {
  const HostValue value = evaluate(expr);
  const auto* builtin = std::get_if<host::Builtin>(&value);
  return builtin != nullptr ? builtin->name : "";
}

}  // namespace cudapy::source_host
