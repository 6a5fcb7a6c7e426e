#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace cudapy::emit {

/// Any text as ASCII letters, digits and single inner underscores, starting with a letter. Not one-to-one.
std::string identifier(std::string_view text);

/// Hands out identifiers that differ from each other and from every keyword, macro and library function: `x_`, then
/// `x_2`, `x_3`. No user's name ever reaches the output without such an ending.
class Names {
 public:
  /// Also avoids all that `outer` has handed out. It must outlive this, and hand out no more meanwhile.
  explicit Names(const Names* outer = nullptr) : outer_(outer) {}

  /// An empty name gives a temporary: `t1`, `t2`.
  std::string fresh(std::string_view users_name);

 private:
  int uses_of(const std::string& stem) const;

  const Names* outer_;
  std::unordered_map<std::string, int> uses_;
  int temporaries_ = 0;
};

}  // namespace cudapy::emit
