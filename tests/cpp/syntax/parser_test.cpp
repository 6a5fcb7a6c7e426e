#include "compiler/syntax/parser.h"

#include <cmath>
#include <string>

#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"
#include "tests/cpp/catch.h"

namespace cudapy::syntax {
namespace {

std::unique_ptr<Module> parse(const std::string& text) { return parse_module(SourceFile("f.py", text)); }

Constant literal(const std::string& text) {
  return parse_expression(SourceFile("f.py", text))->expression->as<Constant>();
}

std::string repeat(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

TEST_CASE("a syntax error names its place, its cause and its fix") {
  struct Mistake {
    std::string text;
    std::string place;
    std::string advice;
  };
  const std::vector<Mistake> mistakes = {
      {"print x", "1:1", "write `print(...)`"},
      {"print 'a', b", "1:1", "Python 2"},
      {"if x\n  pass", "1:5", "end the `if` line with a colon"},
      {"def f(x)\n  pass", "1:9", "end the `def` line with a colon"},
      {"if x = 1:\n  pass", "1:6", "write `==`"},
      {"if a && b:\n  pass", "1:6", "`and`"},
      {"if !a:\n  pass", "1:4", "`not`"},
      {"if (a) {\n  b\n}", "1:8", "no braces"},
      {"if a:\n  b\nelse if c:\n  d", "3:6", "`elif`"},
      {"if a:\n  b\nelsif c:\n  d", "3:7", "did you mean `elif`?"},
      {"if a:\n  b\n  else:\n  d", "3:3", "line it up with its `if`"},
      {"if a:\nb", "2:1", "expected an indented block after `if`"},
      {"def f():\n", "1:8", "expected an indented block after `def`"},
      {"a\n  b", "2:3", "no block starts here"},
      {"if a:\n    b\n  c", "3:1", "matches no enclosing block"},
      {"if a:\n\tb\n        c", "3:1", "mixes tabs and spaces"},
      {"a = f(1,\nb = 2\nc = 3", "1:6", "`(` is never closed"},
      {"a = (1]", "1:7", "does not match the open `(`"},
      {"a = 1)", "1:6", "closes nothing"},
      {"a = 'b\nc'", "1:5", "never closed"},
      {"a = '''b", "1:5", "end it with '''"},
      {"a = f'{c'", "1:7", "`{` is never closed"},
      {"a = f'{}'", "1:8", "put a value between the braces"},
      {"a = f'}'", "1:7", "`}}`"},
      {"a = f'{b!x}'", "1:10", "`r`, `s` or `a`"},
      {"a = '\\xZ'", "1:6", "escape is incomplete"},
      {"a = b'é'", "1:7", "only ASCII"},
      {"a = 'b' b'c'", "1:9", "bytes and text"},
      {"a = 1.0f", "1:5", "write `1.0`"},
      {"a = 10L", "1:5", "write `10`"},
      {"a = 2x", "1:5", "a product needs `*`"},
      {"a = 0777", "1:5", "`0o`"},
      {"a = b <> c", "1:7", "`!=`"},
      {"a = b ? c : d", "1:7", "if condition else"},
      {"a = b if c", "1:11", "expected `else`"},
      {"é = 1 − 2", "1:7", "plain `-`"},
      {"a = “b”", "1:5", "typographic quote"},
      {"a = 1 \\ \n + 2", "1:7", "backslash"},
      {"i++", "1:4", "`+= 1`"},
      {"// note", "1:1", "starts with `#`"},
      {"float x = 1", "1:7", "not declared in Python"},
      {"for (i = 0; i < n; i += 1):\n  pass", "1:5", "range(start, stop)"},
      {"def f(float x): pass", "1:13", "a type goes after its parameter"},
      {"def f(a, a): pass", "1:10", "two parameters"},
      {"def f(a=1, b): pass", "1:12", "no default"},
      {"def f(lambda): pass", "1:7", "is a keyword"},
      {"lambda = 1", "1:1", "is a keyword"},
      {"a(i) = 1", "1:1", "square brackets"},
      {"a + 1 = 2", "1:1", "cannot assign"},
      {"*p = 1", "1:1", "`p[0]`"},
      {"a, b += 1", "1:1", "single target"},
      {"f(a b)", "1:5", "comma"},
      {"f(a=1, b)", "1:8", "follows a keyword"},
      {"f(a=1, a=2)", "1:8", "given twice"},
      {"f(1, x for x in y)", "1:6", "parentheses"},
      {"return 1", "1:1", "outside any function"},
      {"while a:\n  def f(): break", "2:12", "outside any loop"},
      {"raise E, 'text'", "1:8", "Python 2"},
      {"try: a\nexcept E, e: b", "2:9", "`except Error as name`"},
      {"a = 1\nb = '\xff'", "2:6", "not UTF-8"},
      {std::string("a = 1\0", 6), "1:6", "null byte"},
  };
  for (const Mistake& mistake : mistakes) {
    CAPTURE(mistake.text);
    CHECK_THROWS_WITH(parse(mistake.text),
                      ContainsSubstring("f.py:" + mistake.place + ": error: ") && ContainsSubstring(mistake.advice));
  }
}

TEST_CASE("the newest grammar parses, whatever Python runs the other tests") {
  const std::string text =
      GENERATE("type Pair[T: int = int, *Ts, **P] = tuple[T, *Ts]", "class A[T](B, k=1): pass",
               "async def f[T](*a: *T): await b", "try: a\nexcept* E as e: b", "with (a as b, c as d,): pass",
               "with (a, b) as c: pass", "match(a)\nmatch[a]: int = 1",
               "match a, b:\n  case [1, *r] | {'k': -1j, **r} | P.Q(x, y=(_ as z)) if g: pass", "type = type(case)",
               "f'{f'{a['k']!r:>{w}}'}{\n b # note\n}'", "a = 1if b else 2", "if a:\n\\\n  b", "\fif a:\n\f  b");
  CAPTURE(text);
  CHECK_FALSE(parse(text)->body.empty());
}

TEST_CASE("numbers are decoded to the bit") {
  CHECK(literal("0xFFFF_FFFF_FFFF_FFFF").integer == UINT64_MAX);
  CHECK_FALSE(literal("18446744073709551615").too_big);
  CHECK(literal("18446744073709551616").too_big);
  CHECK(literal("0x1_0000_0000_0000_0801").real == 0x1.0000000000001p64);
  CHECK(literal("0b_101").integer == 5);
  CHECK(literal("1_0.5e-1").real == 1.05);
  CHECK(literal("5e-324").real == 0x1p-1074);
  CHECK(literal("1e-400").real == 0);
  CHECK(std::isinf(literal("0.001e400").real));
  CHECK(literal("09j").type == Constant::Type::Imaginary);
}

TEST_CASE("strings are decoded and joined") {
  CHECK(literal(R"('\t\x41\101\u00e9\q' r'\n')").text == "\tAAé\\q\\n");
  CHECK(literal(R"('\N{DEGREE SIGN}')").has_named_escape);

  const auto module = parse_expression(SourceFile("f.py", "'a' f'{{{x = }{y:.{n}f}'"));
  const std::vector<FString::Part>& parts = module->expression->as<FString>().parts;
  REQUIRE(parts.size() == 3);
  CHECK(parts[0].text == "a{x = ");
  CHECK(parts[1].conversion == 'r');
  CHECK(parts[2].spec->parts.at(1).value->as<Name>().id == "n");
}

TEST_CASE("names that Python takes for equal are equal") {
  const auto [written, meant] = GENERATE(table<std::string, std::string>({{"\u00b5", "\u03bc"},
                                                                          {"x\u1d62", "xi"},
                                                                          {"\u2113", "l"},
                                                                          {"\ufb01t", "fit"},
                                                                          {"\U0001d465", "x"},
                                                                          {"e\u0301", "\u00e9"},
                                                                          {"\u03d5", "\u03c6"},
                                                                          {"\u2126", "\u03a9"},
                                                                          {"a\u0302\u0323", "\u1ead"},
                                                                          {"\u1112\u1161\u11ab", "\ud55c"},
                                                                          {"\uff76\uff9e", "\u30ac"},
                                                                          {"速度", "速度"}}));
  CHECK(parse_expression(SourceFile("f.py", written))->expression->as<Name>().id == meant);
}

TEST_CASE("a fragment starts at any indentation, and keeps its line numbers") {
  const auto module =
      parse_fragment(SourceFile("f.py", "# margin\n    @d\n    def f():\n        '''a\nb'''\nelse: (", 40));
  REQUIRE(module->body.size() == 1);
  CHECK(module->body[0]->span.line() == 42);
  CHECK_THROWS_WITH(parse_indented_module(SourceFile("f.py", "  a\nb")), ContainsSubstring("f.py:2:1"));
}

TEST_CASE("a lambda is found by its offset") {
  const std::string text = "  f(lambda: 1, lambda x: x +\n 2, 3)\n$";
  CHECK(parse_lambda(SourceFile("f.py", text), 4)->expression->span.text() == "lambda: 1");
  CHECK(parse_lambda(SourceFile("f.py", text), 15)->expression->span.text() == "lambda x: x +\n 2");
  CHECK_THROWS_WITH(parse_lambda(SourceFile("f.py", text), 3), ContainsSubstring("expected a lambda"));
}

TEST_CASE("long code within the limits parses") {
  CHECK(parse("a" + repeat(" + a", 900))->body[0]->as<ExprStmt>().value->depth == 901);
  CHECK(parse("if a: b\n" + repeat("elif a: b\n", 900))->body[0]->as<If>().branches.size() == 901);
  CHECK(parse(repeat("(", limits::kBrackets) + "a" + repeat(")", limits::kBrackets))->body.size() == 1);
}

TEST_CASE("every way of nesting meets a limit") {
  const auto [start, piece] = GENERATE(table<std::string, std::string>({{"", "("},
                                                                        {"", "-"},
                                                                        {"", "not "},
                                                                        {"", "lambda: "},
                                                                        {"", "lambda a="},
                                                                        {"", "a if a else "},
                                                                        {"", "a ** "},
                                                                        {"", "a + "},
                                                                        {"", "a and "},
                                                                        {"", "a < "},
                                                                        {"", "a."},
                                                                        {"", "a()."},
                                                                        {"", "f'{"},
                                                                        {"f'", "{a:"},
                                                                        {"if a: a\n", "elif a: a\n"},
                                                                        {"match a:\n case ", "a | "}}));
  CAPTURE(piece);
  CHECK_THROWS_WITH(parse(start + repeat(piece, 20'000) + "a"), ContainsSubstring("the limit is"));
}

}  // namespace
}  // namespace cudapy::syntax
