#include "compiler/source_host/source_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/stack.h"
#include "compiler/check/flow/scopes.h"
#include "compiler/source_host/evaluator.h"
#include "compiler/source_host/libraries.h"
#include "compiler/syntax/parser.h"

namespace cudapy::source_host {
namespace {

using check::Handle;
using check::HostValue;
using check::parameters_of;

}  // namespace

SourceHost::SourceHost(SourceFile file)
    : evaluator_(with_stack(kTreeStackBytes, [&] {
        return std::make_unique<Evaluator>(syntax::parse_indented_module(std::move(file)));
      })) {}

SourceHost::~SourceHost() = default;

const syntax::Module& SourceHost::module() const { return evaluator_->module(); }

const std::vector<Diagnostic>& SourceHost::warnings() const { return evaluator_->warnings(); }

std::vector<Handle> SourceHost::functions() const { return evaluator_->functions(); }

Handle SourceHost::first_kernel() {
  const std::vector<Handle>& all = evaluator_->functions();
  auto found = std::find_if(all.begin(), all.end(), [this](Handle each) { return is_decorated_kernel(each); });
  if (found == all.end()) {
    found = std::find_if(all.begin(), all.end(),
                         [this](Handle each) { return !check::declare(*this, each).returns_value; });
  }
  if (found != all.end()) return *found;
  if (all.empty())
    throw CompileError(
        {Problem::NoKernel, {&module().file()}, "the text defines no function", "write the kernel with `def`"});
  throw CompileError({Problem::NoKernel, dynamic_cast<const syntax::FunctionDef&>(definition(all.back())).name.span,
                      "there is no kernel here, since every function returns a value",
                      "a kernel returns nothing: store its result in an array argument"});
}

void SourceHost::set_signature(Handle function, Signature signature) {
  evaluator_->entity(function).source.signatures = {std::move(signature)};
}

bool SourceHost::is_decorated_kernel(Handle function) { return evaluator_->entity(function).decorated_kernel; }

check::Options SourceHost::options(Handle function) { return evaluator_->entity(function).options; }

const syntax::Node& SourceHost::definition(Handle function) const {
  return *evaluator_->entity(function).source.definition;
}

std::optional<Handle> SourceHost::function_named(std::string_view name) const {
  const auto found = evaluator_->globals().find(name);
  if (found == evaluator_->globals().end()) return std::nullopt;
  const auto* function = std::get_if<check::host::Function>(&found->second);
  return function != nullptr ? std::optional(function->handle) : std::nullopt;
}

bool SourceHost::takes_annotated_array(Handle function) {
  const std::vector<syntax::Parameter>& parameters = parameters_of(definition(function));
  return std::any_of(parameters.begin(), parameters.end(), [this](const syntax::Parameter& parameter) {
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

std::optional<HostValue> SourceHost::global(Handle /*function*/, std::string_view name) {
  const auto found = evaluator_->globals().find(name);
  return found != evaluator_->globals().end() ? std::optional(found->second) : std::nullopt;
}

std::optional<HostValue> SourceHost::attribute(Handle object, std::string_view name) {
  return evaluator_->member(object, name);
}

std::optional<HostValue> SourceHost::default_value(Handle function, std::string_view parameter) {
  for (const syntax::Parameter& each : parameters_of(definition(function))) {
    if (each.name.text != parameter || each.default_value == nullptr) continue;
    HostValue value = with_stack(kTreeStackBytes, [&] { return evaluator_->evaluate(*each.default_value); });
    if (auto* refused = std::get_if<check::host::Refused>(&value); refused != nullptr && refused->cause.empty()) {
      refused->cause = fmt::format("the default of `{}` is computed by host code", parameter);
    }
    return value;
  }
  return std::nullopt;
}

std::optional<HostValue> SourceHost::annotation(Handle /*function*/, std::string_view /*parameter*/) {
  return std::nullopt;
}

std::optional<check::host::ConstantArray> SourceHost::freeze(const ir::Input& /*captured*/) { return std::nullopt; }

std::vector<std::string> SourceHost::names(Handle function_or_object) {
  const Entity& entity = evaluator_->entity(function_or_object);
  std::vector<std::string> result = exported_names(entity.package);
  for (const auto& member : entity.members) result.push_back(member.first);
  if (entity.source.definition == nullptr) return result;
  for (const auto& variable : evaluator_->globals()) result.push_back(variable.first);
  return result;
}

}  // namespace cudapy::source_host
