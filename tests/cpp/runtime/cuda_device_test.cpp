// The CUDA device against the fake driver.
#include "runtime/cuda/cuda_device.h"

#include <cstring>
#include <numeric>

#include "runtime/cache.h"
#include "runtime/cuda/driver.h"
#include "tests/cpp/runtime/fake_driver.h"
#include "tests/cpp/runtime/support.h"

namespace cudapy::runtime {
namespace {

const std::vector<std::string> kNames{"k"};
constexpr const char* kText = "extern \"C\" __global__ void k(int* out) { *out = 1; }";

struct FakeGpu : Sandbox {
  // Another library's context is current, so each call that does not switch to ours breaks a rule.
  FakeGpu() { fake::contexts() = {their_context}; }

  // Every test ends by checking that no rule was broken and nothing was left behind.
  ~FakeGpu() {
    gpu.is_stuck = nullptr;
    device->synchronize();
    device.reset();
    CAPTURE(gpu.violations);
    CHECK(gpu.violations.empty());
    CHECK(gpu.live_handles == 0);
    CHECK(fake::contexts() == std::vector{their_context});
  }

  void restart() {
    device.reset();
    driver = start_driver(fake::find_symbol);
    device = make_cuda_device(driver, 0);
  }

  Stream& stream() const { return device->default_stream(); }

  std::shared_ptr<Stream> foreign_stream() const {
    return device->wrap_stream(reinterpret_cast<std::uintptr_t>(fake::foreign_stream()), nullptr);
  }

  void run_on(Stream& where, Allocation& memory) const {
    memory.use_on(where);
    launch(*device, function, {}, {}, 0, where, memory.data());
  }

  CUcontext their_context = reinterpret_cast<CUcontext>(this);
  fake::Gpu& gpu = fake::reset();
  Driver driver = start_driver(fake::find_symbol);
  std::unique_ptr<Device> device = make_cuda_device(driver, 0);
  const Function function{"k", nullptr, {128, 512, 0, 1024}, 226 << 10};
};

TEST_CASE("a driver that cannot be used is refused with the fix") {
  fake::Gpu& gpu = fake::reset();
  const auto message = [] { return message_of(ErrorKind::kEnvironment, [] { start_driver(fake::find_symbol); }); };
  SECTION("too old") {
    gpu.version = 11040;
    gpu.missing_symbol = "cuMemPoolCreate";
    CHECK_THAT(message(), ContainsSubstring("CUDA 11.4") && ContainsSubstring("525"));
  }
  SECTION("without a function") {
    gpu.missing_symbol = "cuMemAlloc_v2";
    CHECK_THAT(message(), ContainsSubstring("cuMemAlloc_v2"));
  }
  SECTION("without a GPU") {
    gpu.init_result = CUDA_ERROR_NO_DEVICE;
    CHECK_THAT(message(), ContainsSubstring("CUDA_VISIBLE_DEVICES"));
  }
  SECTION("a stub") {
    gpu.init_result = CUDA_ERROR_STUB_LIBRARY;
    CHECK_THAT(message(), ContainsSubstring("LD_LIBRARY_PATH"));
  }
}

TEST_CASE("each function is asked for by the name that cuda.h would link") {
#define EXPANDED(symbol) #symbol
#define CHECK_NAME(member, symbol) \
  if (std::string_view(#symbol) != "cuEventElapsedTime") CHECK(std::string(#symbol) == EXPANDED(symbol));
  CUDAPY_DRIVER_FUNCTIONS(CHECK_NAME)  // cuEventElapsedTime_v2 is the same, but only in drivers from 12.8.
}

TEST_CASE_METHOD(FakeGpu, "another library's context stays current") {
  run_on(*device->create_stream(), *device->allocate(8, stream()));
  gpu.launch_result = CUDA_ERROR_ILLEGAL_ADDRESS;
  CHECK_THAT(message_of(ErrorKind::kEnvironment, [&] { run_on(stream(), *device->allocate(8, stream())); }),
             ContainsSubstring("cuLaunchKernel") && ContainsSubstring("700") && ContainsSubstring("restarted"));
  CHECK(fake::contexts() == std::vector{their_context});
}

TEST_CASE_METHOD(FakeGpu, "a thread without a context keeps the first GPU's, and no other's") {
  const int ordinal = GENERATE(0, 1);
  device = make_cuda_device(driver, ordinal);
  fake::contexts().clear();
  for (int k = 0; k < 3; ++k) run_on(stream(), *device->allocate(8, stream()));
  CHECK(fake::contexts().size() == (ordinal == 0 ? 1 : 0));
  fake::contexts() = {their_context};
}

TEST_CASE_METHOD(FakeGpu, "memory lives from before its first use on any stream until after its last") {
  gpu.has_pools = GENERATE(true, false);
  restart();
  device->synchronize();
  const std::size_t before = gpu.used_bytes;
  const auto first = foreign_stream();
  const auto second = foreign_stream();
  auto memory = device->allocate(64, stream());
  run_on(*first, *memory);
  first->wait();
  run_on(*second, *memory);
  run_on(*first, *memory);
  memory.reset();
  device->trim();
  CHECK(gpu.used_bytes == before);
}

TEST_CASE_METHOD(FakeGpu, "without pools a drop does not wait, and its block is reused after its work") {
  gpu.has_pools = false;
  restart();
  int writes = 0;
  gpu.kernel = [&](void* data) { *static_cast<int*>(data) = ++writes; };
  gpu.is_stuck = [] { return true; };
  auto memory = device->allocate(1000, stream());
  const std::byte* first = memory->data();
  run_on(stream(), *memory);
  memory.reset();
  const auto other = foreign_stream();
  memory = device->allocate(1001, *other);
  CHECK(memory->data() == first);
  run_on(*other, *memory);
  gpu.is_stuck = nullptr;
  other->wait();
  CHECK(writes == 2);
}

TEST_CASE_METHOD(FakeGpu, "without pools unused blocks go back at a wait, or when memory is short") {
  gpu.has_pools = false;
  gpu.memory_bytes = 8 << 20;
  restart();
  const std::size_t before = gpu.used_bytes;
  for (std::size_t mebibytes = 4; mebibytes < 7; ++mebibytes) {
    run_on(stream(), *device->allocate(mebibytes << 20, stream()));
  }
  device->synchronize();
  CHECK(gpu.used_bytes == before);
}

TEST_CASE_METHOD(FakeGpu, "the NVRTC of CUDAPY_NVRTC must suit the driver and the GPU") {
  if (!has_nvrtc() || nvrtc_info().version < 13000) return;
  const ScopedVariable chosen("CUDAPY_NVRTC", nvrtc_info().path);
  SECTION("an older driver") { gpu.version = 12080; }
  SECTION("an older GPU") { gpu.architecture_major = 7; }
  restart();
  CHECK_THAT(message_of(ErrorKind::kEnvironment, [&] { device->build(kText, kNames, {}); }),
             ContainsSubstring("CUDAPY_NVRTC names NVRTC 13") && ContainsSubstring("cudapy[cu12]"));
}

TEST_CASE_METHOD(FakeGpu, "a read comes after the writes of every stream") {
  const auto memory = device->allocate(4, stream());
  int writes = 0;
  gpu.kernel = [&](void* data) { *static_cast<int*>(data) = ++writes; };
  for (int k = 0; k < 20; ++k) run_on(*foreign_stream(), *memory);
  CHECK(read_all<int>(*memory) == std::vector{20});
}

TEST_CASE_METHOD(FakeGpu, "a wait on the default stream covers our other streams") {
  bool ran = false;
  gpu.kernel = [&](void*) { ran = true; };
  const auto memory = device->allocate(4, stream());
  run_on(*device->create_stream(), *memory);
  stream().wait();
  CHECK(ran);
}

TEST_CASE_METHOD(FakeGpu, "foreign memory keeps its owner until the work is done") {
  const auto theirs = device->allocate(8, stream());
  Owner owner = std::make_shared<int>();
  const std::weak_ptr<void> watch = owner;
  gpu.is_stuck = [] { return true; };
  run_on(stream(), *device->wrap_memory(theirs->data(), 8, std::move(owner)));
  device->allocate(8, stream());
  CHECK(!watch.expired());
  gpu.is_stuck = nullptr;
  stream().wait();
  CHECK(watch.expired());
}

TEST_CASE_METHOD(FakeGpu, "frees wait for the end of another library's capture") {
  const auto other = foreign_stream();
  auto memory = device->allocate(1000, stream());
  run_on(*other, *memory);
  const std::size_t before = gpu.used_bytes;
  gpu.capturing = reinterpret_cast<CUstream>(other->handle());
  memory.reset();
  stream().keep_alive(nullptr);  // Tries again what was set aside.
  CHECK(stream().done());
  CHECK(gpu.used_bytes == before);
  gpu.capturing = nullptr;
  device->trim();
  CHECK(gpu.used_bytes == before - 1000);
}

TEST_CASE_METHOD(FakeGpu, "a free keeps off the default stream while a blocking stream is captured") {
  const auto blocking = device->create_stream();
  const std::size_t before = gpu.used_bytes;
  auto memory = device->allocate(1000, stream());
  gpu.capturing = reinterpret_cast<CUstream>(blocking->handle());
  memory.reset();
  gpu.capturing = nullptr;
  device->trim();
  CHECK(gpu.used_bytes == before);
}

TEST_CASE_METHOD(FakeGpu, "housekeeping does not spoil the capture of an unrelated stream") {
  auto memory = device->allocate(8, stream());
  gpu.is_stuck = [] { return true; };
  run_on(stream(), *memory);
  Owner owner = std::make_shared<int>();
  const std::weak_ptr<void> watch = owner;
  gpu.capturing = fake::foreign_stream();
  stream().keep_alive(std::move(owner));
  memory.reset();
  gpu.is_stuck = nullptr;
  device->wrap_memory(nullptr, 0, nullptr);
  CHECK(watch.expired());
  gpu.capturing = nullptr;
}

TEST_CASE_METHOD(FakeGpu, "queued frees and garbage are tried before memory runs out") {
  gpu.memory_bytes = 1 << 20;
  restart();
  constexpr std::size_t kMostOfIt = 700'000;
  device->allocate(kMostOfIt, stream());
  garbage.push_back(device->allocate(kMostOfIt, stream()));
  const auto kept = device->allocate(kMostOfIt, stream());
  CHECK(garbage.empty());
  CHECK_THAT(message_of(ErrorKind::kOutOfMemory, [&] { device->allocate(kMostOfIt, stream()); }),
             ContainsSubstring("gpu:0") && ContainsSubstring("683.6 KiB"));
  CHECK(device->allocate(0, stream())->data() != nullptr);
}

TEST_CASE_METHOD(FakeGpu, "host memory may change as soon as a copy returns") {
  const std::size_t count = GENERATE(10, 100'000, 9'000'001);
  const bool pinned = GENERATE(false, true);
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  std::vector<int> ordinary = values;
  const std::size_t size_bytes = count * sizeof(int);
  const auto pinned_memory = device->allocate_host(size_bytes);
  void* host = pinned ? std::memcpy(pinned_memory->data(), values.data(), size_bytes) : ordinary.data();
  const auto memory = device->allocate(size_bytes, stream());
  device->fill(memory->data(), 7, size_bytes, stream());
  device->copy_from_host(memory->data(), host, size_bytes, stream());
  std::memset(host, 0, size_bytes);
  CHECK((read_all<int>(*memory) == values));
}

TEST_CASE_METHOD(FakeGpu, "a large read on the default stream follows another library's blocking stream") {
  const auto memory = device->allocate(32 << 20, stream());
  gpu.kernel = [](void* data) { *static_cast<int*>(data) = 5; };
  const auto theirs = device->wrap_stream(reinterpret_cast<std::uintptr_t>(fake::foreign_stream(true)), nullptr);
  launch(*device, function, {}, {}, 0, *theirs, memory->data());
  CHECK(read_all<int>(*memory).front() == 5);
}

TEST_CASE_METHOD(FakeGpu, "registered memory is unpinned before its owner goes") {
  const int before = gpu.live_handles;
  int handles_at_drop = -1;
  auto memory = device->register_host(this, 8, Owner(this, [&](void*) { handles_at_drop = gpu.live_handles; }));
  CHECK(gpu.live_handles == before + 1);
  memory.reset();
  CHECK(handles_at_drop == before);
}

TEST_CASE_METHOD(FakeGpu, "launches stay within the function's limits") {
  const auto memory = device->allocate(8, stream());
  const auto run = [&](Dim3 grid, Dim3 block, std::size_t shared_bytes) {
    launch(*device, function, grid, block, shared_bytes, stream(), memory->data());
  };
  run({4, 0, 1}, {}, 0);
  run({}, {}, (47 << 10) + 1);
  run({}, {}, 226 << 10);
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [&] { run({}, {}, (226 << 10) + 1); }), ContainsSubstring("231424"));
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [&] { run({}, {513}, 0); }), ContainsSubstring("128 registers"));
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [&] { run({1, 65536}, {}, 0); }), ContainsSubstring("65535"));
}

TEST_CASE_METHOD(FakeGpu, "the stack only grows") {
  CHECK(device->reserve_stack(0) == 1024);
  CHECK(device->reserve_stack(8192) == 8192);
  CHECK(device->reserve_stack(2048) == 8192);
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [&] { device->reserve_stack(1 << 20); }),
             ContainsSubstring("stack_bytes"));
}

TEST_CASE_METHOD(FakeGpu, "no wait blocks inside the driver, and an interrupt reaches a running kernel") {
  const auto memory = device->allocate(1 << 20, stream());
  std::vector<char> host(memory->size_bytes());
  const cpy::Status* status = device->status().address(false);
  gpu.is_stuck = [&] { return status->faulted == 0; };
  run_on(stream(), *memory);
  interrupt = true;
  SECTION("synchronize") { CHECK_THROWS_AS(device->synchronize(), Interrupted); }
  SECTION("copy out") { CHECK_THROWS_AS(read_all<char>(*memory), Interrupted); }
  SECTION("copy in") {
    CHECK_THROWS_AS(device->copy_from_host(memory->data(), host.data(), host.size(), stream()), Interrupted);
  }
  CHECK(device->status().pending());
  CHECK(device->status().take_faults().empty());
  CHECK(!device->status().pending());
  CHECK(status->faulted == 0);
}

TEST_CASE_METHOD(FakeGpu, "a forked child gets a clear error and frees nothing") {
  auto memory = device->allocate(8, stream());
  auto other = device->create_stream();
  CHECK(holds_in_forked_child([&] {
    const int handles = gpu.live_handles;
    memory.reset();
    other.reset();
    try {
      device->allocate(8, stream());
    } catch (const Error& error) {
      return std::strstr(error.what(), "spawn") && gpu.live_handles == handles && !device->finish_for_exit(false);
    }
    return false;
  }));
}

TEST_CASE_METHOD(FakeGpu, "code is cached by architecture and options, and unloaded in the end") {
  if (!has_nvrtc()) return;
  const auto compiles = [&](const BuildOptions& options) {
    const std::uint64_t before = cache_info().misses;
    CHECK(device->build(kText, kNames, options).functions.at(0).max_dynamic_shared_bytes == 226 << 10);
    return cache_info().misses > before;
  };
  CHECK(compiles({}));
  CHECK_THAT(gpu.last_image, ContainsSubstring("ELF"));
  CHECK(compiles({.fastmath = true}));
  CHECK(compiles({.lineinfo = true}));
  CHECK(compiles({.max_registers = 32}));
  for (int k = 0; k < 200; ++k) REQUIRE(!compiles({}));
  CHECK(gpu.modules < 150);
  gpu.architecture_major = 19;
  restart();
  CHECK(compiles({}));
  CHECK_THAT(gpu.last_image, ContainsSubstring(".entry k"));
}

}  // namespace
}  // namespace cudapy::runtime
