#include "runtime/cache.h"

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "runtime/system.h"
#include "tests/cpp/runtime/support.h"

namespace cudapy::runtime {
namespace {

namespace fs = std::filesystem;

fs::path only_file(const fs::path& folder) {
  const std::vector<fs::path> files(fs::directory_iterator(folder), {});
  REQUIRE(files.size() == 1);
  return files[0];
}

void write(const fs::path& path, const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }

TEST_CASE_METHOD(Sandbox, "an entry comes back under its own key, in a private folder") {
  const std::string code("a\0b", 3);
  CHECK(!load_cached("key"));
  store_cached("key", code);
  CHECK(load_cached("key") == code);
  CHECK(!load_cached("ke"));
  CHECK(fs::status(cache).permissions() == fs::perms::owner_all);
  CHECK(cache_info().bytes == fs::file_size(only_file(cache)));
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(Sandbox, "every cut and every changed byte is a miss") {
  store_cached("key", "some code");
  const fs::path path = only_file(cache);
  const std::string whole = *read_file(path);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    write(path, whole.substr(0, at));
    REQUIRE(!load_cached("key"));
    std::string changed = whole;
    changed[at] ^= 1;
    write(path, changed);
    REQUIRE(!load_cached("key"));
  }
  store_cached("key", "some code");
  CHECK(load_cached("key") == "some code");
}

TEST_CASE_METHOD(Sandbox, "a whole entry under another key's name is a miss") {
  store_cached("one", "1");
  const std::string other = *read_file(only_file(cache));
  clear_cache();
  store_cached("two", "2");
  write(only_file(cache), other);
  CHECK(!load_cached("two"));
}

TEST_CASE_METHOD(Sandbox, "a folder that others can write is neither read nor written") {
  store_cached("key", "code");
  fs::permissions(cache, GENERATE(fs::perms::group_write, fs::perms::others_write), fs::perm_options::add);
  CHECK(!load_cached("key"));
  store_cached("second", "code");
  store_cached("third", "code");
  only_file(cache);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], ContainsSubstring(cache.string()) && ContainsSubstring("chmod"));
}

TEST_CASE_METHOD(Sandbox, "a write that fails halfway costs one warning and leaves nothing") {
  CHECK(holds_in_forked_child([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    store_cached("one", std::string(1000, 'x'));
    store_cached("two", std::string(1000, 'x'));
    return warnings.size() == 1 && fs::is_empty(cache);
  }));
}

TEST_CASE_METHOD(Sandbox, "the least recently used entries make room") {
  const ScopedVariable cap("CUDAPY_CACHE_MAX_BYTES", "10000");
  for (int k = 0; k < 30; ++k) {
    for (const auto& file : fs::directory_iterator(k == 0 ? root : cache)) {
      fs::last_write_time(file, file.last_write_time() - std::chrono::seconds(1));
    }
    REQUIRE((k == 0 || load_cached("0")));
    store_cached(std::to_string(k), std::string(1000, 'x'));
    REQUIRE(cache_info().bytes <= 10000);
  }
  CHECK(!load_cached("1"));
  CHECK(load_cached("29"));
}

TEST_CASE_METHOD(Sandbox, "only our own files are counted, evicted and cleared") {
  store_cached("key", "code");
  const std::vector<fs::path> theirs{cache / "notes.txt", cache / "my.cudapy", cache / "0123456789abcdef.txt"};
  for (const fs::path& path : theirs) write(path, "mine");
  const fs::path abandoned = cache / "0123456789abcdef.1.2.cudapy-draft";
  write(abandoned, "half");
  fs::last_write_time(abandoned, fs::last_write_time(abandoned) - std::chrono::hours(2));
  CHECK(cache_info().entries == 1);
  SECTION("clear") { clear_cache(); }
  SECTION("evict") {
    const ScopedVariable cap("CUDAPY_CACHE_MAX_BYTES", "0");
    store_cached("key", "code");
  }
  CHECK(cache_info().entries == 0);
  CHECK(!fs::exists(abandoned));
  for (const fs::path& path : theirs) CHECK(fs::exists(path));
}

TEST_CASE_METHOD(Sandbox, "a reader never sees half of a write") {
  const std::string code(200'000, 'x');
  store_cached("key", code);
  std::atomic<int> bad_reads = 0;
  std::vector<std::thread> threads;
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&] {
      for (int round = 0; round < 25; ++round) {
        store_cached("key", code);
        bad_reads += load_cached("key") != code;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(bad_reads == 0);
  only_file(cache);
}

}  // namespace
}  // namespace cudapy::runtime
