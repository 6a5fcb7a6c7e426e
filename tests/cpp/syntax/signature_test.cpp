#include "compiler/syntax/signature.h"

#include <string>

#include "compiler/syntax/parser.h"
#include "tests/cpp/catch.h"

namespace cudapy::syntax {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

std::string spelled(const Signature& signature) {
  std::string text = signature.result ? name_of(*signature.result) + ":" : "?:";
  for (const DataType& type : signature.parameters) text += " " + name_of(type);
  return text;
}

std::string comment_of_f(const std::string& above) {
  const auto module = parse_module(SourceFile("f.py", above + "\ndef f(n, x): pass\n"));
  const std::optional<SignatureComment> comment = module->body.back()->as<FunctionDef>().signature_comment();
  return comment ? spelled(comment->signature) : "none";
}

TEST_CASE("signatures have C's widths, or Numba's") {
  CHECK(spelled(parse_signature("void (float, float *x, int**, double[:, :] m, bool,)")) ==
        "void: float32 float32[:] int32** float64[:, :] bool");
  CHECK(spelled(parse_signature(" uint8(void)\n")) == "uint8:");
  CHECK(spelled(parse_signature("void(f4[:, ::1], types.int32[:], boolean, intp)", SignatureStyle::Numba)) ==
        "void: float32[:, :] int32[:] bool int64");
  CHECK(spelled(parse_signature("(int, float)", SignatureStyle::Numba)) == "?: int64 float64");
  CHECK(spelled(parse_signature("i8, f4[:]", SignatureStyle::Numba)) == "?: int64 float32[:]");
}

TEST_CASE("a malformed signature is explained") {
  for (const auto& [text, advice] : Cases{{"", "expected a type"},
                                          {"void", "expected `(`"},
                                          {"void (flaot)", "did you mean `float`?"},
                                          {"void (long)", "`int64`"},
                                          {"void (int a b)", "expected `,` or `)`"},
                                          {"void (int, void)", "cannot be `void`"},
                                          {"void (void*)", "cannot hold `void`"},
                                          {"void (int[3])", "expected `:`"},
                                          {"void (int) x", "nothing after"},
                                          {"void (int" + std::string(40, '*') + ")", "too many dimensions"}}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(parse_signature(text), ContainsSubstring(advice));
  }
}

TEST_CASE("a signature comment is found wherever it may stand") {
  const std::string above =
      GENERATE("# f : void (int n, float* x)", "#f:void(int,float*)", "#\u00a0f\u00a0: void\u00a0(int, float*)",
               "# Prose.\n# f : void (int, float * x)\n# More: prose (here).\n\n",
               "# f : void (int n,  # the count\n#\n#    float* x\n# )", "# f : void (int, float*)\n@a\n@b",
               "@a\n# f : void (int, float*)\n@b", "@a  # f : void (int, float*)",
               "def g():\n    pass\n# f : void (int, float*)", "# g : void (int, int)\n# f : void (int, float*)");
  CAPTURE(above);
  CHECK(comment_of_f(above) == "void: int32 float32[:]");
}

TEST_CASE("other comments are not signatures") {
  const std::string above =
      GENERATE("# f: scales (roughly) its input", "# f : see below", "# n : int (int32)", "# Returns: float (the area)",
               "a = 1  # f : void (int, float*)", "# f : void (int, float*)\na = 1",
               "# g : void (int, float*)\n# def g(n, x): pass");
  CAPTURE(above);
  CHECK(comment_of_f(above) == "none");
}

TEST_CASE("a bad signature comment is an error, but only when it is asked for") {
  for (const auto& [above, advice] :
       Cases{{"# f : void (int n)", "has 1 parameter, but `f` has 2"},
             {"# f : void (int n, float* y)", "f.py:1:20"},
             {"# f : void (int n, float* x", "expected `,` or `)`"},
             {"# f : viod (int n, float* x)", "did you mean `void`?"},
             {"# f : (int n, float* x)", "expected a type"},
             {"# g : void (int n, float* x)", "the function below is `f`"},
             {"# f : void (int, int)\n# f : void (int, int*)", "two signature comments"}}) {
    CAPTURE(above);
    CHECK_NOTHROW(parse_module(SourceFile("f.py", above + "\ndef f(n, x): pass\n")));
    CHECK_THROWS_WITH(comment_of_f(above), ContainsSubstring(advice));
  }
}

}  // namespace
}  // namespace cudapy::syntax
