// The disk cache of built code, shared by all of a user's processes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cudapy::runtime {

struct CacheInfo {
  std::uint64_t hits = 0;    // Loads from disk in this process.
  std::uint64_t misses = 0;  // Back-end compilations in this process.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::string folder;
};

CacheInfo cache_info();
// Deletes our entries, and nothing else in the folder.
void clear_cache();

// `key` is all that shapes the code. An entry holds its whole key and a checksum, so a collision or damage is a miss.
// A folder that cannot be used costs one warning.
std::optional<std::string> load_cached(std::string_view key);
void store_cached(std::string_view key, std::string_view code);

template <typename Compile>
std::string cached_or(std::string_view key, Compile compile) {
  if (auto code = load_cached(key)) return std::move(*code);
  std::string code = compile();
  store_cached(key, code);
  return code;
}

}  // namespace cudapy::runtime
