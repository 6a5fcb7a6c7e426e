// Most changes to bytes end in the parser. Replacing an operand or an operator by another reaches the later stages.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/lexer.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace cudapy::fuzz {
namespace {

using syntax::TokenKind;

constexpr auto kOperators = std::to_array<std::string_view>(
    {"+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "<", ">=", "==", "!=", " and ", " or "});

/// `$` is the operand that was there, and `@` is any operand of the text.
constexpr auto kOperands = std::to_array<std::string_view>({"@",
                                                            "@",
                                                            "@",
                                                            "@",
                                                            "0",
                                                            "-1",
                                                            "2",
                                                            "64",
                                                            "0.5",
                                                            "1j",
                                                            "True",
                                                            "None",
                                                            "()",
                                                            "idx",
                                                            "idy",
                                                            "2147483647",
                                                            "9223372036854775807",
                                                            "(-9223372036854775807-1)",
                                                            "18446744073709551615",
                                                            "1e999",
                                                            "($+@)",
                                                            "($-@)",
                                                            "($*@)",
                                                            "($//@)",
                                                            "($%@)",
                                                            "($<<@)",
                                                            "($>>@)",
                                                            "($**@)",
                                                            "($<@)",
                                                            "(-$)",
                                                            "(~$)",
                                                            "(not $)",
                                                            "($,@)",
                                                            "($,@)[@]",
                                                            "$[@]",
                                                            "$[@:]",
                                                            "$[::@]",
                                                            "$[:,@]",
                                                            "$.T",
                                                            "$.shape",
                                                            "($ if @ else @)",
                                                            "($ or @)",
                                                            "(t:=$)",
                                                            "(lambda:$)()",
                                                            "len($)",
                                                            "abs($)",
                                                            "int($)",
                                                            "float($)",
                                                            "round($,@)",
                                                            "min($,@)",
                                                            "max($,@)",
                                                            "sum($)",
                                                            "divmod($,@)[1]",
                                                            "sum($ for t in range(@))",
                                                            "math.floor($)"});

template <class Items>
auto pick(const Items& items, std::minstd_rand& random) {
  return items[random() % items.size()];
}

/// The text with one token replaced, or "" if it has none to replace.
std::string mutate_token(std::string_view text, std::minstd_rand& random) {
  const SourceFile file("", text);
  std::vector<Span> operands;
  std::vector<Span> operators;
  std::string_view previous;
  for (const syntax::Token& token : syntax::tokenize(file, syntax::Layout::Free).tokens) {
    if (token.kind > TokenKind::Number) continue;
    const Span span{&file, token.begin, token.end};
    const bool called = std::string_view(file.text()).substr(token.end).starts_with('(');
    if (token.kind == TokenKind::Number || (token.kind == TokenKind::Name && previous != "." && !called))
      operands.push_back(span);
    if (std::find(kOperators.begin(), kOperators.end(), span.text()) != kOperators.end()) operators.push_back(span);
    previous = span.text();
  }
  if (operands.empty()) return "";
  const bool change_operator = !operators.empty() && random() % 4 == 0;
  const Span old = pick(change_operator ? operators : operands, random);
  std::string result = file.text().substr(0, old.begin);
  for (const char c : change_operator ? pick(kOperators, random) : pick(kOperands, random)) {
    if (c == '$' || c == '@') {
      result += (c == '$' ? old : pick(operands, random)).text();
    } else {
      result += c;
    }
  }
  return result + file.text().substr(old.end);
}

}  // namespace
}  // namespace cudapy::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string text = cudapy::fuzz::mutate_token({reinterpret_cast<const char*>(data), size}, random);
  if (text.empty() || text.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::copy(text.begin(), text.end(), data);
  return text.size();
}
