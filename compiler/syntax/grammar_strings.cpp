#include <utility>

#include "compiler/syntax/grammar.h"

namespace cudapy::syntax {
namespace {

void append_text(FString& fstring, const std::string& text) {
  if (text.empty()) return;
  if (fstring.parts.empty() || fstring.parts.back().value != nullptr) fstring.parts.emplace_back();
  fstring.parts.back().text += text;
}

void append_decoded(FString& fstring, Span body, const StringStyle& style) {
  std::string text;
  if (decode_string(body, style, text)) fstring.has_named_escape = true;
  append_text(fstring, text);
}

}  // namespace

const Expr* Grammar::strings() {
  const uint32_t begin = here();
  const bool bytes = style_of(text_of(peek())).bytes;
  bool formatted = false;
  FString joined;
  while (at(TokenKind::String) || at(TokenKind::FStringStart)) {
    const Span literal = span_of(peek());
    const StringStyle style = style_of(literal.text());
    if (style.bytes != bytes)
      fail(Problem::Literal, literal, "bytes and text cannot be joined", "give both literals the same prefix");
    if (advance().kind == TokenKind::String) {
      append_decoded(joined, {literal.file, literal.begin + style.opening_size, literal.end - style.closing_size},
                     style);
      continue;
    }
    formatted = true;
    fstring_parts(joined, style);
    if (!accept(TokenKind::FStringEnd)) fail_expected("the end of the f-string");
  }
  if (formatted) {
    auto* node = module_.make<FString>();
    node->parts = std::move(joined.parts);
    node->has_named_escape = joined.has_named_escape;
    return finish(node, begin);
  }
  auto* node = module_.make<Constant>();
  node->type = bytes ? Constant::Type::Bytes : Constant::Type::String;
  if (!joined.parts.empty()) node->text = std::move(joined.parts[0].text);
  node->has_named_escape = joined.has_named_escape;
  return finish(node, begin);
}

std::string Grammar::text_without_comments(uint32_t begin, uint32_t end) const {
  std::string text;
  for (const Span& comment : comments_between(begin, end)) {
    text += Span{comment.file, begin, comment.begin}.text();
    begin = comment.end;
  }
  return text += Span{&module_.file(), begin, end}.text();
}

void Grammar::fstring_parts(FString& fstring, const StringStyle& style) {
  while (at(TokenKind::FStringText) || at("{")) {
    if (at("{")) {
      fstring_field(fstring, style);
    } else {
      append_decoded(fstring, span_of(advance()), style);
    }
  }
}

void Grammar::fstring_field(FString& fstring, StringStyle style) {
  const uint32_t inside = advance().end;
  if (at("}")) fail_expected("an expression", "put a value between the braces, or write `{{}}` to print them");
  FString::Part field;
  field.value = value();
  const bool echoed = accept("=");
  if (echoed) append_text(fstring, text_without_comments(inside, here()));
  if (accept("!")) {
    if (!at_word("r") && !at_word("s") && !at_word("a")) fail_expected("`r`, `s` or `a` after `!`");
    field.conversion = text_of(advance())[0];
  }
  if (at(":")) {
    const uint32_t begin = advance().begin;
    auto* spec = module_.make<FString>();
    style.doubled_braces = false;
    fstring_parts(*spec, style);
    finish(spec, begin);
    field.spec = spec;
  }
  if (echoed && field.conversion == 0 && field.spec == nullptr) field.conversion = 'r';
  expect("}");
  fstring.parts.push_back(std::move(field));
}

}  // namespace cudapy::syntax
