#pragma once

// What a specialisation assumes of its arguments and of everything that it captured. Matching a value both tests the
// assumption and fills in the value's slots, without running Python code.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bindings/kernel/frame.h"

namespace cudapy::bindings {

/// A NumPy array as it was at some moment.
struct Snapshot {
  Snapshot(PyObject* array, const DataType& array_type);

  /// Whether an object is such an array with this shape and these bytes.
  bool equals(PyObject* array) const;
  /// Uploaded when it is first needed on that device.
  const ArrayView& view_on(runtime::Stream& stream);

  DataType type;
  std::vector<int64_t> shape;
  /// C-contiguous.
  std::string bytes;

 private:
  Ref class_;
  Ref dtype_;
  std::map<runtime::Device*, ArrayView> views_;
};

struct Pattern {
  enum class Kind : uint8_t {
    Same,      ///< `object` (null for a name that is absent), or an equal literal. An item must match `inner`.
    Value,     ///< A number or record of `type`, in `slot`. If there is an `object`, that is its class.
    Array,     ///< A device or host array of `type`, in `slot`.
    Record,    ///< A record that is passed by reference. The item matches the array that holds it.
    Frozen,    ///< Anything: the kernel reads `snapshot`, through `slot`.
    Contents,  ///< A host array that equals `snapshot`. An item must match it too.
    Tuple,     ///< A tuple or list of the class `object`, with these items. `inner` is one that is known to match.
    Function,  ///< A function with the code `object` and the globals `inner`. It becomes `handle`.
    Method,    ///< A bound method, whose function and `self` are the two items.
    Object,    ///< An instance of the class `object`, or the module or class `inner`. It becomes `handle`.
    Alias,     ///< The very object that became `handle`.
  };
  /// How a list or tuple becomes an Array.
  enum class Lists : uint8_t {
    Python,       ///< With Python's numbers.
    IfPossible,   ///< The same, but one that no array can hold is a mismatch and no error.
    AsCudaArray,  ///< To choose among signatures.
    Declared,
  };

  Kind kind = Kind::Same;
  Ref object;
  Ref inner;
  std::vector<Pattern> items;
  uint32_t handle = 0;
  /// Earlier handles that a Function or Object could be, and must not be: the checker has folded `is` between them.
  std::vector<uint32_t> distinct_from;
  uint32_t slot = 0;
  DataType type;
  /// Of an Array. Only a host array has any but the default one.
  check::host::Storage storage;
  /// Of an Array: the axes whose extents the checker asked for, with each one's extent, or -1 for any that is long.
  std::vector<std::pair<int, int64_t>> extents;
  /// Of an input, for messages.
  std::string name;
  std::optional<DataType> declared;
  Lists lists = Lists::Python;
  bool takes_tuple = false;
  bool truncates = false;
  bool written = false;
  /// Of a list: see `Host::note_replaced_items`.
  bool replaced = false;
  /// Of a record: the list of the frame, if any, that a match adds it to.
  std::vector<Ref> Frame::*noted_in = nullptr;
  std::shared_ptr<Snapshot> snapshot;

  /// `value` may be null. May raise, for a list that cannot be converted.
  bool match(PyObject* value, Frame& frame) const;
  /// Whether it has no slots or handles, and a value that has matched once always will.
  bool is_constant() const;
  int traverse(visitproc visit, void* arg) const;
};

/// A place where the checker looked, and what it found there.
struct Guard {
  enum class Where : uint8_t {
    Fixed,           ///< `holder` itself.
    Item,            ///< `holder[key]`, of a dict.
    Handle,          ///< The object that became `handle`; the places below are inside it.
    Attribute,       ///< Named `key`.
    Cell,            ///< Number `index` of the closure.
    Default,         ///< Number `index`, counting back from the last, which is 1.
    KeywordDefault,  ///< Named `key`.
    Annotation,      ///< Named `key`.
  };

  Where where = Where::Fixed;
  Ref holder;
  Ref key;
  uint32_t handle = 0;
  Py_ssize_t index = 0;
  Pattern pattern;

  /// What is there now; null if nothing is.
  Ref fetch(const std::vector<Ref>& handles) const;
  int traverse(visitproc visit, void* arg) const;
};

/// The default of a function's positional parameter, counting back from the last, which is 1; null if it has none.
PyObject* positional_default(PyObject* function, Py_ssize_t from_last);
/// Null if the dict, which may itself be null, lacks the key.
PyObject* dict_item(PyObject* dict, PyObject* key);

}  // namespace cudapy::bindings
