// Prints, for each file named on standard input, one line: its syntax tree as JSON, or the error as a string.
// A node is [label, begin, end, children...], in the order of the Visitor.

#include <fmt/core.h>

#include <array>
#include <bit>
#include <fstream>
#include <iostream>
#include <sstream>

#include "command/encoding.h"
#include "compiler/support/diagnostic.h"
#include "compiler/syntax/parser.h"

namespace cudapy::syntax {
namespace {

constexpr std::array kExprNames = {"Name",      "Constant",      "FString", "Unary",  "Binary", "BoolOp",
                                   "Compare",   "Conditional",   "Named",   "Lambda", "Call",   "Attribute",
                                   "Subscript", "Slice",         "Starred", "Tuple",  "List",   "Set",
                                   "Dict",      "Comprehension", "Await",   "Yield"};
constexpr std::array kStmtNames = {"ExprStmt", "Assign",      "AugAssign", "AnnAssign", "If",     "While",
                                   "For",      "Break",       "Continue",  "Pass",      "Return", "Assert",
                                   "Raise",    "FunctionDef", "ClassDef",  "Import",    "Global", "Delete",
                                   "With",     "Try",         "Match",     "TypeAlias"};

std::string hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {kDigits[byte >> 4U], kDigits[byte & 15U]};
  return text;
}

template <class Items, class Word>
std::string words(const Items& items, Word word) {
  std::string text;
  for (const auto& item : items) text += fmt::format(" {}", word(item));
  return text;
}

std::string details(const std::vector<Parameter>& parameters) {
  return words(parameters, [](const Parameter& each) {
    return fmt::format("{}{}{:d}{:d}", each.name.text, static_cast<int>(each.kind), each.annotation != nullptr,
                       each.default_value != nullptr);
  });
}

std::string details(const Constant& constant) {
  const auto bits = std::bit_cast<uint64_t>(constant.real);
  switch (constant.type) {
    case Constant::Type::None: return " None";
    case Constant::Type::Ellipsis: return " Ellipsis";
    case Constant::Type::Bool: return constant.integer != 0 ? " True" : " False";
    case Constant::Type::Int:
      return constant.too_big ? fmt::format(" big {:016x}", bits) : fmt::format(" {}", constant.integer);
    case Constant::Type::Float: return fmt::format(" float {:016x}", bits);
    case Constant::Type::Imaginary: return fmt::format(" complex {:016x}", bits);
    case Constant::Type::String: return constant.has_named_escape ? " ?" : " str " + hex(constant.text);
    case Constant::Type::Bytes: return " bytes " + hex(constant.text);
  }
  return "";
}

std::string details(const Expr& expr) {
  if (const auto* node = expr.get_if<Name>()) return " " + node->id;
  if (const auto* node = expr.get_if<Constant>()) return details(*node);
  if (const auto* node = expr.get_if<Unary>()) return fmt::format(" {}", spelling(node->op));
  if (const auto* node = expr.get_if<Binary>()) return fmt::format(" {}", spelling(node->op));
  if (const auto* node = expr.get_if<BoolOp>()) return node->is_and ? " and" : " or";
  if (const auto* node = expr.get_if<Compare>()) return words(node->ops, [](CompareOp op) { return spelling(op); });
  if (const auto* node = expr.get_if<Lambda>()) return details(node->parameters);
  if (const auto* node = expr.get_if<Call>())
    return words(node->keywords, [](const Keyword& each) { return each.name.text; });
  if (const auto* node = expr.get_if<Attribute>()) return " " + node->name.text;
  if (const auto* node = expr.get_if<Slice>()) {
    return fmt::format(" {:d}{:d}{:d}", node->lower != nullptr, node->upper != nullptr, node->step != nullptr);
  }
  if (const auto* node = expr.get_if<Comprehension>()) return fmt::format(" {}", static_cast<int>(node->form));
  if (const auto* node = expr.get_if<FString>()) {
    if (node->has_named_escape) return " ?";
    return words(node->parts, [](const FString::Part& part) {
      return part.value != nullptr ? fmt::format("!{}", static_cast<int>(part.conversion)) : hex(part.text);
    });
  }
  return "";
}

std::string details(const Stmt& stmt) {
  if (const auto* node = stmt.get_if<AugAssign>()) return fmt::format(" {}", spelling(node->op));
  if (const auto* node = stmt.get_if<If>()) return fmt::format(" {}", node->orelse.size());
  if (const auto* node = stmt.get_if<While>()) return fmt::format(" {}", node->orelse.size());
  if (const auto* node = stmt.get_if<For>()) return fmt::format(" {}", node->orelse.size());
  if (const auto* node = stmt.get_if<FunctionDef>()) return " " + node->name.text + details(node->parameters);
  if (const auto* node = stmt.get_if<ClassDef>()) return " " + node->name.text;
  if (const auto* node = stmt.get_if<Global>())
    return words(node->names, [](const Identifier& name) { return name.text; });
  if (const auto* node = stmt.get_if<Import>()) {
    return fmt::format(" {} {}", node->level, node->module) +
           words(node->names, [](const Import::Alias& each) { return each.name.text + "=" + each.alias.text; });
  }
  return "";
}

class Dump : public Visitor {
 public:
  std::string text;

  void visit(const Expr& expr) override { dump(expr, kExprNames); }
  void visit(const Stmt& stmt) override { dump(stmt, kStmtNames); }

 private:
  template <class Kinded, class Names>
  void dump(const Kinded& node, const Names& names) {
    text += fmt::format(R"(,["{}{}",{},{})", names.at(static_cast<size_t>(node.kind)), details(node), node.span.begin,
                        node.span.end);
    visit_children(node);
    text += ']';
  }
};

std::string dump_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  try {
    Dump dump;
    dump.visit_block(parse_module(command::decode_source(path, bytes.str()))->body);
    return R"(["Module",0,0)" + dump.text + "]";
  } catch (const CompileError& error) {
    return '"' + hex(error.what()) + '"';
  }
}

}  // namespace
}  // namespace cudapy::syntax

int main() {
  for (std::string path; std::getline(std::cin, path);)
    std::cout << cudapy::syntax::dump_file(path) << '\n' << std::flush;
}
