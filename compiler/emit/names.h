#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace cudapy::emit {

/// Any text as ASCII letters, digits and single inner underscores, starting with a letter. Not one-to-one.
std::string identifier(std::string_view text);

/// Whether C or C++ has it as a keyword.
bool is_keyword(std::string_view name);

/// Hands out identifiers that differ from each other and from every keyword, macro and library function.
class Names {
 public:
  enum class Style : uint8_t {
    Marked,  ///< `x_`, then `x_2`, `x_3`. No user's name reaches the output without such an ending.
    Bare,    ///< `x`, then `x_2`; `x_` only where `x` could mean something else. Not for the global namespace.
  };

  explicit Names(Style style = Style::Marked) : style_(style) {}
  /// Also avoids all that `outer` has handed out. It must outlive this, and hand out no more meanwhile.
  explicit Names(const Names* outer) : outer_(outer), style_(outer->style_) {}

  /// An empty name gives a temporary: `t1`, `t2`.
  std::string fresh(std::string_view users_name);
  /// Keeps a bare name from being handed out, or lets it be again once its scope has ended.
  void reserve(std::string name) { taken_.insert(std::move(name)); }
  void release(const std::string& name);

 private:
  int uses_of(const std::string& stem) const;
  bool is_taken(const std::string& name) const;
  std::string bare(const std::string& stem);

  const Names* outer_ = nullptr;
  Style style_;
  std::unordered_map<std::string, int> uses_;
  std::unordered_set<std::string> taken_;
  int temporaries_ = 0;
};

}  // namespace cudapy::emit
