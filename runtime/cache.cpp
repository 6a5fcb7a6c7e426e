#include "runtime/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <memory>
#include <vector>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

// An entry is this line, the key's length, the key, the code, and a checksum of all that.
constexpr std::string_view kFormat = "cudapy cache 1\n";
constexpr std::string_view kEntrySuffix = ".cudapy";
constexpr std::string_view kDraftSuffix = ".cudapy-draft";
constexpr std::size_t kDigestLength = 16;
constexpr std::size_t kDefaultCapBytes = std::size_t{256} << 20;
constexpr std::time_t kAbandonedAfterSeconds = 3600;

std::atomic<std::uint64_t> hits = 0;
std::atomic<std::uint64_t> misses = 0;
// What this process may store before it measures the folder again, which takes time in a full one.
std::atomic<std::int64_t> allowance_bytes = 0;

std::string digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

std::string entry_name(std::string_view key) { return digest(key).append(kEntrySuffix); }

std::string entry_head(std::string_view key) { return fmt::format("{}{}\n{}", kFormat, key.size(), key); }

std::string home_folder() {
  if (std::string home = environment("HOME"); !home.empty()) return home;
  passwd user{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer;
  getpwuid_r(geteuid(), &user, buffer.data(), buffer.size(), &found);
  return found ? found->pw_dir : "";
}

std::string folder_path() {
  if (std::string chosen = environment("CUDAPY_CACHE_DIR"); !chosen.empty()) return chosen;
  const std::string base = environment("XDG_CACHE_HOME");
  return (base.starts_with('/') ? base : home_folder() + "/.cache") + "/cudapy";
}

bool make_folders(const std::string& path) {
  const auto make = [&] { return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (make()) return true;
  const std::string parent = parent_folder(path);
  return errno == ENOENT && !parent.empty() && parent != path && make_folders(parent) && make();
}

bool is_private(const struct stat& facts) {
  return facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

struct Listed {
  std::string name;
  std::size_t size_bytes;
  std::pair<std::time_t, long> last_used;
  bool is_draft;
};

// Every access goes through one descriptor, so the folder that was checked is the one that is used.
class Folder {
 public:
  explicit Folder(bool create) : path_(folder_path()) {
    File folder(!create || make_folders(path_) ? open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1);
    struct stat facts {};
    if (!folder || fstat(folder.get(), &facts) != 0) {
      problem_ = fmt::format("it cannot be created or opened ({})", describe_errno());
    } else if (facts.st_uid != geteuid()) {
      problem_ = "it belongs to another user, who could plant code there";
    } else if (!is_private(facts)) {
      problem_ = "others can write to it and could plant code there (`chmod go-w` prevents that)";
    } else {
      folder_ = std::move(folder);
    }
  }

  explicit operator bool() const { return static_cast<bool>(folder_); }
  const std::string& path() const { return path_; }
  const std::string& problem() const { return problem_; }

  std::optional<std::string> read(const std::string& name) const {
    const File file(openat(folder_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat facts {};
    if (!file || fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode) || !is_private(facts)) return std::nullopt;
    futimens(file.get(), nullptr);  // Eviction takes the least recently used.
    return file.read();
  }

  // No fsync: an entry that a power cut leaves short fails its checksum.
  void publish(const std::string& name, std::string_view bytes) {
    const std::string draft =
        fmt::format("{}.{}.{}{}", name.substr(0, kDigestLength), gettid(), now_ns(), kDraftSuffix);
    const File file(openat(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file && file.write(bytes)) {
      // ENOENT: another process cleared the cache meanwhile.
      if (renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()) == 0 || errno == ENOENT) return;
    }
    problem_ = fmt::format("it cannot be written ({})", describe_errno());
    if (file) remove(draft);
  }

  bool remove(const std::string& name) const {
    return unlinkat(folder_.get(), name.c_str(), 0) == 0 || errno == ENOENT;
  }

  // Only the files that we made.
  std::vector<Listed> list() const {
    std::vector<Listed> files;
    if (!folder_) return files;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(
        fdopendir(openat(folder_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
    while (const dirent* item = listing ? readdir(listing.get()) : nullptr) {
      const std::string_view name = item->d_name;
      if (name.find_first_not_of("0123456789abcdef") != kDigestLength) continue;
      const bool is_draft = name.ends_with(kDraftSuffix);
      if (!is_draft && name.substr(kDigestLength) != kEntrySuffix) continue;
      struct stat facts {};
      if (fstatat(folder_.get(), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(facts.st_mode)) continue;
      files.push_back({std::string(name),
                       static_cast<std::size_t>(facts.st_size),
                       {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec},
                       is_draft});
    }
    return files;
  }

 private:
  std::string path_;
  std::string problem_;
  File folder_;
};

// Returns the bytes that are left.
std::size_t evict(const Folder& folder, std::size_t cap_bytes) {
  std::vector<Listed> entries;
  std::size_t total_bytes = 0;
  for (Listed& file : folder.list()) {
    if (!file.is_draft) {
      total_bytes += file.size_bytes;
      entries.push_back(std::move(file));
    } else if (file.last_used.first < std::time(nullptr) - kAbandonedAfterSeconds) {
      folder.remove(file.name);
    }
  }
  if (total_bytes <= cap_bytes) return total_bytes;
  std::ranges::sort(entries, {}, &Listed::last_used);
  for (const Listed& entry : entries) {
    if (total_bytes <= cap_bytes - cap_bytes / 8) break;
    if (folder.remove(entry.name)) total_bytes -= entry.size_bytes;
  }
  return total_bytes;
}

void keep_under_cap(const Folder& folder, std::size_t added_bytes) {
  static std::atomic<std::size_t> measured_for = 0;
  const std::size_t cap_bytes = environment_number("CUDAPY_CACHE_MAX_BYTES").value_or(kDefaultCapBytes);
  const std::size_t setting = std::hash<std::string>()(folder.path()) + cap_bytes;
  const bool same_setting = measured_for.exchange(setting) == setting;
  if ((allowance_bytes -= static_cast<std::int64_t>(added_bytes)) >= 0 && same_setting) return;
  const std::size_t room_bytes = cap_bytes - std::min(cap_bytes, evict(folder, cap_bytes));
  // Other processes are filling the same room.
  allowance_bytes = static_cast<std::int64_t>(room_bytes / 16);
}

void warn_once(const Folder& folder) {
  static auto& warned = *new std::vector<std::string>;
  {
    const StateLock lock;
    if (std::ranges::find(warned, folder.path()) != warned.end()) return;
    warned.push_back(folder.path());
  }
  warn(fmt::format(
      "compiled kernels are not being saved in the cache folder '{}': {}. Fix that, or set CUDAPY_CACHE_DIR to a "
      "folder of your own.",
      folder.path(), folder.problem()));
}

}  // namespace

std::optional<std::string> load_cached(std::string_view key) {
  const Folder folder(/*create=*/false);
  const auto entry = folder ? folder.read(entry_name(key)) : std::nullopt;
  const std::string head = entry_head(key);
  if (!entry || entry->size() < head.size() + kDigestLength || !entry->starts_with(head)) return std::nullopt;
  const std::string_view body(entry->data(), entry->size() - kDigestLength);
  if (!entry->ends_with(digest(body))) return std::nullopt;
  ++hits;
  return std::string(body.substr(head.size()));
}

void store_cached(std::string_view key, std::string_view code) {
  ++misses;
  std::string entry = entry_head(key).append(code);
  entry += digest(entry);
  Folder folder(/*create=*/true);
  if (folder) folder.publish(entry_name(key), entry);
  if (folder.problem().empty()) {
    keep_under_cap(folder, entry.size());
  } else {
    warn_once(folder);
  }
}

CacheInfo cache_info() {
  const Folder folder(/*create=*/false);
  CacheInfo info{.hits = hits, .misses = misses, .folder = folder.path()};
  for (const Listed& file : folder.list()) {
    if (file.is_draft) continue;
    ++info.entries;
    info.bytes += file.size_bytes;
  }
  return info;
}

void clear_cache() {
  const Folder folder(/*create=*/false);
  for (const Listed& file : folder.list()) {
    if (folder.remove(file.name)) continue;
    throw Error(ErrorKind::kEnvironment,
                fmt::format("the cache folder '{}' cannot be cleared ({}); check its permissions", folder.path(),
                            describe_errno()));
  }
}

}  // namespace cudapy::runtime
