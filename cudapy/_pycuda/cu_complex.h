// Stands for <cuComplex.h>, on both devices. It follows complex.h.

#define CU_COMPLEX_H_  // So that the toolkit's own headers do not bring theirs.
typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define CUDAPY_CU_BINARY(Pair, T, name, op)                                      \
  inline __device__ Pair name(Pair a, Pair b) {                                  \
    const auto z = pycuda::complex<T>(a.x, a.y) op pycuda::complex<T>(b.x, b.y); \
    return {z.real(), z.imag()};                                                 \
  }
#define CUDAPY_CU_COMPLEX(Pair, T, f)                                  \
  inline __device__ Pair make_##Pair(T re, T im) { return {re, im}; }  \
  inline __device__ T cuCreal##f(Pair z) { return z.x; }               \
  inline __device__ T cuCimag##f(Pair z) { return z.y; }               \
  inline __device__ T cuCabs##f(Pair z) { return hypot##f(z.x, z.y); } \
  inline __device__ Pair cuConj##f(Pair z) { return {z.x, -z.y}; }     \
  CUDAPY_CU_BINARY(Pair, T, cuCadd##f, +)                              \
  CUDAPY_CU_BINARY(Pair, T, cuCsub##f, -)                              \
  CUDAPY_CU_BINARY(Pair, T, cuCmul##f, *)                              \
  CUDAPY_CU_BINARY(Pair, T, cuCdiv##f, /)                              \
  inline __device__ Pair cuCfma##f(Pair a, Pair b, Pair c) { return cuCadd##f(cuCmul##f(a, b), c); }
CUDAPY_CU_COMPLEX(cuFloatComplex, float, f)
CUDAPY_CU_COMPLEX(cuDoubleComplex, double, )

inline __device__ cuComplex make_cuComplex(float re, float im) { return {re, im}; }
inline __device__ cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
inline __device__ cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
