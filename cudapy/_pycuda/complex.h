// Stands for <pycuda-complex.hpp>, on both devices.

namespace pycuda {

template <class T>
struct complex {
  typedef T value_type;
  T _M_re, _M_im;  // Programs reach the parts by these names.

  __device__ constexpr complex(T re = 0, T im = 0) : _M_re(re), _M_im(im) {}
  template <class U>
  __device__ constexpr complex(const complex<U>& z) : _M_re(T(z._M_re)), _M_im(T(z._M_im)) {}

  __device__ T real() const { return _M_re; }
  __device__ T imag() const { return _M_im; }
  __device__ void real(T value) { _M_re = value; }
  __device__ void imag(T value) { _M_im = value; }

  friend __device__ complex operator+(complex z) { return z; }
  friend __device__ complex operator-(complex z) { return {-z._M_re, -z._M_im}; }
  friend __device__ complex operator+(complex a, complex b) { return {a._M_re + b._M_re, a._M_im + b._M_im}; }
  friend __device__ complex operator-(complex a, complex b) { return {a._M_re - b._M_re, a._M_im - b._M_im}; }
  friend __device__ complex operator*(complex a, T b) { return {a._M_re * b, a._M_im * b}; }
  friend __device__ complex operator*(T a, complex b) { return b * a; }
  friend __device__ complex operator/(complex a, T b) { return {a._M_re / b, a._M_im / b}; }
  friend __device__ bool operator==(complex a, complex b) { return a._M_re == b._M_re && a._M_im == b._M_im; }
  friend __device__ bool operator!=(complex a, complex b) { return !(a == b); }

  friend __device__ complex operator*(complex a, complex b) {
    return {a._M_re * b._M_re - a._M_im * b._M_im, a._M_re * b._M_im + a._M_im * b._M_re};
  }

  // The divisor is scaled first, so that its square stays in range.
  friend __device__ complex operator/(complex a, complex b) {
    const T scale = ::fmax(::fabs(b._M_re), ::fabs(b._M_im));
    const complex unit = b / scale;
    return a / scale * complex(unit._M_re, -unit._M_im) / (unit._M_re * unit._M_re + unit._M_im * unit._M_im);
  }

  __device__ complex& operator+=(complex other) { return *this = *this + other; }
  __device__ complex& operator-=(complex other) { return *this = *this - other; }
  __device__ complex& operator*=(complex other) { return *this = *this * other; }
  __device__ complex& operator/=(complex other) { return *this = *this / other; }
  __device__ complex& operator*=(T other) { return *this = *this * other; }
  __device__ complex& operator/=(T other) { return *this = *this / other; }
};

// clang-format off
#define CUDAPY_OF_COMPLEX(Result, name) template <class T> __device__ Result name(const complex<T>& z)
CUDAPY_OF_COMPLEX(T, real) { return z.real(); }
CUDAPY_OF_COMPLEX(T, imag) { return z.imag(); }
CUDAPY_OF_COMPLEX(T, abs) { return ::hypot(z.real(), z.imag()); }
CUDAPY_OF_COMPLEX(T, arg) { return ::atan2(z.imag(), z.real()); }
CUDAPY_OF_COMPLEX(T, norm) { return z.real() * z.real() + z.imag() * z.imag(); }
CUDAPY_OF_COMPLEX(complex<T>, conj) { return {z.real(), -z.imag()}; }
CUDAPY_OF_COMPLEX(complex<T>, exp) { return ::exp(z.real()) * complex<T>(::cos(z.imag()), ::sin(z.imag())); }
CUDAPY_OF_COMPLEX(complex<T>, log) { return {::log(abs(z)), arg(z)}; }
CUDAPY_OF_COMPLEX(complex<T>, log10) { return log(z) / T(2.302585092994045684); }
CUDAPY_OF_COMPLEX(complex<T>, sinh) { return {::sinh(z.real()) * ::cos(z.imag()), ::cosh(z.real()) * ::sin(z.imag())}; }
CUDAPY_OF_COMPLEX(complex<T>, cosh) { return {::cosh(z.real()) * ::cos(z.imag()), ::sinh(z.real()) * ::sin(z.imag())}; }
CUDAPY_OF_COMPLEX(complex<T>, sin) { return {::sin(z.real()) * ::cosh(z.imag()), ::cos(z.real()) * ::sinh(z.imag())}; }
CUDAPY_OF_COMPLEX(complex<T>, cos) { return cosh(complex<T>(-z.imag(), z.real())); }

CUDAPY_OF_COMPLEX(complex<T>, tanh) {
  if (::fabs(z.real()) < 20) return sinh(z) / cosh(z);
  return {::copysign(T(1), z.real()), 2 * ::sin(2 * z.imag()) * ::exp(-2 * ::fabs(z.real()))};
}

CUDAPY_OF_COMPLEX(complex<T>, tan) {
  const complex<T> turned = tanh(complex<T>(-z.imag(), z.real()));
  return {turned.imag(), -turned.real()};
}

CUDAPY_OF_COMPLEX(complex<T>, sqrt) {
  const T larger = ::sqrt(abs(z) / 2 + ::fabs(z.real()) / 2), smaller = larger == 0 ? 0 : ::fabs(z.imag()) / larger / 2;
  return {z.real() < 0 ? smaller : larger, ::copysign(z.real() < 0 ? larger : smaller, z.imag())};
}
#undef CUDAPY_OF_COMPLEX
// clang-format on

template <class T>
__device__ complex<T> polar(T radius, T angle) {
  return {radius * ::cos(angle), radius * ::sin(angle)};
}

template <class T, class Exponent>
__device__ complex<T> pow(const complex<T>& z, Exponent exponent) {
  const complex<T> power(exponent);
  return z == complex<T>() ? complex<T>(power == complex<T>()) : exp(power * log(z));
}

template <class T>
__device__ complex<T> pow(T base, const complex<T>& exponent) {
  return pow(complex<T>(base), exponent);
}

template <class T>
__device__ complex<T> pow(complex<T> z, int exponent) {
  complex<T> result(1);
  for (unsigned rest = exponent < 0 ? 0u - exponent : exponent; rest != 0; rest /= 2, z *= z) {
    if (rest % 2 != 0) result *= z;
  }
  return exponent < 0 ? complex<T>(1) / result : result;
}

}  // namespace pycuda

namespace cudapy_raw {
CUDAPY_KIND(pycuda::complex<float>, 'c')
CUDAPY_KIND(pycuda::complex<double>, 'c')
}  // namespace cudapy_raw
