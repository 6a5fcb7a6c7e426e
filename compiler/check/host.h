#pragma once

// What the checker asks of the program around a kernel. The Python binding answers from live objects, and remembers
// each question so that a launch can tell when the answer has changed; the command answers from the file's text.

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/check/staging/storage.h"
#include "compiler/ir/slots.h"
#include "compiler/support/types.h"
#include "compiler/syntax/ast.h"

namespace cudapy::check {

/// Chosen by the host. One function always has one handle.
using Handle = uint32_t;

struct HostValue;

namespace host {

struct None {};

/// A number known now. `type` is of kind Value; Python's ints from 2^63 up are uint64.
struct Number {
  DataType type;
  /// Of a bool or integer, extended to 64 bits.
  uint64_t bits = 0;
  /// Of a float or complex number.
  std::complex<double> real;
  /// Of a member of an `IntEnum`: stands for its class.
  const void* enumeration = nullptr;
};

struct Text {
  std::string text;
};

struct Tuple {
  std::vector<HostValue> items;
  /// Of a named tuple; otherwise empty.
  std::vector<std::string> names;
};

/// An array whose contents are fixed now, C-contiguous.
struct ConstantArray {
  Element element;
  std::vector<int64_t> shape;
  std::string bytes;
};

/// A value known at launch. The host chooses its slots, and gives the same ones when asked again.
struct Input {
  ir::Input input;
  /// Of a captured integer that has changed: the constant that it was at first.
  std::optional<int64_t> first_value;
  /// Of an array. Unless it is the ordinary one, `input` has the `passed_type` of `seen`.
  Storage storage;
  DataType seen;
  /// It is an array of one record, and stands for that record.
  bool is_record = false;
  /// As for a Number.
  const void* enumeration = nullptr;
};

struct Function {
  Handle handle;
};

/// A function, module or constant that the checker knows by its canonical dotted name: `builtins.len`, `math`,
/// `cmath.exp`, `numpy.sqrt`, `operator.add`, `cudapy.idx`, `cudapy.Array`, `cuda`, `cuda.atomic.add`,
/// `builtins.ValueError`. The checker follows attributes of these itself, and refuses by name those that it lacks.
struct Builtin {
  std::string name;
};

/// `cp.float32`, `np.int16`, a dtype, `cp.Array[cp.float32, 2]`, a `@cp.struct` class.
struct Type {
  DataType type;
};

/// The user's own exception class, and the nearest builtin one that it derives from.
struct ExceptionClass {
  Handle handle;
  std::string base;
};

/// Any other object, good only for its attributes: a module, a class, an instance.
struct Object {
  Handle handle;
  /// For messages: "a dict", "the module `os`".
  std::string description;
  /// Of an enumeration.
  bool is_member = false;
};

/// Something that a kernel cannot use. It is an error only where it is used.
struct Refused {
  std::string cause;
  std::string fix;
};

}  // namespace host

struct HostValue
    : std::variant<host::None, host::Number, host::Text, host::Tuple, host::ConstantArray, host::Input, host::Function,
                   host::Builtin, host::Type, host::ExceptionClass, host::Object, host::Refused> {
  using variant::variant;
};

struct FunctionSource {
  std::shared_ptr<const syntax::Module> module;
  /// A `def` or a `lambda` in `module`. Its decorators are the host's business; the checker ignores them.
  const syntax::Node* definition = nullptr;
  /// From `sig=` or `cuda.jit(...)`; it overrides a signature comment. Of several, a call takes the best match.
  std::vector<Signature> signatures;
  /// Declared through `cuda.jit`: its signatures truncate floats, and as a kernel it has Numba's floats.
  bool numba = false;
  /// The `self` of a bound method.
  std::optional<HostValue> receiver;
};

enum class MethodKind : uint8_t { Plain, Static, Property };

/// Any method may throw; the checker lets that through.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// The result lives as long as the host.
  virtual const FunctionSource& source(Handle function) = 0;
  /// Searches the template's bindings, the listed functions, then the closure.
  virtual std::optional<HostValue> enclosed(Handle function, std::string_view name) = 0;
  /// Searches the function's module. Predefined names and Python's builtins are the checker's business.
  virtual std::optional<HostValue> global(Handle function, std::string_view name) = 0;
  /// Of an Object, or of a record's `host_class`, whose methods come back unbound. A host may also answer to these:
  /// - "(fields)", of a named tuple's class: a tuple of its names, and one of its defaults;
  /// - "(bases)", of a struct's class: a tuple of the structs that it derives from;
  /// - "(members)", of an enumeration: a tuple of them;
  /// - `([("float32", 0), ("int64", 2), [...], None], {"key": ...})`, the types and ranks of a call's arguments, with a
  ///   list for a tuple: the function that the object stands for in such a call.
  virtual std::optional<HostValue> attribute(Handle object, std::string_view name) = 0;
  /// Of a function that is an attribute of a record's `host_class`. A property's function is its getter.
  virtual MethodKind method_kind(Handle /*host_class*/, std::string_view /*name*/) { return MethodKind::Plain; }
  /// The default or annotation of a parameter ("return" for the result), as evaluated when the function was defined.
  /// Where the host has none, the checker evaluates what the source says. A string annotation comes back as Text.
  virtual std::optional<HostValue> default_value(Handle function, std::string_view parameter) = 0;
  virtual std::optional<HostValue> annotation(Handle function, std::string_view parameter) = 0;
  /// The present contents of a captured array, for `cuda.const.array_like`; nothing if it is an argument.
  virtual std::optional<host::ConstantArray> freeze(const ir::Input& captured) = 0;
  /// The names that a function can see, or an object's attributes: asked only for "did you mean".
  virtual std::vector<std::string> names(Handle function_or_object) = 0;

  /// An extent of an array among the inputs, if it is known now. From then on the kernel serves only launches in which
  /// it is the same or, if it is above `limits::kSmallExtent` or was not known, in which it is above that.
  virtual std::optional<int64_t> extent(const ir::Input& /*array*/, int /*axis*/) { return std::nullopt; }

  /// The inputs so far that have a `list_depth`.
  virtual std::vector<host::Input> lists() { return {}; }
  /// The kernel assigns whole rows or records to that list, and makes no other store to it.
  virtual void note_replaced_items(const ir::Input& /*list*/) {}
  /// The kernel changes a record that it holds by value, which may be an argument.
  virtual void note_changed_record() {}
};

}  // namespace cudapy::check
