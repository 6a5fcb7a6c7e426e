// What hand-written CUDA uses and generated code does not, for the CPU device.

// Marks a variable that the host can look up.
#define CPY_SYMBOL __attribute__((visibility("default")))
#undef __constant__
#define __constant__ CPY_SYMBOL
#define __grid_constant__
#ifndef NULL
#define NULL 0
#endif
using ptrdiff_t = long;

extern "C" {
int vprintf(const char*, __builtin_va_list);
int fflush(void*);
void* memset(void*, int, size_t) noexcept;
void* malloc(size_t) noexcept;
void free(void*) noexcept;
[[noreturn]] void abort() noexcept;
}

namespace cudapy_raw {

inline int print(const char* format, ...) {
  __builtin_va_list values;
  __builtin_va_start(values, format);
  const int count = vprintf(format, values);
  __builtin_va_end(values);
  fflush(nullptr);
  return count;
}

struct Dim3 : uint3 {
  constexpr Dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : uint3{x, y, z} {}
  constexpr Dim3(uint3 extents) : uint3(extents) {}
};

}  // namespace cudapy_raw

#define dim3 cudapy_raw::Dim3
#define printf cudapy_raw::print
#define assert(holds) \
  ((holds) ? void() : (printf("%s:%d: assertion `%s` failed\n", __FILE__, __LINE__, #holds), abort()))

template <class T>
T __ldg(const T* at) {
  return *at;
}
template <class A, class B>
auto min(A a, B b) -> decltype(a + b) {
  return b < a || a != a ? b : a;
}
template <class A, class B>
auto max(A a, B b) -> decltype(a + b) {
  return b > a || a != a ? b : a;
}
template <class T>
T abs(T a) {
  return a <= 0 ? T(0) - a : a;
}
inline float __saturatef(float a) { return fminf(fmaxf(a, 0), 1); }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
// As on a GPU, these saturate, and give 0 for NaN.
inline int __float2int_rz(float a) { return a != a ? 0 : int(fmin(fmax(double(a), -2147483648.0), 2147483647.0)); }
inline int __float2int_rn(float a) { return __float2int_rz(rintf(a)); }
inline float __int2float_rn(int a) { return float(a); }
[[noreturn]] inline void __trap() { abort(); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  const unsigned long long bytes = 1ull * high << 32 | low;
  unsigned result = 0;
  for (int place = 0; place < 4; ++place)
    result |= unsigned(bytes >> 8 * (choices >> 4 * place & 7) & 255) << 8 * place;
  return result;
}

// Overloads for float. As templates, they leave integer arguments to the functions of double.
namespace cudapy_raw {
template <class... T>
struct AllFloat {};
template <>
struct AllFloat<float> {
  using Type = float;
};
template <>
struct AllFloat<float, float> {
  using Type = float;
};
}  // namespace cudapy_raw
#define CPY_FOR_FLOAT(name)                                \
  template <class... T>                                    \
  typename cudapy_raw::AllFloat<T...>::Type name(T... a) { \
    return name##f(a...);                                  \
  }
#define CPY_QUICK(name)   \
  template <class... T>   \
  auto __##name(T... a) { \
    return name(a...);    \
  }
#define CPY_VECTORS(name, T)                                         \
  struct name##1 {                                                   \
    T x;                                                             \
  };                                                                 \
  struct alignas(2 * sizeof(T)) name##2 {                            \
    T x, y;                                                          \
  };                                                                 \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {       \
    T x, y, z, w;                                                    \
  };                                                                 \
  inline name##1 make_##name##1(T x) { return {x}; }                 \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define CPY_ALL_VECTORS(name, T) \
  struct name##3 {               \
    T x, y, z;                   \
  };                             \
  CPY_VECTORS(name, T)

// clang-format off
CPY_FOR_FLOAT(acos) CPY_FOR_FLOAT(acosh) CPY_FOR_FLOAT(asin) CPY_FOR_FLOAT(asinh) CPY_FOR_FLOAT(atan)
CPY_FOR_FLOAT(atan2) CPY_FOR_FLOAT(atanh) CPY_FOR_FLOAT(cbrt) CPY_FOR_FLOAT(ceil) CPY_FOR_FLOAT(copysign)
CPY_FOR_FLOAT(cos) CPY_FOR_FLOAT(cosh) CPY_FOR_FLOAT(erf) CPY_FOR_FLOAT(erfc) CPY_FOR_FLOAT(exp) CPY_FOR_FLOAT(exp2)
CPY_FOR_FLOAT(expm1) CPY_FOR_FLOAT(fabs) CPY_FOR_FLOAT(floor) CPY_FOR_FLOAT(fmax) CPY_FOR_FLOAT(fmin)
CPY_FOR_FLOAT(fmod) CPY_FOR_FLOAT(hypot) CPY_FOR_FLOAT(lgamma) CPY_FOR_FLOAT(log) CPY_FOR_FLOAT(log10)
CPY_FOR_FLOAT(log1p) CPY_FOR_FLOAT(log2) CPY_FOR_FLOAT(pow) CPY_FOR_FLOAT(rint) CPY_FOR_FLOAT(round)
CPY_FOR_FLOAT(rsqrt) CPY_FOR_FLOAT(sin) CPY_FOR_FLOAT(sinh) CPY_FOR_FLOAT(sqrt) CPY_FOR_FLOAT(tan)
CPY_FOR_FLOAT(tanh) CPY_FOR_FLOAT(tgamma) CPY_FOR_FLOAT(trunc)

CPY_QUICK(cosf) CPY_QUICK(exp10f) CPY_QUICK(expf) CPY_QUICK(log10f) CPY_QUICK(log2f) CPY_QUICK(logf) CPY_QUICK(powf)
CPY_QUICK(fdividef) CPY_QUICK(sincosf) CPY_QUICK(sinf) CPY_QUICK(tanf)

CPY_ALL_VECTORS(char, signed char) CPY_ALL_VECTORS(uchar, unsigned char) CPY_ALL_VECTORS(short, short)
CPY_ALL_VECTORS(ushort, unsigned short) CPY_ALL_VECTORS(int, int) CPY_VECTORS(uint, unsigned)
CPY_ALL_VECTORS(longlong, long long) CPY_ALL_VECTORS(ulonglong, unsigned long long) CPY_ALL_VECTORS(float, float)
CPY_ALL_VECTORS(double, double)
    // clang-format on
