#include <fmt/core.h>

#include <unordered_set>
#include <utility>

#include "compiler/syntax/grammar.h"

namespace cudapy::syntax {

const Stmt* Grammar::definition() {
  const size_t first_token = index_;
  Exprs decorators;
  while (accept("@")) {
    decorators.push_back(named_expression());
    if (!accept(TokenKind::Newline)) fail_expected("the end of the decorator's line");
  }
  return at("class") ? class_definition(std::move(decorators))
                     : function_definition(std::move(decorators), first_token);
}

const Stmt* Grammar::function_definition(Exprs decorators, size_t first_token) {
  const uint32_t begin = here();
  auto* node = module_.make<FunctionDef>();
  node->decorators = std::move(decorators);
  node->comments = comments_above(first_token);
  node->is_async = accept("async");
  if (!accept("def")) fail_expected("`def`", "a decorator stands directly above a function, at the same indentation");
  node->name = identifier();
  node->type_parameters = type_parameters();
  if (!accept("(")) fail_expected("`(`", fmt::format("list the parameters: `def {}(...):`", node->name.text));
  node->parameters = parameters(")");
  if (accept("->")) node->returns = expression();
  node->body = definition_body("def", /*is_function=*/true);
  return finish(node, begin);
}

const Stmt* Grammar::class_definition(Exprs decorators) {
  const uint32_t begin = advance().begin;
  auto* node = module_.make<ClassDef>();
  node->decorators = std::move(decorators);
  node->name = identifier();
  node->type_parameters = type_parameters();
  if (at("(")) arguments(node->bases, node->keywords);
  node->body = definition_body("class", /*is_function=*/false);
  return finish(node, begin);
}

std::vector<Span> Grammar::comments_above(size_t first_token) const {
  // A comment that ends the previous statement's line stands before its Newline, and so is left out.
  size_t index = first_token;
  while (index > 0 && lexed_.tokens[index - 1].kind != TokenKind::Newline) --index;
  return comments_between(index > 0 ? lexed_.tokens[index - 1].begin : 0, here());
}

Block Grammar::definition_body(std::string_view keyword, bool is_function) {
  const Context outer = std::exchange(context_, {.in_function = is_function, .branches = context_.branches});
  Block body = suite(keyword);
  context_ = outer;
  return body;
}

std::vector<Parameter> Grammar::parameters(std::string_view closer) {
  using Kind = Parameter::Kind;
  const bool annotated = closer == ")";
  std::vector<Parameter> list;
  Kind kind = Kind::Normal;
  while (!at(closer)) {
    if (kind == Kind::Normal && !list.empty() && list[0].kind == Kind::Normal && accept("/")) {
      for (Parameter& earlier : list) earlier.kind = Kind::PositionalOnly;
    } else if (accept("**")) {
      list.push_back(parameter(Kind::VarKeyword, annotated));
      accept(",");
      break;
    } else if (kind == Kind::Normal && accept("*")) {
      kind = Kind::KeywordOnly;
      list.push_back(parameter(accept(",") ? kind : Kind::VarPositional, annotated));
    } else {
      list.push_back(parameter(kind, annotated));
    }
    if (!accept(",")) break;
  }
  if (annotated && (at(TokenKind::Name) || at("*"))) {
    fail_expected("`,` or `)`", "a type goes after its parameter, as in `n: int`, or in a signature comment");
  }
  close(closer);
  check_parameters(list);
  return list;
}

Parameter Grammar::parameter(Parameter::Kind kind, bool annotated) {
  if (at("(")) fail_expected("a name", "a tuple of parameters is Python 2; unpack it in the body");
  Parameter result{kind, identifier()};
  const bool star = kind == Parameter::Kind::VarPositional;
  if (annotated && accept(":")) result.annotation = star ? star_expression() : expression();
  if (!star && kind != Parameter::Kind::VarKeyword && accept("=")) result.default_value = expression();
  return result;
}

void Grammar::check_parameters(const std::vector<Parameter>& parameters) const {
  std::unordered_set<std::string_view> names;
  bool after_default = false;
  for (const Parameter& each : parameters) {
    if (!names.insert(each.name.text).second) {
      fail(Problem::RepeatedName, each.name.span, fmt::format("two parameters are called `{}`", each.name.text),
           "rename one of them");
    }
    if (after_default && each.default_value == nullptr && each.kind <= Parameter::Kind::Normal) {
      fail(Problem::ArgumentOrder, each.name.span,
           fmt::format("`{}` has no default, but follows a parameter that has one", each.name.text),
           "give it a default, or move it before those that have one");
    }
    after_default = after_default || each.default_value != nullptr;
  }
}

std::vector<Parameter> Grammar::type_parameters() {
  std::vector<Parameter> list;
  if (!accept("[")) return list;
  do {
    Parameter each;
    if (accept("*")) {
      each.kind = Parameter::Kind::VarPositional;
    } else if (accept("**")) {
      each.kind = Parameter::Kind::VarKeyword;
    }
    each.name = identifier();
    if (accept(":")) each.annotation = expression();
    if (accept("=")) each.default_value = star_expression();
    list.push_back(std::move(each));
  } while (accept(",") && !at("]"));
  close("]");
  return list;
}

}  // namespace cudapy::syntax
