#include "compiler/syntax/parser.h"

#include <utility>

#include "common/stack.h"
#include "compiler/syntax/grammar.h"

namespace cudapy::syntax {
namespace {

template <class Start>
std::unique_ptr<Module> parse(SourceFile file, Layout layout, Start start) {
  auto module = std::make_unique<Module>(std::move(file));
  try {
    run_with_stack(kTreeStackBytes, [&](Caller& /*caller*/) {
      Grammar grammar(*module, layout);
      start(grammar, *module);
    });
  } catch (CompileError& error) {
    error.forget_spans();
    throw;
  }
  return module;
}

void read_statements(Grammar& grammar, Module& module) { module.body = grammar.whole_module(); }

}  // namespace

std::unique_ptr<Module> parse_module(SourceFile file) {
  return parse(std::move(file), Layout::Module, read_statements);
}

std::unique_ptr<Module> parse_indented_module(SourceFile file) {
  return parse(std::move(file), Layout::Indented, read_statements);
}

std::unique_ptr<Module> parse_fragment(SourceFile file) {
  return parse(std::move(file), Layout::Fragment, read_statements);
}

std::unique_ptr<Module> parse_lambda(SourceFile file, uint32_t offset) {
  return parse(std::move(file), Layout::Free,
               [offset](Grammar& grammar, Module& module) { module.expression = grammar.lambda_at(offset); });
}

std::unique_ptr<Module> parse_expression(SourceFile file) {
  return parse(std::move(file), Layout::Free,
               [](Grammar& grammar, Module& module) { module.expression = grammar.whole_expression(); });
}

}  // namespace cudapy::syntax
