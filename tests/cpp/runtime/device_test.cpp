// What every real device does: the CPU device, and a GPU if there is one.
#include "runtime/device.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "runtime/cache.h"
#include "runtime/registry.h"
#include "runtime/system.h"
#include "tests/cpp/runtime/support.h"

namespace cudapy::runtime {
namespace {

constexpr const char* kRecords =
#include "embedded/common/records.h.inc"
    ;

constexpr const char* kPlainKernels = R"(
extern "C" __global__ void count(char step, int* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  out[block * blockDim.x + threadIdx.x] += step;
}
extern "C" __global__ void fault(cpy::Status* status, cpy::Word tag) {
  if (atomicExch(&status->faulted, unsigned(tag)) == unsigned(tag)) return;
  cpy::FaultRecord* record = status->fault;
  for (unsigned state; (state = atomicOr(&record->ready, 2u)) != 0; ++record) {
    if (state >= 4) return;
  }
  record->tag = tag;
  __threadfence_system();
  *(volatile unsigned*)&record->ready = 1;
}
extern "C" __global__ void say(cpy::Status* status) {
  const cpy::Word at = atomicAdd(&status->print_used, 3ull);
  if (at + 3 > status->print_capacity) {
    atomicAdd(&status->print_dropped, 1ull);
    return;
  }
  status->print_words[at] = 5ull << 32 | 1;
  status->print_words[at + 1] = 9;
  status->print_words[at + 2] = threadIdx.x;
}
extern "C" __global__ void spin(volatile unsigned* flag) {
  while (*flag == 0) {
  }
})";
enum Kernel { kCount, kFault, kSay, kSpin };

constexpr const char* kCooperatingKernel = R"(
extern "C" __global__ void reverse(int* values, int offset) {
#ifdef __CUDACC__
  extern __shared__ int whole[];
#else
  int* whole = (int*)cpy::cpu::dynamic_shared;
#endif
  int* row = whole + offset;
  row[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = row[blockDim.x - 1 - threadIdx.x];
})";

std::vector<std::string> device_names() {
  static const GpuSurvey survey = [] {
    GpuSurvey found = survey_gpus();
    if (found.count == 0) WARN("the GPU's cases are skipped: " << found.why_none);
    return found;
  }();
  return survey.count > 0 ? std::vector<std::string>{"cpu", "gpu"} : std::vector<std::string>{"cpu"};
}

class Rig : public Sandbox {
 public:
  explicit Rig(const std::string& name) : device(find_device(name)), stream(device.default_stream()) {
    static auto& modules = *new std::map<std::string, Module>;
    if (!modules.contains(name)) {
      const std::vector<std::string> names{"count", "fault", "say", "spin"};
      modules[name] = device.build(std::string(kRecords) + kPlainKernels, names, {});
    }
    module_ = &modules[name];
    UNSCOPED_INFO("on " << name);
  }

  template <typename... Values>
  void run(Kernel kernel, Dim3 grid, Dim3 block, Stream& where, Values... values) const {
    launch(device, module_->functions[kernel], grid, block, 0, where, values...);
  }

  void fault(std::uint32_t kernel) const {
    Status& status = device.status();
    run(kFault, {64}, {64}, stream, status.address(false), status.tag(kernel, /*in_graph=*/false));
    status.count_launch();
  }

  std::shared_ptr<Allocation> zeros(std::size_t count) const {
    auto memory = device.allocate(count * sizeof(int), stream);
    device.fill(memory->data(), 0, memory->size_bytes(), stream);
    return memory;
  }

  Device& device;
  Stream& stream;

 private:
  const Module* module_;
};

// Holds up a stream until it is opened.
class Gate {
 public:
  Gate(const Rig& rig, Stream& stream) : memory_(rig.device.allocate_host(sizeof(unsigned))) {
    flag() = 0;
    memory_->use_on(stream);
    rig.run(kSpin, {}, {}, stream, memory_->data());
  }
  ~Gate() { open(); }
  void open() { flag() = 1; }

 private:
  volatile unsigned& flag() { return *reinterpret_cast<volatile unsigned*>(memory_->data()); }

  std::shared_ptr<Allocation> memory_;
};

TEST_CASE("these kernels compile for a GPU, even where there is none") {
  if (!has_nvrtc()) return;
  CHECK(compile_for_gpu(std::string(kRecords) + kPlainKernels + kCooperatingKernel, 90, {}).kernels.size() == 5);
}

TEST_CASE("devices are found by name") {
  CHECK(&find_device("cpu") == &find_device("cpu"));
  for (const char* name : {"", "GPU", "gpu:", "gpu:-1", "gpu:1x", "cpu:0", "gpu:99999999999999999999"}) {
    CHECK_THAT(message_of(ErrorKind::kBadRequest, [&] { find_device(name); }), ContainsSubstring("'gpu:1'"));
  }
  CHECK_THAT(message_of(ErrorKind::kEnvironment, [] { find_device("gpu:999"); }), ContainsSubstring("gpu:999"));
}

TEST_CASE("every block runs once, and launches run in order") {
  const Rig rig(GENERATE(from_range(device_names())));
  const auto memory = rig.zeros(37 * 5 * 3 * 7);
  CHECK(reinterpret_cast<std::uintptr_t>(memory->data()) % 256 == 0);
  for (int k = 0; k < 3000; ++k) rig.run(kCount, {37, 5, 3}, {7}, rig.stream, char{2}, memory->data());
  CHECK(read_all<int>(*memory) == std::vector<int>(37 * 5 * 3 * 7, 6000));
}

TEST_CASE("copies and fills of any size are right") {
  const Rig rig(GENERATE(from_range(device_names())));
  std::vector<int> values(GENERATE(0, 3, 70'001, 9'000'001));
  std::iota(values.begin(), values.end(), 1);
  const auto first = rig.zeros(values.size());
  const auto second = rig.zeros(values.size() + 1);
  rig.device.copy_from_host(first->data(), values.data(), first->size_bytes(), rig.stream);
  rig.device.copy(second->data(), first->data(), first->size_bytes(), rig.stream);
  values.push_back(0);
  CHECK((read_all<int>(*second) == values));
}

TEST_CASE("launches return at once, and what they use outlives them") {
  const Rig rig(GENERATE(from_range(device_names())));
  const auto stream = rig.device.create_stream();
  const auto start = rig.device.create_event(true);
  const auto end = rig.device.create_event(true);
  const auto memory = rig.zeros(1);
  Owner owner = std::make_shared<int>();
  const std::weak_ptr<void> watch = owner;
  memory->use_on(*stream);
  start->record(*stream);
  start->wait();
  Gate gate(rig, *stream);
  rig.run(kCount, {}, {}, *stream, char{1}, memory->data());
  stream->keep_alive(std::move(owner));
  end->record(*stream);
  usleep(5000);
  CHECK(!stream->done());
  CHECK(!end->done());
  CHECK(!watch.expired());
  gate.open();
  CHECK(end->milliseconds_since(*start) >= 4);
  CHECK(read_all<int>(*memory) == std::vector{1});
  CHECK(watch.expired());
  message_of(ErrorKind::kBadRequest, [&] { rig.device.create_event(true)->milliseconds_since(*start); });
}

TEST_CASE("kernels reach registered host memory") {
  const Rig rig(GENERATE(from_range(device_names())));
  const auto values = std::make_shared<std::vector<int>>(5000, 1);
  const auto memory = rig.device.register_host(values->data(), 5000 * sizeof(int), values);
  memory->use_on(rig.stream);
  rig.run(kCount, {50}, {100}, rig.stream, char{3}, memory->data());
  rig.stream.wait();
  CHECK(*values == std::vector<int>(5000, 4));
}

TEST_CASE("a block cooperates through more than 48 KB of shared memory") {
  const Rig rig(GENERATE(from_range(device_names())));
  const Module module =
      rig.device.build(kCooperatingKernel, std::vector<std::string>{"reverse"}, {.cooperative = true});
  std::vector<int> values(1024);
  std::iota(values.begin(), values.end(), 0);
  const auto memory = rig.zeros(values.size());
  rig.device.copy_from_host(memory->data(), values.data(), memory->size_bytes(), rig.stream);
  CHECK(rig.device.reserve_stack(4096) >= 4096);
  launch(rig.device, module.functions[0], {}, {1024}, 60'000, rig.stream, memory->data(), 15'000 - 1024);
  std::reverse(values.begin(), values.end());
  CHECK(read_all<int>(*memory) == values);
}

TEST_CASE("faults are taken once and in order, whoever looks, and the next are seen too") {
  const Rig rig(GENERATE(from_range(device_names())));
  Status& status = rig.device.status();
  for (std::uint32_t count = 1; count <= 2 * Status::kMaxFaults; ++count) {
    REQUIRE(!status.pending());
    const std::uint64_t first = status.next_launch();
    for (std::uint32_t kernel = 1; kernel <= count; ++kernel) rig.fault(kernel);
    const auto look = [&](std::vector<Fault>& taken) {
      rig.stream.wait();
      taken = status.take_faults();
    };
    std::vector<Fault> ours;
    std::vector<Fault> theirs;
    std::thread other(look, std::ref(theirs));
    look(ours);
    other.join();
    REQUIRE(ours.empty() != theirs.empty());
    const std::vector<Fault>& faults = ours.empty() ? theirs : ours;
    REQUIRE(faults.size() == std::min<std::size_t>(count, Status::kMaxFaults));
    for (std::size_t i = 0; i < faults.size(); ++i) {
      CHECK((Status::kernel_of(faults[i].record.tag) == i + 1 && faults[i].launch == first + i));
    }
  }
}

TEST_CASE("a thread's Status goes to another only once it has ended and its faults are taken") {
  const Rig rig(GENERATE(from_range(device_names())));
  const auto status_of_new_thread = [&](bool faults) {
    Status* status = nullptr;
    std::thread([&] {
      status = &rig.device.status();
      if (faults) rig.fault(1);
    }).join();
    rig.device.synchronize();
    return status;
  };
  Status* const ours = &rig.device.status();
  std::set<Status*> faulted;
  for (int i = 0; i < 70; ++i) faulted.insert(status_of_new_thread(true));
  CHECK((faulted.size() == 70 && !faulted.contains(ours) && !ours->pending()));
  for (Status* status : faulted) CHECK(status->take_faults().size() == 1);
  CHECK(faulted.contains(status_of_new_thread(false)));
}

TEST_CASE("prints are taken once, and those that do not fit are counted") {
  const Rig rig(GENERATE(from_range(device_names())));
  Status& status = rig.device.status();
  rig.run(kSay, {2000}, {200}, rig.stream, status.address(true));
  rig.stream.wait();
  const Prints flood = status.take_prints();
  CHECK(flood.dropped > 0);
  CHECK(flood.records.size() + flood.dropped == 400'000);
  rig.run(kSay, {}, {}, rig.stream, status.address(true));
  rig.stream.wait();
  const Prints one = status.take_prints();
  REQUIRE(one.records.size() == 1);
  CHECK((one.dropped == 0 && one.records[0].site == 5 && one.records[0].tag == 9));
  CHECK(one.records[0].values == std::vector<cpy::Word>{0});
  CHECK(status.take_prints().records.empty());
}

TEST_CASE("an interrupt ends a wait, and the loops that poll") {
  const Rig rig(GENERATE(from_range(device_names())));
  static_assert(offsetof(cpy::Status, faulted) == 0);
  rig.run(kSpin, {}, {}, rig.stream, rig.device.status().address(false));
  Sandbox::interrupt = true;
  CHECK_THROWS_AS(rig.stream.wait(), Interrupted);
  Sandbox::interrupt = false;
  CHECK(rig.device.status().take_faults().empty());
  CHECK(rig.stream.done());
}

TEST_CASE("more memory than there is is refused, and the device goes on") {
  const Rig rig(GENERATE(from_range(device_names())));
  const std::size_t size_bytes = GENERATE_REF(rig.device.properties().memory_bytes + 1, ~std::size_t{0});
  message_of(ErrorKind::kOutOfMemory, [&] { rig.device.allocate(size_bytes, rig.stream); });
  message_of(ErrorKind::kOutOfMemory, [&] { rig.device.allocate_host(~std::size_t{0}); });
  CHECK(read_all<int>(*rig.zeros(2)) == std::vector{0, 0});
}

TEST_CASE("a forked child of the CPU device sees queued work done, and launches") {
  const Rig rig("cpu");
  const auto memory = rig.zeros(100'000);
  for (int k = 0; k < 200; ++k) rig.run(kCount, {1000}, {100}, rig.stream, char{1}, memory->data());
  CHECK(holds_in_forked_child([&] {
    rig.run(kCount, {1000}, {100}, rig.stream, char{1}, memory->data());
    return read_all<int>(*memory) == std::vector<int>(100'000, 201);
  }));
  CHECK((read_all<int>(*memory) == std::vector<int>(100'000, 200)));
}

TEST_CASE_METHOD(Sandbox, "the host compiler's failures are told apart") {
  const auto build = [] { find_device("cpu").build("int x = nowhere;", {}, {}); };
  SECTION("bad text") { CHECK_THAT(message_of(ErrorKind::kRejected, build), ContainsSubstring("nowhere")); }
  SECTION("a compiler that is missing, or fails") {
    const ScopedVariable chosen("CUDAPY_CXX", GENERATE("no-such-compiler", "false", "true"));
    CHECK_THAT(message_of(ErrorKind::kEnvironment, build), ContainsSubstring("install g++"));
  }
}

TEST_CASE_METHOD(Sandbox, "libraries that are loaded in turn are not mistaken for each other") {
  Device& device = find_device("cpu");
  const auto memory = device.allocate(sizeof(int), device.default_stream());
  for (const int value : {1, 2, 1}) {
    const std::string text = "extern \"C\" __global__ void k(int* out) { *out = " + std::to_string(value) + "; }";
    launch(device, device.build(text, std::vector<std::string>{"k"}, {}).functions[0], {}, {}, 0,
           device.default_stream(), memory->data());
    CHECK(read_all<int>(*memory) == std::vector{value});
  }
  CHECK(cache_info().entries == 2);
}

}  // namespace
}  // namespace cudapy::runtime
