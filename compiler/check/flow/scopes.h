#pragma once

// What the text of a function, lambda or comprehension says of its names.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/syntax/ast.h"

namespace cudapy::check {

struct Symbol {
  /// Source offsets, both included.
  struct Interval {
    uint32_t first = 0;
    uint32_t last = 0;
  };

  std::string_view name;
  /// It is a parameter or is assigned here, and is not declared `global` or `nonlocal`.
  bool is_local = false;
  bool is_global = false;
  /// An inner function or generator uses it, at a time that the text does not tell.
  bool captured = false;
  /// The end of the first statement or expression that assigns it. Being a parameter does not count.
  std::optional<uint32_t> first_assigned;
  /// Sorted and disjoint. Outside these, its value is never read again.
  std::vector<Interval> live;

  bool is_live_at(uint32_t offset) const;
};

struct Scope {
  /// Every name that it mentions; its parameters come first, in order.
  std::vector<Symbol> symbols;
  std::unordered_map<std::string_view, uint32_t> numbers;
  /// The symbols that each loop assigns.
  std::unordered_map<const syntax::Stmt*, std::vector<uint32_t>> assigned_in;
  /// Of a comprehension: the names that `:=` binds in the function around it.
  std::vector<const syntax::Name*> exported;
  /// Its expressions and statements, without those of inner scopes.
  size_t nodes = 0;
  bool returns_value = false;
  /// The first `yield`, if there is one.
  const syntax::Expr* yield = nullptr;

  /// The number of a local.
  std::optional<uint32_t> local(std::string_view name) const;
};

/// For what is evaluated outside any function: annotations and defaults.
inline const Scope kNoNames;

class Scopes {
 public:
  /// Of a FunctionDef, a Lambda or a Comprehension. The result lives as long as this object.
  const Scope& of(const syntax::Node& node);
  size_t nodes_scanned() const { return nodes_scanned_; }

 private:
  size_t nodes_scanned_ = 0;
  std::unordered_map<const syntax::Node*, std::unique_ptr<Scope>> scopes_;
};

/// Makes a set of symbols or variables.
void sort_unique(std::vector<uint32_t>& numbers);

/// Null for a lambda.
const syntax::FunctionDef* as_def(const syntax::Node& function);
const std::vector<syntax::Parameter>& parameters_of(const syntax::Node& function);
std::string_view name_of(const syntax::Node& function);
/// The name that an `import` binds.
std::string_view bound_name(const syntax::Import::Alias& alias);

}  // namespace cudapy::check
