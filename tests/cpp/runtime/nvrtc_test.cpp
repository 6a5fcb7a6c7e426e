#include "runtime/cuda/nvrtc.h"

#include "runtime/cache.h"
#include "tests/cpp/runtime/support.h"

// NVRTC itself leaks when its assembler rejects a program. The name is LeakSanitizer's.
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:nvrtcCompileProgram";
}

namespace cudapy::runtime {
namespace {

constexpr const char* kNvrtcText = R"(
extern "C" __global__ void blend(float* x) { x[0] = x[1] * x[2] + x[3] / x[4]; x[5] = x[6] * x[7] + x[8]; }
extern "C" __global__ void turn(int* x) {
  __shared__ int row[100];
  row[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = row[99 - threadIdx.x];
})";

TEST_CASE("NVRTC gives PTX, machine code and each kernel's resources") {
  if (!has_nvrtc()) return;
  const GpuCode code = compile_for_gpu(kNvrtcText, 80, {});
  CHECK_THAT(code.ptx, ContainsSubstring(".target sm_80") && ContainsSubstring("div.rn.f32"));
  CHECK(code.ptx.find('\0') == std::string::npos);
  CHECK(code.cubin.substr(1, 3) == "ELF");
  REQUIRE(code.kernels.size() == 2);
  for (const KernelResources& kernel : code.kernels) {
    CHECK(kernel.registers > 0);
    CHECK(kernel.shared_bytes == (kernel.name == "turn" ? 400 : 0));
  }
}

TEST_CASE("NVRTC fuses no multiply and add, even with fastmath") {
  if (!has_nvrtc()) return;
  CHECK_THAT(compile_for_gpu(kNvrtcText, 90, {}).ptx, !ContainsSubstring("fma."));
  CHECK_THAT(compile_for_gpu(kNvrtcText, 90, {.fastmath = true}).ptx,
             !ContainsSubstring("fma.") && ContainsSubstring("div.approx"));
}

TEST_CASE("a GPU in a gap of NVRTC's list gets the PTX of its generation") {
  if (!has_nvrtc()) return;
  CHECK_THAT(compile_for_gpu(kNvrtcText, 81, {}, 13000).ptx, ContainsSubstring(".target sm_80"));
  if (nvrtc_info().version < 12080) return;
  CHECK_THAT(compile_for_gpu(kNvrtcText, 104, {}, 13000).ptx, ContainsSubstring(".target sm_100"));
}

TEST_CASE("NVRTC's refusals say what was wrong") {
  if (!has_nvrtc()) return;
  CHECK_THAT(message_of(ErrorKind::kRejected, [] { compile_for_gpu("int x = nowhere;", 90, {}); }),
             ContainsSubstring("nowhere"));
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [] { compile_for_gpu(kNvrtcText, 81, {}); }),
             ContainsSubstring("sm_90"));
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [] { compile_for_gpu(kNvrtcText, 90, {.extra_flags = {"--odd"}}); }),
             ContainsSubstring("--odd"));
  constexpr const char* kLargeParameter = "struct S { char c[40000]; }; __global__ void k(S s) {}";
  CHECK_THAT(message_of(ErrorKind::kBadRequest, [] { compile_for_gpu(kLargeParameter, 90, {}); }),
             ContainsSubstring("too large for a GPU (40000 bytes required") && ContainsSubstring("in arrays"));
}

TEST_CASE_METHOD(Sandbox, "an entry serves only the NVRTC that made it") {
  if (!has_nvrtc()) return;
  const std::string image = loadable_gpu_image(kNvrtcText, 90, 13000, {});
  const std::filesystem::path link = root / "libnvrtc.so";
  const std::uint64_t hits = cache_info().hits;
  CHECK(loadable_gpu_image(kNvrtcText, 90, 13000, {}) == image);
  CHECK(cache_info().hits == hits + 1);
  const ScopedVariable chosen("CUDAPY_NVRTC", link);
  const auto message = [] {
    return message_of(ErrorKind::kEnvironment, [] { loadable_gpu_image(kNvrtcText, 90, 13000, {}); });
  };
  CHECK_THAT(message(), ContainsSubstring("does not exist") && ContainsSubstring("pip install"));
  std::filesystem::create_symlink("/proc/self/exe", link);
  CHECK_THAT(message(), ContainsSubstring("cannot be used") && ContainsSubstring("pip install"));
}

}  // namespace
}  // namespace cudapy::runtime
