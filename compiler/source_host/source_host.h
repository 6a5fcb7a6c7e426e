#pragma once

// Answers the checker from the text of a file and of what it imports, which are never run.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/source_host/evaluator.h"

namespace cudapy::source_host {

/// Knows the file's functions, imports, literal constants, type aliases and `@cp.struct` classes. Any other name of the
/// file, and one that is bound more than once, is refused where a kernel uses it. Not thread-safe.
class SourceHost final : public check::Host {
 public:
  /// The text may be indented as a whole. Throws CompileError for a syntax error. `modules` must outlive this.
  explicit SourceHost(SourceFile file, Modules* modules = nullptr);

  const syntax::Module& module() const { return evaluator_->module(); }
  /// About the file as a whole.
  const std::vector<Diagnostic>& warnings() const { return evaluator_->warnings(); }
  /// The functions defined outside any function or class, in order.
  std::vector<check::Handle> functions() const { return evaluator_->functions(); }
  /// The function that a global name stands for. Unlike `global`, it copies no constant.
  std::optional<check::Handle> function_named(std::string_view name) const;
  /// The first of them that returns nothing, preferring one that is decorated as a kernel. Throws CompileError.
  check::Handle first_kernel();
  /// Overrides the function's signature comment and decorator.
  void set_signature(check::Handle function, Signature signature) {
    entity(function).source.signatures = {std::move(signature)};
  }
  /// Whether it has `@cp.kernel`, or `@cuda.jit` without `device=True`.
  bool is_decorated_kernel(check::Handle function) { return entity(function).decorated_kernel; }
  /// `checked=`, `fastmath=` and `reorder=` of its decorator.
  check::Options options(check::Handle function) { return entity(function).options; }

  /// These two never throw, so they serve for host code too.
  const syntax::Node& definition(check::Handle function) const { return *entity(function).source.definition; }
  /// Call it on a stack of `kTreeStackBytes`.
  bool takes_annotated_array(check::Handle function);

  /// Throws CompileError if the function has a decorator that would have to be run.
  const check::FunctionSource& source(check::Handle function) override;
  std::optional<check::HostValue> enclosed(check::Handle function, std::string_view name) override;
  std::optional<check::HostValue> global(check::Handle function, std::string_view name) override;
  std::optional<check::HostValue> attribute(check::Handle object, std::string_view name) override;
  /// Evaluates literal defaults; any other is Refused.
  std::optional<check::HostValue> default_value(check::Handle function, std::string_view parameter) override;
  std::optional<check::HostValue> annotation(check::Handle, std::string_view) override { return std::nullopt; }
  std::optional<check::host::ConstantArray> freeze(const ir::Input&) override { return std::nullopt; }
  std::vector<std::string> names(check::Handle function_or_object) override;

 private:
  Entity& entity(check::Handle handle) const { return evaluator_->entity(handle); }

  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace cudapy::source_host
