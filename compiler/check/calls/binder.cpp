#include "compiler/check/calls/binder.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/suggest.h"

namespace cudapy::check {
namespace {

using ParameterKind = syntax::Parameter::Kind;

std::string usage(std::string_view callee, const std::vector<Formal>& formals) {
  std::string list;
  for (const Formal& formal : formals) {
    list += fmt::format("{}{}{}{}", list.empty() ? "" : ", ", formal.kind == ParameterKind::VarPositional ? "*" : "",
                        formal.name, formal.optional ? "=..." : "");
  }
  return fmt::format("call it as `{}({})`", callee, list);
}

}  // namespace

BoundArguments bind_arguments(const Builder& b, std::string_view callee, const std::vector<Formal>& formals,
                              Arguments arguments, const std::vector<Note>& notes) {
  const auto fail = [&](Problem kind, Span span, std::string message, const std::string& fix = {}) {
    b.fail(kind, span, std::move(message), fix.empty() ? usage(callee, formals) : fix, notes);
  };
  const auto places = static_cast<size_t>(std::count_if(
      formals.begin(), formals.end(), [](const Formal& formal) { return formal.kind <= ParameterKind::Normal; }));
  const bool has_rest = places < formals.size() && formals[places].kind == ParameterKind::VarPositional;
  const size_t given = arguments.positional.size();
  if (given > places && !has_rest) {
    fail(Problem::ExtraArgument, arguments.positional[places].span,
         fmt::format("`{}` takes {}{}, but {} {} given", callee,
                     places > 0 && formals[places - 1].optional ? "at most " : "", counted(places, "argument"), given,
                     given == 1 ? "was" : "were"));
  }
  BoundArguments bound{std::vector<Operand>(formals.size()), {}};
  for (size_t i = 0; i < given; ++i) {
    (i < places ? bound.named[i] : bound.rest.emplace_back()) = std::move(arguments.positional[i]);
  }
  for (Arguments::Keyword& keyword : arguments.keywords) {
    const auto formal = std::find_if(formals.begin(), formals.end(), [&](const Formal& each) {
      return each.name == keyword.name &&
             (each.kind == ParameterKind::Normal || each.kind == ParameterKind::KeywordOnly);
    });
    if (formal == formals.end()) {
      std::vector<std::string> names;
      for (const Formal& each : formals) {
        if (each.name != keyword.name) names.emplace_back(each.name);
      }
      fail(Problem::UnknownKeyword, keyword.name_span,
           fmt::format("`{}` takes no keyword argument `{}`", callee, keyword.name), did_you_mean(keyword.name, names));
    }
    Operand& place = bound.named[formal - formals.begin()];
    if (!place.value.is<Unbound>())
      fail(Problem::ExtraArgument, keyword.name_span, fmt::format("`{}` is given `{}` twice", callee, keyword.name));
    place = std::move(keyword.operand);
  }
  for (size_t i = 0; i < formals.size(); ++i) {
    if (bound.named[i].value.is<Unbound>() && !formals[i].optional && formals[i].kind != ParameterKind::VarPositional) {
      fail(Problem::MissingArgument, b.span,
           fmt::format("this call of `{}` lacks the argument `{}`", callee, formals[i].name));
    }
  }
  return bound;
}

std::vector<Formal> parse_formals(std::string_view text) {
  std::vector<Formal> formals;
  ParameterKind kind = ParameterKind::Normal;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), word.size() + 2));
    if (word.starts_with('*')) {
      formals.push_back({word.substr(1), ParameterKind::VarPositional});
      kind = ParameterKind::KeywordOnly;
    } else {
      formals.push_back({word.substr(0, word.find('?')), kind, word.ends_with('?')});
    }
  }
  return formals;
}

}  // namespace cudapy::check
