#include "compiler/ir/node_map.h"

#include <map>
#include <random>

#include "compiler/ir/pool.h"
#include "tests/cpp/catch.h"

namespace cudapy::ir {
namespace {

TEST_CASE("tables of nodes agree with std::map, and their entries stay in place") {
  Pool pool;
  std::vector<Expr> nodes(3000);
  for (Expr& node : nodes) node = pool.value(kInt64);
  NodeMap<int> map;
  ExprSet set;
  std::map<Expr, const int*> expected;
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run must repeat.
  int wrong = 0;
  for (int step = 0; step < 30'000; ++step) {
    const Expr node = nodes[random() % nodes.size()];
    const bool known = expected.contains(node);
    if (map.contains(node) != known || set.contains(node) != known) ++wrong;
    if (known && (&map[node] != expected[node] || map[node] != static_cast<int>(node->id))) ++wrong;
    if (random() % 3 == 0) {
      map.erase(node);
      set.erase(node);
      expected.erase(node);
    } else {
      if (set.insert(node) == known) ++wrong;
      expected[node] = &map.try_emplace(node, static_cast<int>(node->id)).first->second;
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("equal expressions stay one node as the pool grows") {
  Pool pool;
  const Expr x = pool.value(kInt64);
  const auto sums = [&] {
    std::vector<Expr> all;
    for (int i = 1; i <= 5000; ++i) all.push_back(pool.add(x, pool.integer(i)));
    return all;
  };
  const std::vector<Expr> first = sums();
  CHECK((sums() == first));
  CHECK(as_integer((*first.back())[1]) == 5000);
}

}  // namespace
}  // namespace cudapy::ir
