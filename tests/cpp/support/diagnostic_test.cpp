#include "compiler/support/diagnostic.h"

#include "compiler/support/suggest.h"
#include "compiler/support/unicode.h"
#include "tests/cpp/catch.h"

namespace cudapy {
namespace {

std::string render_at(const std::string& text, const std::string& part) {
  const SourceFile file("f.py", text, 9);
  const auto begin = static_cast<uint32_t>(text.find(part));
  return render({Problem::Syntax, {&file, begin, begin + static_cast<uint32_t>(part.size())}, "cause", "fix"}, "error");
}

TEST_CASE("a diagnostic shows its line, carets and fix") {
  CHECK(render_at("a\nb = cd + e\n", "cd") ==
        "f.py:10:5: error: cause\n"
        " 10 | b = cd + e\n"
        "    |     ^^\n"
        "    = help: fix");
  CHECK(render({Problem::Syntax, {}, "cause"}, "warning") == "warning: cause");
}

TEST_CASE("carets allow for tabs, wide letters and the end of the line") {
  CHECK_THAT(render_at("\té速 = x", "x"),
             ContainsSubstring("f.py:9:7:") && ContainsSubstring("|     é速 = x\n   |           ^\n"));
  CHECK_THAT(render_at("a = (b,\n c)", "(b,\n c)"), ContainsSubstring("| a = (b,\n   |     ^^^\n"));
}

TEST_CASE("a long line is cut around the caret") {
  const std::string text = render_at(std::string(5000, 'a') + "X" + std::string(5000, 'b'), "X");
  CHECK_THAT(text, ContainsSubstring("| ..." + std::string(60, 'a') + "X" + std::string(79, 'b') + "...\n"));
  CHECK_THAT(text, ContainsSubstring("| " + std::string(63, ' ') + "^\n"));
}

TEST_CASE("a diagnostic is always printable UTF-8") {
  const std::string text = render_at("'\x1b[2J\xff' + x", "x");
  CHECK(find_invalid_utf8(text) == std::string::npos);
  CHECK(text.find('\x1b') == std::string::npos);
}

TEST_CASE("of many notes, the first and the last are shown") {
  Diagnostic diagnostic{Problem::Syntax, {}, "cause"};
  for (int i = 0; i < 100; ++i) diagnostic.notes.push_back({{}, "call " + std::to_string(i) + "."});
  CHECK_THAT(render(diagnostic, "error"),
             ContainsSubstring("call 5.\nnote: 88 more notes are left out\nnote: call 94."));
}

TEST_CASE("only a near name is suggested") {
  CHECK(did_you_mean("lenght", {"left", "length"}) == "did you mean `length`?");
  CHECK(did_you_mean("x", {"y", "X"}) == "did you mean `X`?");
  CHECK(did_you_mean("x", {"y"}).empty());
  CHECK(did_you_mean("width", {"height"}).empty());
}

}  // namespace
}  // namespace cudapy
