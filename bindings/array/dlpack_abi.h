#pragma once

// The binary layouts of DLPack 1.x, as far as we use them.

#include <cstdint>

namespace cudapy::bindings::dlpack {

struct Version {
  uint32_t major;
  uint32_t minor;
};
constexpr Version kVersion{1, 1};

enum DeviceType : int32_t { kCpu = 1, kCuda = 2, kPinned = 3, kManaged = 13 };
enum TypeCode : uint8_t { kInt = 0, kUInt = 1, kFloat = 2, kBFloat = 4, kComplex = 5, kBool = 6 };
enum Flag : uint64_t { kReadOnly = 1, kCopied = 2 };

struct Tensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;  ///< In elements. Null means C order.
  uint64_t byte_offset;
};

struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  Version version;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  Tensor tensor;
};

/// `__dlpack_c_exchange_api__`. Each function returns 0, or sets a Python error. None synchronises.
struct ExchangeApi {
  static constexpr const char* kName = "dlpack_exchange_api";

  Version version;
  const ExchangeApi* older;
  void* allocate;
  int (*managed_from_object)(void* object, Versioned** out);
  void* managed_to_object;
  int (*borrow_from_object)(void* object, Tensor* out);  ///< May be null.
  int (*current_stream)(int32_t device_type, int32_t device_id, void** out);
};

}  // namespace cudapy::bindings::dlpack
