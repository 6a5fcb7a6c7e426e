#include "compiler/source_host/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/stack.h"
#include "compiler/check/flow/scopes.h"
#include "compiler/source_host/bindings.h"
#include "compiler/support/suggest.h"
#include "compiler/syntax/identifiers.h"

namespace cudapy::source_host {
namespace {

using namespace syntax;
using check::Handle;

/// What the text of one function says of its role, and of the roles of others.
class Mentions : public Visitor {
 public:
  Mentions(SourceHost& host, Handle function, const FunctionDef& definition) : host_(host), function_(function) {
    for (const Parameter& parameter : definition.parameters) locals_.insert(parameter.name.text);
    for (const Binding& binding : bindings_in(definition.body)) locals_.insert(binding.name);
    visit_children(definition);
  }

  void visit(const Stmt& stmt) override {
    if (const auto* inner = stmt.get_if<FunctionDef>()) nested.push_back(inner);
    visit_children(stmt);
  }

  void visit(const Expr& expr) override {
    if (const auto* name = expr.get_if<Name>(); name != nullptr && !locals_.contains(name->id)) {
      reads_thread = reads_thread || name->id == "idx" || name->id == "threadIdx" || name->id == "blockIdx";
    }
    if (const std::optional<Handle> other = function_named(expr)) named.insert(*other);
    if (const auto* call = expr.get_if<Call>()) note_call(*call->function);
    visit_children(expr);
  }

  std::set<Handle> named;
  std::set<Handle> called;
  std::vector<const FunctionDef*> nested;
  bool reads_thread = false;
  /// It compiles or launches a kernel, so it is host code.
  bool launches = false;

 private:
  std::optional<Handle> function_named(const Expr& expr) {
    const auto* name = expr.get_if<Name>();
    if (name == nullptr || locals_.contains(name->id)) return std::nullopt;
    const std::optional<Handle> other = host_.function_named(name->id);
    return other != function_ ? other : std::nullopt;
  }

  void note_call(const Expr& callee) {
    if (const std::optional<Handle> other = function_named(callee)) called.insert(*other);
    if (const auto* attribute = callee.get_if<Attribute>()) launches = launches || attribute->name.text == "compile";
    if (!callee.is<Call>() && !callee.is<Subscript>()) return;
    const std::optional<Handle> launched =
        function_named(callee.is<Call>() ? *callee.as<Call>().function : *callee.as<Subscript>().value);
    launches = launches || (launched && host_.is_decorated_kernel(*launched));
  }

  SourceHost& host_;
  Handle function_;
  std::set<std::string> locals_;
};

bool has_kernel_comment(const FunctionDef& definition) {
  const std::optional<SignatureComment> comment = definition.signature_comment();
  return comment && comment->signature.result == DataType{};
}

class KernelFinder {
 public:
  KernelFinder(SourceHost& host, std::vector<Diagnostic>& warnings) : host_(host), warnings_(warnings) {}

  std::vector<Handle> choose(const KernelChoice& choice) {
    std::vector<Handle> kernels;
    for (const std::string& name : choice.names) {
      const Handle kernel = named(normalize_name(name));
      if (std::ranges::find(kernels, kernel) == kernels.end()) kernels.push_back(kernel);
    }
    if (kernels.empty()) {
      for (const Handle each : host_.functions()) mentions_.try_emplace(each, host_, each, definition(each));
      kernels = choice.signature ? std::vector{suiting(*choice.signature)} : typed_kernels();
    }
    if (choice.signature) host_.set_signature(kernels.front(), *choice.signature);
    refuse_twins(kernels);
    return kernels;
  }

  const FunctionDef& definition(Handle function) const {
    return dynamic_cast<const FunctionDef&>(host_.definition(function));
  }

 private:
  [[noreturn]] void fail(std::string message, std::string fix) const {
    throw CompileError({Problem::NoKernel, {&host_.module().file()}, std::move(message), std::move(fix)});
  }

  Handle named(const std::string& name) const {
    std::vector<std::string> names;
    std::vector<Handle> found;
    for (const Handle each : host_.functions()) {
      names.push_back(definition(each).name.text);
      if (names.back() == name) found.push_back(each);
    }
    if (found.empty())
      fail(fmt::format("no function at the top level is called `{}`", name), did_you_mean(name, names));
    refuse_twins(found);
    return found.front();
  }

  void refuse_twins(const std::vector<Handle>& kernels) const {
    std::map<std::string_view, Span> seen;
    for (const Handle each : kernels) {
      const Identifier& name = definition(each).name;
      if (const auto [first, added] = seen.try_emplace(name.text, name.span); !added) {
        throw CompileError({Problem::TwinKernels,
                            name.span,
                            fmt::format("two kernels are called `{}`", name.text),
                            "rename one of them",
                            {{first->second, "the other is here"}}});
      }
    }
  }

  /// Host functions have annotations too, so these alone do not make a kernel.
  bool looks_like_kernel(Handle function) {
    const FunctionDef& text = definition(function);
    if (has_kernel_comment(text) || host_.is_decorated_kernel(function)) return true;
    const Mentions& mentions = mentions_.at(function);
    if (text.signature_comment() || mentions.launches || scopes_.of(text).returns_value) return false;
    const auto annotated = [](const Parameter& parameter) { return parameter.annotation != nullptr; };
    if (!std::ranges::all_of(text.parameters, annotated)) return false;
    return host_.takes_annotated_array(function) || mentions.reads_thread;
  }

  /// What the roots name, directly or not.
  std::set<Handle> reached_from(std::vector<Handle> pending) const {
    std::set<Handle> reached;
    while (!pending.empty()) {
      const auto mentions = mentions_.find(pending.back());
      pending.pop_back();
      if (mentions == mentions_.end()) continue;
      for (const Handle other : mentions->second.named) {
        if (reached.insert(other).second) pending.push_back(other);
      }
    }
    return reached;
  }

  /// Host code names a kernel to compile it, and calls a decorated one to launch it: neither makes it a helper.
  std::set<Handle> helpers_of(const std::vector<Handle>& roots) const {
    std::set<Handle> helpers = reached_from(roots);
    for (const auto& each : mentions_) {
      for (const Handle callee : each.second.called) {
        if (!host_.is_decorated_kernel(callee)) helpers.insert(callee);
      }
    }
    return helpers;
  }

  std::vector<Handle> candidates() {
    std::vector<Handle> found = host_.functions();
    std::erase_if(found, [this](Handle each) { return !looks_like_kernel(each); });
    return found;
  }

  std::vector<Handle> typed_kernels() {
    const std::vector<Handle> roots = candidates();
    std::set<Handle> device_code = helpers_of(roots);
    std::vector<Handle> kernels;
    for (const Handle each : roots) {
      if (!device_code.insert(each).second) continue;
      const auto is_typed = [](const check::Parameter& parameter) { return parameter.type.has_value(); };
      if (std::ranges::all_of(check::declare(host_, each).parameters, is_typed)) {
        kernels.push_back(each);
      } else {
        pass_over(definition(each), "its parameters' types are not all declared",
                  "add a signature comment, or use --kernel with --sig");
      }
    }
    for (const auto& [function, mentions] : mentions_) {
      if (device_code.contains(function)) continue;
      for (const FunctionDef* inner : mentions.nested) {
        if (has_kernel_comment(*inner)) pass_over(*inner, "it is inside another function", "move it to the top level");
      }
    }
    if (kernels.empty()) {
      fail(
          "no kernel was found",
          roots.empty()
              ? "give a top-level function a signature comment, such as `# name : void (int n, float* x)`, or use --sig"
              : "a function that another calls is a helper, and one without types needs --sig; name the kernel with "
                "--kernel");
    }
    return kernels;
  }

  void pass_over(const FunctionDef& kernel, std::string_view why, std::string fix) {
    warnings_.push_back({Problem::KernelPassedOver, kernel.name.span,
                         fmt::format("`{}` is not translated: {}", kernel.name.text, why), std::move(fix)});
  }

  Handle suiting(const Signature& signature) {
    const std::set<Handle> helpers = helpers_of(candidates());
    // The best is the first with the most signs of being the kernel that is meant.
    std::optional<Handle> best;
    int best_score = -1;
    for (const Handle each : host_.functions()) {
      const Mentions& mentions = mentions_.at(each);
      if (helpers.contains(each) || mentions.launches || scopes_.of(definition(each)).returns_value) continue;
      const int score = (definition(each).parameters.size() == signature.parameters.size() ? 2 : 0) +
                        (mentions.reads_thread || looks_like_kernel(each) ? 1 : 0);
      if (score > best_score) {
        best = each;
        best_score = score;
      }
    }
    if (!best)
      fail("no kernel was found", "a kernel returns nothing, and no other function calls it; name it with --kernel");
    return *best;
  }

  SourceHost& host_;
  std::vector<Diagnostic>& warnings_;
  std::map<Handle, Mentions> mentions_;
  /// Only a cache.
  mutable check::Scopes scopes_;
};

ir::Module check_as_declared(SourceHost& host, Handle kernel, const FunctionDef& definition) {
  if (host.source(kernel).signatures.size() > 1) {
    throw CompileError({Problem::SeveralSignatures, definition.name.span,
                        fmt::format("`{}` has several signatures", definition.name.text),
                        "choose one with --kernel and --sig"});
  }
  std::vector<check::HostValue> arguments;
  uint32_t slot = ir::kFirstInputSlot;
  for (const check::Parameter& parameter : check::declare(host, kernel).parameters) {
    if (!parameter.type || parameter.kind == check::Parameter::Kind::VarPositional) {
      throw CompileError({Problem::UndeclaredType, definition.parameters.at(arguments.size()).name.span,
                          fmt::format("the type of `{}` is not declared", parameter.name),
                          "give each parameter a type: with a signature comment, an annotation or --sig"});
    }
    arguments.emplace_back(check::host::Input{{parameter.name, *parameter.type, slot}});
    slot += ir::slot_count(*parameter.type);
  }
  return check::check_kernel(host, kernel, arguments, host.options(kernel));
}

}  // namespace

std::vector<ir::Module> check_kernels(SourceHost& host, const KernelChoice& choice, std::vector<Diagnostic>& warnings) {
  warnings.insert(warnings.end(), host.warnings().begin(), host.warnings().end());
  KernelFinder finder(host, warnings);
  std::vector<ir::Module> modules;
  for (const Handle kernel : with_stack(kTreeStackBytes, [&] { return finder.choose(choice); }))
    modules.push_back(check_as_declared(host, kernel, finder.definition(kernel)));
  return modules;
}

}  // namespace cudapy::source_host
