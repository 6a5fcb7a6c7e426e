#include "compiler/emit/names.h"

#include <fmt/core.h>

#include <algorithm>

namespace cudapy::emit {
namespace {

constexpr size_t kMaxIdentifierLength = 80;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default "
    "delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long "
    "mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch "
    "template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq ";

// What generated code names, and the macros in lower case of the headers that nvcc includes unasked.
constexpr std::string_view kSpokenFor =
    " i8 i16 i32 i64 u8 u16 u32 u64 cpy cudapy std threadIdx blockIdx blockDim gridDim warpSize fma fmaf fabs fabsf "
    "atomicAdd float2 double2 I complex imaginary linux unix errno stdin stdout stderr assert assert_perror offsetof "
    "alloca major minor math_errhandling L_tmpnam L_ctermid L_cuserid P_tmpdir strdupa strndupa isascii toascii "
    "issubnormal va_start va_end va_arg va_copy ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

bool may_mean_something(std::string_view name) {
  const auto is_lower = [](char c) { return is_letter(c) && !is_upper(c); };
  const auto goes_on_in_capitals = [&](std::string_view start) {
    return name.starts_with(start) && name.size() > start.size() && !is_lower(name[start.size()]);
  };
  const bool is_capitals = name.size() > 2 && std::ranges::none_of(name, is_lower);
  return is_capitals || goes_on_in_capitals("M_") || goes_on_in_capitals("cuda") || name.starts_with("HUGE_") ||
         (name.ends_with("_t") && name.find("int") <= 1) || name.starts_with("htobe") || name.starts_with("htole") ||
         name.ends_with("toh") || is_keyword(name) || is_listed(kSpokenFor, name);
}

}  // namespace

bool is_keyword(std::string_view name) { return is_listed(kKeywords, name); }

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
  while (users_name.empty()) {
    std::string name = fmt::format("t{}", ++temporaries_);
    if (style_ == Style::Marked || (!is_taken(name) && taken_.insert(name).second)) return name;
  }
  std::string stem = identifier(users_name);
  if (style_ == Style::Bare) return bare(stem);
  // With a number after it, `M_PI` would be a macro of <math.h>.
  if (is_upper(stem.front()) && stem.find('_') != std::string::npos) stem.insert(0, "v");
  const int use = uses_of(stem) + 1;
  uses_[stem] = use;
  return use == 1 ? stem + "_" : fmt::format("{}_{}", stem, use);
}

std::string Names::bare(const std::string& stem) {
  for (int use = 1;; use = std::max(use + 1, uses_[stem])) {
    std::string name = use == 1 ? stem : fmt::format("{}_{}", stem, use);
    if (may_mean_something(name)) name += '_';
    if (is_taken(name)) continue;
    uses_[stem] = std::max(uses_[stem], use);
    return *taken_.insert(name).first;
  }
}

void Names::release(const std::string& name) { taken_.erase(name); }

bool Names::is_taken(const std::string& name) const {
  return taken_.contains(name) || (outer_ != nullptr && outer_->is_taken(name));
}

int Names::uses_of(const std::string& stem) const {
  if (const auto found = uses_.find(stem); found != uses_.end()) return found->second;
  return outer_ != nullptr ? outer_->uses_of(stem) : 0;
}

}  // namespace cudapy::emit
