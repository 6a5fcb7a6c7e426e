// Tells a function's signature comment from the prose around it.

#include <fmt/core.h>

#include "compiler/support/diagnostic.h"
#include "compiler/support/suggest.h"
#include "compiler/syntax/ast.h"
#include "compiler/syntax/identifiers.h"
#include "compiler/syntax/signature_reader.h"

namespace cudapy::syntax {
namespace {

bool lists_parameters(SignatureReader reader) {
  SignatureComment read;
  try {
    reader.parameters(read);
  } catch (const CompileError&) {
    return false;
  }
  return !read.parameters.empty();
}

/// Whether what follows `# name :` is meant as a signature, unlike "computes (roughly) the sum".
bool starts_signature(SignatureReader reader) {
  const std::string_view result = reader.word().text();
  if (result == "void") return true;
  while (reader.accept("*") || reader.accept("[") || reader.accept(":") || reader.accept(",") || reader.accept("]"))
    continue;
  return reader.accept("(") && ((!result.empty() && resembles_type(result)) || lists_parameters(reader));
}

std::optional<Diagnostic> disagreement(const SignatureComment& comment, const FunctionDef& function) {
  const size_t count = comment.parameters.size();
  if (count != function.parameters.size()) {
    return Diagnostic{Problem::SignatureMismatch,
                      comment.span,
                      fmt::format("the signature has {} parameter{}, but `{}` has {}", count, count == 1 ? "" : "s",
                                  function.name.text, function.parameters.size()),
                      "give one type for each parameter",
                      {{function.name.span, "the function is defined here"}}};
  }
  for (size_t i = 0; i < count; ++i) {
    const std::string& name = comment.parameters[i].name;
    const Identifier& actual = function.parameters[i].name;
    if (name.empty() || name == actual.text) continue;
    return Diagnostic{
        Problem::SignatureMismatch,
        comment.parameters[i].span,
        fmt::format("the signature calls this parameter `{}`, but the function calls it `{}`", name, actual.text),
        "use the same names in the same order, or leave the names out of the signature",
        {{actual.span, "the parameter is here"}}};
  }
  return std::nullopt;
}

/// Whether a comment under another name is this function's own, left behind by a renaming or a slip.
bool is_misnamed(SignatureReader reader, std::string_view name, const FunctionDef& function) {
  if (!starts_signature(reader)) return false;
  try {
    const SignatureComment comment = reader.signature();
    if (disagreement(comment, function)) return false;
    const bool named = !comment.parameters.empty() && !comment.parameters[0].name.empty();
    return named || comment.signature.result == DataType{} || !did_you_mean(name, {function.name.text}).empty();
  } catch (const CompileError&) {
    return false;
  }
}

}  // namespace

std::optional<SignatureComment> FunctionDef::signature_comment() const {
  std::optional<SignatureComment> found;
  std::optional<Span> misnamed;
  for (size_t i = 0; i < comments.size(); ++i) {
    SignatureReader reader(std::span<const Span>(comments).subspan(i), SignatureStyle::C);
    const Span word = reader.word();
    // A function that was commented out takes its signature along.
    if (word.text() == "def") misnamed.reset();
    if (word.text().empty() || !reader.accept(":")) continue;
    if (normalize_name(word.text()) != name.text) {
      if (is_misnamed(reader, word.text(), *this)) misnamed = word;
    } else if (starts_signature(reader)) {
      SignatureComment comment = reader.signature();
      if (std::optional<Diagnostic> mistake = disagreement(comment, *this)) throw CompileError(*mistake);
      if (found && found->signature != comment.signature) {
        throw CompileError({Problem::MisplacedSignature,
                            comment.span,
                            fmt::format("`{}` has two signature comments", name.text),
                            "remove one of them",
                            {{found->span, "the other is here"}}});
      }
      found = std::move(comment);
    }
  }
  if (!found && misnamed) {
    throw CompileError(
        {Problem::MisplacedSignature, *misnamed,
         fmt::format("this signature is for `{}`, but the function below is `{}`", misnamed->text(), name.text),
         "give both the same name"});
  }
  return found;
}

}  // namespace cudapy::syntax
