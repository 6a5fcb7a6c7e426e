// Goes before hand-written CUDA on both devices, so that the host can learn the parameters of its kernels.

namespace std {}  // namespace std

namespace cudapy_raw {

// NumPy's letter for a kind of type: V is anything else.
template <class T>
struct Kind {
  enum : int { letter = __is_enum(T) ? 'i' : 'V', size = 0 };
};
template <class T>
struct Kind<const T> : Kind<T> {};
#define CUDAPY_KIND(T, kind)                        \
  template <>                                       \
  struct Kind<T> {                                  \
    enum : int { letter = kind, size = sizeof(T) }; \
  };
#define CUDAPY_INTEGER(T) CUDAPY_KIND(signed T, 'i') CUDAPY_KIND(unsigned T, 'u')
// clang-format off
CUDAPY_KIND(bool, 'b') CUDAPY_KIND(char, 'i') CUDAPY_KIND(float, 'f') CUDAPY_KIND(double, 'f')
CUDAPY_INTEGER(char) CUDAPY_INTEGER(short) CUDAPY_INTEGER(int) CUDAPY_INTEGER(long) CUDAPY_INTEGER(long long)
template <> struct Kind<void> { enum : int { letter = 'V', size = 0 }; };
// clang-format on

// Of a pointer, `kind` and `size` describe what it points to.
struct Parameter {
  int is_pointer, kind, size;
};
template <class T>
struct Describe {
  enum : int { is_pointer = 0, kind = Kind<T>::letter, size = sizeof(T) };
};
template <class T>
struct Describe<T*> {
  enum : int { is_pointer = 1, kind = Kind<T>::letter, size = Kind<T>::size };
};

// The host reads one of these for each kernel. It has one row to spare, since an array cannot be empty.
template <class Kernel>
struct Parameters;
template <class... T>
struct Parameters<void(T...)> {
  Parameter rows[sizeof...(T) + 1] = {{Describe<T>::is_pointer, Describe<T>::kind, Describe<T>::size}...};
};
template <class... T>
struct Parameters<void(T...) noexcept> : Parameters<void(T...)> {};

}  // namespace cudapy_raw
