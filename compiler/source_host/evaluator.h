#pragma once

// The values of a file's names, as far as its text fixes them.

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/check.h"
#include "compiler/source_host/arithmetic.h"
#include "compiler/source_host/bindings.h"
#include "compiler/source_host/modules.h"

namespace cudapy::source_host {

using Namespace = std::map<std::string, check::HostValue, std::less<>>;

/// The file itself, or a module that it imports.
struct Scope {
  std::shared_ptr<const syntax::Module> module;
  /// Dotted. The file's own are empty.
  std::string name;
  std::string package;
  Namespace globals;
  /// The other globals, with the dotted names that they are imported from.
  std::map<std::string, std::string, std::less<>> imports;
};

std::vector<std::string> names_in(const Scope& scope);

/// What a handle stands for: a function, a struct class, a module, or a package such as cudapy.
struct Entity {
  check::FunctionSource source;
  /// A template's bindings, or a class's attributes.
  Namespace members;
  std::string package;
  /// That of a function, or the module's own.
  Scope* scope = nullptr;
  bool is_module = false;
  check::Options options;
  bool decorated_kernel = false;
  /// What is wrong with its decorators. It is raised only if the function is used.
  std::optional<Diagnostic> mistake;
};

class Evaluator {
 public:
  /// Evaluates every binding of the module, in order. `modules` may be null.
  Evaluator(std::shared_ptr<const syntax::Module> module, Modules* modules);

  const syntax::Module& module() const { return *scopes_.front().module; }
  const Namespace& globals() const { return scopes_.front().globals; }
  const std::vector<check::Handle>& functions() const { return functions_; }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }
  Entity& entity(check::Handle handle) { return entities_.at(handle); }

  /// Refused, if only running the file would tell.
  check::HostValue evaluate(const syntax::Expr& expr);
  check::HostValue evaluate_in(Scope& scope, const syntax::Expr& expr);
  std::optional<check::HostValue> global(Scope& scope, std::string_view name);
  std::optional<check::HostValue> member(check::Handle object, std::string_view name);
  /// The type that an annotation names, also as a string.
  std::optional<DataType> type_of(const syntax::Expr& annotation);
  /// The dotted name of a library's function or class, or "".
  std::string library_name(const syntax::Expr& expr);

 private:
  // evaluator.cpp
  void bind_globals(Scope& scope);
  std::vector<Binding> expand_stars(std::vector<Binding> bindings);
  void warn_of_replaceable(const std::vector<Binding>& bindings);
  std::vector<Binding> effective_bindings();
  check::HostValue bound_value(const Binding& binding);
  check::HostValue assigned_value(const Binding& binding);
  check::HostValue copy_of(const check::HostValue& value);
  check::HostValue look_up(const std::string& name);
  check::HostValue tuple(const syntax::Tuple& node);
  check::HostValue attribute(const syntax::Attribute& node);
  check::HostValue subscript(const syntax::Subscript& node);
  check::HostValue call(const syntax::Call& node);
  std::optional<Numeric> numeric(const syntax::Expr& expr);
  check::Handle add(Entity entity);

  // imports.cpp
  std::string absolute(const std::string& dotted) const;
  void note_attribute_stores(const std::vector<Binding>& bindings);
  void read_all_modules();
  check::HostValue imported(const std::string& dotted);
  check::HostValue imported_text(const std::string& dotted);
  std::optional<check::HostValue> module_named(const std::string& dotted);
  bool read_module(const std::string& dotted, std::optional<check::HostValue>& value);
  std::optional<check::HostValue> module_member(Scope& scope, std::string_view name);
  /// What `from module import *` binds, if that is known.
  std::optional<std::vector<std::string>> starred_names(const std::string& module);

  // definitions.cpp
  check::Handle define_function(const syntax::Node& definition);
  check::Handle define_decorated(const syntax::FunctionDef& definition);
  void decorate(Entity& function, const syntax::Expr& decorator);
  void read_options(Entity& function, const syntax::Call& call);
  void read_signatures(Entity& function, const syntax::Expr& argument);
  void read_template(Entity& function, const syntax::Expr& argument);
  bool truth_of(const syntax::Expr& option);
  check::HostValue define_class(const syntax::ClassDef& definition);
  check::HostValue define_struct(const syntax::ClassDef& definition);

  Modules* modules_;
  std::deque<Scope> scopes_;
  /// Where names are being looked up.
  Scope* scope_ = nullptr;
  /// By dotted name, also those that were not found.
  std::map<std::string, std::optional<check::HostValue>> imported_modules_;
  size_t import_depth_ = 0;
  /// The imported names that are being followed to their values.
  std::set<std::string> followed_;
  std::vector<std::string> unread_modules_;
  bool is_reading_all_ = false;
  /// The globals of one module that another assigns, and the attributes of classes, by dotted name.
  std::map<std::string, Span> stored_attributes_;
  std::deque<Entity> entities_;
  Namespace packages_;
  std::vector<check::Handle> functions_;
  std::vector<Diagnostic> warnings_;
  /// What the constants have cost so far. It is bounded, since each line can double a tuple.
  size_t copied_items_ = 0;
  /// The right side of the latest assignment, and its value.
  const syntax::Expr* assigned_ = nullptr;
  check::HostValue assigned_value_;
};

}  // namespace cudapy::source_host
