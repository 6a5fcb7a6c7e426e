#include "compiler/source_host/source_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/stack.h"
#include "compiler/check/flow/scopes.h"
#include "compiler/source_host/libraries.h"
#include "compiler/syntax/parser.h"

namespace cudapy::source_host {
namespace {

using check::Handle;
using check::HostValue;
using check::parameters_of;

}  // namespace

SourceHost::SourceHost(SourceFile file, Modules* modules)
    : evaluator_(with_stack(kTreeStackBytes, [&] {
        return std::make_unique<Evaluator>(syntax::parse_indented_module(std::move(file)), modules);
      })) {}

Handle SourceHost::first_kernel() {
  const std::vector<Handle>& all = evaluator_->functions();
  auto found = std::ranges::find_if(all, [this](Handle each) { return is_decorated_kernel(each); });
  if (found == all.end()) {
    found = std::ranges::find_if(all, [this](Handle each) { return !check::declare(*this, each).returns_value; });
  }
  if (found != all.end()) return *found;
  if (all.empty())
    throw CompileError(
        {Problem::NoKernel, {&module().file()}, "the text defines no function", "write the kernel with `def`"});
  throw CompileError({Problem::NoKernel, dynamic_cast<const syntax::FunctionDef&>(definition(all.back())).name.span,
                      "there is no kernel here, since every function returns a value",
                      "a kernel returns nothing: store its result in an array argument"});
}

std::optional<Handle> SourceHost::function_named(std::string_view name) const {
  const auto found = evaluator_->globals().find(name);
  if (found == evaluator_->globals().end()) return std::nullopt;
  const auto* function = std::get_if<check::host::Function>(&found->second);
  return function != nullptr ? std::optional(function->handle) : std::nullopt;
}

bool SourceHost::takes_annotated_array(Handle function) {
  const std::vector<syntax::Parameter>& parameters = parameters_of(definition(function));
  return std::ranges::any_of(parameters, [this](const syntax::Parameter& parameter) {
    if (parameter.annotation == nullptr) return false;
    // A mistake between the brackets must be reported, not make the function host code.
    const auto* subscript = parameter.annotation->get_if<syntax::Subscript>();
    if (subscript != nullptr && evaluator_->library_name(*subscript->value) == "cudapy.Array") return true;
    return evaluator_->type_of(*parameter.annotation).value_or(DataType{}).rank > 0;
  });
}

const check::FunctionSource& SourceHost::source(Handle function) {
  const Entity& entity = evaluator_->entity(function);
  if (entity.mistake) throw CompileError(*entity.mistake);
  return entity.source;
}

std::optional<HostValue> SourceHost::enclosed(Handle function, std::string_view name) {
  return evaluator_->member(function, name);
}

std::optional<HostValue> SourceHost::global(Handle function, std::string_view name) {
  return evaluator_->global(*entity(function).scope, name);
}

std::optional<HostValue> SourceHost::attribute(Handle object, std::string_view name) {
  return evaluator_->member(object, name);
}

std::optional<HostValue> SourceHost::default_value(Handle function, std::string_view parameter) {
  for (const syntax::Parameter& each : parameters_of(definition(function))) {
    if (each.name.text != parameter || each.default_value == nullptr) continue;
    HostValue value = with_stack(kTreeStackBytes,
                                 [&] { return evaluator_->evaluate_in(*entity(function).scope, *each.default_value); });
    if (auto* refused = std::get_if<check::host::Refused>(&value); refused != nullptr && refused->cause.empty()) {
      refused->cause = fmt::format("the default of `{}` is computed by host code", parameter);
    }
    return value;
  }
  return std::nullopt;
}

std::vector<std::string> SourceHost::names(Handle function_or_object) {
  const Entity& entity = evaluator_->entity(function_or_object);
  std::vector<std::string> result = exported_names(entity.package);
  for (const auto& member : entity.members) result.push_back(member.first);
  if (entity.scope != nullptr) std::ranges::copy(names_in(*entity.scope), std::back_inserter(result));
  return result;
}

}  // namespace cudapy::source_host
