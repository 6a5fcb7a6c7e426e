#include "compiler/emit/names.h"

#include <fmt/core.h>

namespace cudapy::emit {
namespace {

constexpr size_t kMaxIdentifierLength = 80;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

std::string identifier(std::string_view text) {
  std::string result;
  for (const char c : text.substr(0, kMaxIdentifierLength)) {
    if (is_letter(c) || is_digit(c)) {
      result += c;
    } else if (const auto byte = static_cast<unsigned char>(c); byte >= 0x80) {
      result += fmt::format("{:02x}", byte);
    } else if (!result.empty() && result.back() != '_') {
      result += '_';
    }
  }
  if (!result.empty() && result.back() == '_') result.pop_back();
  if (result.empty() || !is_letter(result.front())) result.insert(0, "v");
  return result;
}

std::string Names::fresh(std::string_view users_name) {
  if (users_name.empty()) return fmt::format("t{}", ++temporaries_);
  std::string stem = identifier(users_name);
  // With a number after it, `M_PI` would be a macro of <math.h>.
  if (is_upper(stem.front()) && stem.find('_') != std::string::npos) stem.insert(0, "v");
  const int use = uses_of(stem) + 1;
  uses_[stem] = use;
  return use == 1 ? stem + "_" : fmt::format("{}_{}", stem, use);
}

int Names::uses_of(const std::string& stem) const {
  if (const auto found = uses_.find(stem); found != uses_.end()) return found->second;
  return outer_ != nullptr ? outer_->uses_of(stem) : 0;
}

}  // namespace cudapy::emit
