// Makes and compares the benchmarks' data on the GPU. `fill` and `compare` are grid-stride loops.

template <class T>
__device__ void fill(T* out, long long n, long long seed, double low, double high, int integral) {
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned long long bits = (i + (seed << 40) + 1) * 0x9e3779b97f4a7c15ull;  // SplitMix64.
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
    double value = low + (high - low) * double((bits ^ (bits >> 31)) >> 11) / double(1ull << 53);
    out[i] = T(integral ? floor(value) : value);
  }
}

template <class T>
__device__ void compare(const T* got, const T* expected, long long n, double tolerance, unsigned long long* wrong) {
  unsigned long long count = 0;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    count += !(fabs(double(got[i]) - double(expected[i])) <= tolerance * (1 + fabs(double(expected[i]))));
  }
  if (count != 0) atomicAdd(wrong, count);
}

// Keeps its stream busy for about ten milliseconds.
extern "C" __global__ void hold() {
  for (const long long start = clock64(); clock64() - start < 20000000;) {
  }
}

#define FOR_DTYPE(name, T)                                                                                          \
  extern "C" __global__ void fill_##name(T* out, long long n, long long seed, double low, double high, int whole) { \
    fill(out, n, seed, low, high, whole);                                                                           \
  }                                                                                                                 \
  extern "C" __global__ void compare_##name(const T* got, const T* expected, long long n, double tolerance,         \
                                            unsigned long long* wrong) {                                            \
    compare(got, expected, n, tolerance, wrong);                                                                    \
  }

FOR_DTYPE(uint8, unsigned char)
FOR_DTYPE(int8, signed char)
FOR_DTYPE(int16, short)
FOR_DTYPE(int32, int)
FOR_DTYPE(float32, float)
