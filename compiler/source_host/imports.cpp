// Other modules. Each is read when a name from it is first needed, and all once a constant is, since any may assign it.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/stack.h"
#include "compiler/source_host/evaluator.h"
#include "compiler/source_host/libraries.h"
#include "compiler/syntax/parser.h"

namespace cudapy::source_host {
namespace {

using check::HostValue;

constexpr size_t kDeepestImport = 50;

// It is written in the kernel language.
constexpr std::string_view kRandomModule = "cudapy.random";
constexpr std::string_view kRandomText =
#include "embedded/cudapy/random.py.inc"
    ;

std::string parent_of(const std::string& dotted) {
  const size_t dot = dotted.rfind('.');
  return dot == std::string::npos ? "" : dotted.substr(0, dot);
}

/// The attributes that any statement assigns, as `name.attribute`, and what any statement imports.
class AttributeStores : public syntax::Visitor {
 public:
  std::vector<std::pair<std::string, Span>> found;
  /// Those inside functions.
  std::vector<Binding> local_bindings;
  std::vector<std::string> modules;

  void visit(const syntax::Expr& /*expr*/) override {}

  void visit(const syntax::Stmt& stmt) override {
    if (const auto* assign = stmt.get_if<syntax::Assign>()) {
      for (const syntax::Expr* target : assign->targets) add(*target);
    }
    if (const auto* augmented = stmt.get_if<syntax::AugAssign>()) add(*augmented->target);
    if (const auto* annotated = stmt.get_if<syntax::AnnAssign>()) add(*annotated->target);
    if (const auto* function = stmt.get_if<syntax::FunctionDef>())
      std::ranges::move(bindings_in(function->body), std::back_inserter(local_bindings));
    if (const auto* import = stmt.get_if<syntax::Import>()) {
      const std::string from = std::string(static_cast<size_t>(import->level), '.') + import->module + ".";
      for (const syntax::Import::Alias& each : import->names)
        modules.push_back((import->is_from ? from : "") + each.name.text);
    }
    visit_children(stmt);
  }

 private:
  void add(const syntax::Expr& target) {
    if (const syntax::Exprs* items = written_items(target)) {
      for (const syntax::Expr* item : *items) add(*item);
    }
    std::string path;
    const syntax::Expr* owner = &target;
    for (; owner->is<syntax::Attribute>(); owner = owner->as<syntax::Attribute>().value)
      path.insert(0, "." + owner->as<syntax::Attribute>().name.text);
    if (!path.empty() && owner->is<syntax::Name>())
      found.emplace_back(owner->as<syntax::Name>().id + path, target.span);
  }
};

}  // namespace

std::string Evaluator::absolute(const std::string& dotted) const {
  const size_t dots = dotted.find_first_not_of('.');
  if (dots == 0) return dotted;
  // `from . import x` has a dot between its empty module and the name.
  const std::string rest = dotted.substr(dots);
  std::string package = scope_->package;
  for (size_t level = rest.find('.') == std::string::npos ? dots - 1 : dots; level > 1; --level) {
    if (package.empty()) return dotted;
    package = parent_of(package);
  }
  return package.empty() ? rest : package + "." + rest;
}

void Evaluator::note_attribute_stores(const std::vector<Binding>& bindings) {
  AttributeStores stores;
  stores.visit_block(scope_->module->body);
  std::multimap<std::string_view, std::string> imports;
  for (const std::vector<Binding>* each : {&bindings, &std::as_const(stores.local_bindings)}) {
    for (const Binding& binding : *each) {
      if (!binding.imported.empty()) imports.emplace(binding.name, absolute(binding.imported));
    }
  }
  for (const auto& [path, span] : stores.found) {
    const size_t dot = path.find('.');
    stored_attributes_.try_emplace(fmt::format("{}.{}", scope_->name, path), span);
    const auto [first, last] = imports.equal_range(std::string_view(path).substr(0, dot));
    for (auto import = first; import != last; ++import)
      stored_attributes_.try_emplace(import->second + path.substr(dot), span);
  }
  for (const std::string& module : stores.modules) unread_modules_.push_back(absolute(module));
}

// Any of them may assign a constant of another.
void Evaluator::read_all_modules() {
  if (std::exchange(is_reading_all_, true)) return;
  while (!unread_modules_.empty()) {
    const std::string dotted = std::move(unread_modules_.back());
    unread_modules_.pop_back();
    module_named(dotted.ends_with(".*") ? parent_of(dotted) : dotted);
  }
  is_reading_all_ = false;
}

HostValue Evaluator::imported(const std::string& dotted) {
  std::optional<HostValue> value = library_value(dotted);
  if (!value || (dotted + ".").starts_with(std::string(kRandomModule) + ".")) return imported_text(dotted);
  // The checker knows no more of these packages than what they hold for kernels.
  const auto* builtin = std::get_if<check::host::Builtin>(&*value);
  if (builtin == nullptr || (builtin->name != "cudapy" && builtin->name != "numba")) return *value;
  if (!packages_.contains(builtin->name)) {
    packages_[builtin->name] =
        check::host::Object{add({.package = builtin->name}), fmt::format("the module `{}`", builtin->name)};
  }
  return packages_[builtin->name];
}

HostValue Evaluator::imported_text(const std::string& dotted) {
  const std::string parent = dotted == kRandomModule ? "" : parent_of(dotted);
  std::optional<HostValue> value = module_named(parent.empty() ? dotted : parent);
  if (const auto* object = value && !parent.empty() ? std::get_if<check::host::Object>(&*value) : nullptr) {
    const std::string name = dotted.substr(parent.size() + 1);
    return member(object->handle, name)
        .value_or(check::host::Refused{fmt::format("the module `{}` has no `{}`", parent, name),
                                       "only what its text defines, or imports by name, is known"});
  }
  if (value) return *value;
  if (modules_ == nullptr || library_value(dotted.substr(0, dotted.find('.')))) {
    return check::host::Refused{
        fmt::format("`{}` is in another module, and only this text is read", dotted),
        "copy what the kernel needs into this file, or pass the function itself to `cp.compile`"};
  }
  return check::host::Refused{fmt::format("`{}` is in another module, which was not found", dotted),
                              "put the module beside the file that is translated, or name its folder with -I"};
}

std::optional<HostValue> Evaluator::module_named(const std::string& dotted) {
  if (const auto known = imported_modules_.find(dotted); known != imported_modules_.end()) return known->second;
  if (dotted != kRandomModule) {
    if (modules_ == nullptr || dotted.empty() || dotted.starts_with('.') || library_value(dotted)) return std::nullopt;
    if (std::ranges::count(dotted, '.') > static_cast<ptrdiff_t>(kDeepestImport)) return std::nullopt;
    if (const std::string parent = parent_of(dotted); !parent.empty()) {
      const std::optional<HostValue> package = module_named(parent);
      if (!package || std::holds_alternative<check::host::Refused>(*package)) return package;
      if (imported_modules_.contains(dotted)) return module_named(dotted);  // The package has just imported it.
    }
  }
  std::optional<HostValue>& value = imported_modules_[dotted];
  try {
    with_stack(kTreeStackBytes, [&] { return read_module(dotted, value); });
  } catch (const CompileError& error) {
    const std::string_view text = error.what();
    value = check::host::Refused{fmt::format("the module `{}` cannot be read", dotted),
                                 std::string(text.substr(0, text.find('\n')))};
  }
  return value;
}

bool Evaluator::read_module(const std::string& dotted, std::optional<HostValue>& value) {
  std::optional<ModuleText> text =
      dotted == kRandomModule ? ModuleText{SourceFile("cudapy/random.py", kRandomText)} : modules_->read(dotted);
  if (!text) return false;
  if (import_depth_ >= kDeepestImport) {
    value = check::host::Refused{fmt::format("imports are nested too deeply: the limit is {}", kDeepestImport),
                                 fmt::format("import `{}` more directly", dotted)};
    return false;
  }
  Scope& scope = scopes_.emplace_back(Scope{.module = syntax::parse_module(std::move(text->file)),
                                            .name = dotted,
                                            .package = text->is_package ? dotted : parent_of(dotted)});
  // Before its bindings, which may lead back to it.
  value = check::host::Object{add({.scope = &scope, .is_module = true}), fmt::format("the module `{}`", dotted)};
  ++import_depth_;
  bind_globals(scope);
  --import_depth_;
  return true;
}

std::optional<HostValue> Evaluator::global(Scope& scope, std::string_view name) {
  const std::string dotted = fmt::format("{}.{}", scope.name, name);
  const auto found = scope.globals.find(name);
  const bool is_constant =
      found != scope.globals.end() && !std::holds_alternative<check::host::Function>(found->second);
  if (is_constant && &scope != scope_ && !scope.name.empty() && scope.name != kRandomModule) read_all_modules();
  if (const auto stored = stored_attributes_.find(dotted); stored != stored_attributes_.end()) {
    return check::host::Refused{
        fmt::format("`{}` is assigned in line {} of {}, so only running that would tell its value", dotted,
                    stored->second.line(), stored->second.file->name()),
        "pass the value as an argument"};
  }
  if (found != scope.globals.end()) return found->second;
  const auto import = scope.imports.find(name);
  // `from . import part`, in a package, leads back to the very name that it binds.
  if (import == scope.imports.end() || followed_.size() >= kDeepestImport || !followed_.insert(dotted).second)
    return std::nullopt;
  HostValue value = imported(import->second);
  followed_.erase(dotted);
  return value;
}

std::optional<HostValue> Evaluator::module_member(Scope& scope, std::string_view name) {
  if (std::optional<HostValue> value = global(scope, name)) return value;
  return scope.package == scope.name ? module_named(fmt::format("{}.{}", scope.name, name)) : std::nullopt;
}

std::optional<std::vector<std::string>> Evaluator::starred_names(const std::string& module) {
  if (module != kRandomModule && library_value(module)) return exported_names(module);
  const std::optional<HostValue> value = module_named(module);
  const auto* object = value ? std::get_if<check::host::Object>(&*value) : nullptr;
  if (object == nullptr) return std::nullopt;
  const Scope& scope = *entity(object->handle).scope;
  std::vector<std::string> names = names_in(scope);
  std::vector<Binding> lists = bindings_in(scope.module->body);
  std::erase_if(lists, [](const Binding& binding) { return binding.name != "__all__"; });
  if (lists.empty()) {
    std::erase_if(names, [](const std::string& name) { return name.starts_with('_'); });
    return names;
  }
  const syntax::Exprs* items =
      lists.size() == 1 && lists[0].value != nullptr ? written_items(*lists[0].value) : nullptr;
  if (items == nullptr) return std::nullopt;
  names.clear();
  for (const syntax::Expr* item : *items) {
    if (!item->is<syntax::Constant>()) return std::nullopt;
    names.push_back(item->as<syntax::Constant>().text);
  }
  return names;
}

std::vector<std::string> names_in(const Scope& scope) {
  std::vector<std::string> names;
  for (const auto& variable : scope.globals) names.push_back(variable.first);
  for (const auto& import : scope.imports) names.push_back(import.first);
  return names;
}

}  // namespace cudapy::source_host
