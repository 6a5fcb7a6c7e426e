#include "compiler/emit/names.h"

#include <set>

#include "compiler/emit/spelling.h"
#include "tests/cpp/catch.h"

namespace cudapy::emit {

TEST_CASE("any text becomes an identifier") {
  CHECK(identifier("saxpy") == "saxpy");
  CHECK(identifier("x.shape[0]") == "x_shape_0");
  CHECK(identifier("__init__") == "init");
  CHECK(identifier("<lambda>") == "lambda");
  CHECK(identifier("größe") == "grc3b6c39fe");
  CHECK(identifier("*/ 1 \"\n") == "v1");
  CHECK(identifier("") == "v");
  CHECK(identifier(std::string(10000, 'a')).size() < 100);
}

TEST_CASE("no name is a keyword, a macro or a library function") {
  Names names;
  CHECK(names.fresh("int") == "int_");
  CHECK(names.fresh("main") == "main_");
  CHECK(names.fresh("threadIdx") == "threadIdx_");
  names.fresh("M_PI");
  CHECK(names.fresh("M_PI") != "M_PI_2");
}

TEST_CASE("names that look alike stay apart, in inner scopes too") {
  Names outer;
  Names inner(&outer);
  std::set<std::string> seen;
  for (Names* names : {&outer, &inner}) {
    for (const char* name : {"x", "x", "x_", "_x", "x_2", "x__2", "x.2", "t1", "t"}) {
      CHECK(seen.insert(names->fresh(name)).second);
    }
  }
  CHECK(seen.insert(inner.fresh("")).second);
}

TEST_CASE("quoted text cannot end its literal") {
  CHECK(emit::quoted("a\"b\\c\n") == R"("a\"b\\c\n")");
  CHECK(emit::quoted(std::string("\0"
                                 "1\r",
                                 3)) == R"("\0001\015")");
  CHECK(emit::quoted("é?") == R"("\303\251\077")");
}

}  // namespace cudapy::emit
