#include "bindings/kernel/launcher.h"

#include <fmt/core.h>
#include <structmember.h>

#include "bindings/kernel/kernel_type.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

/// Leaves room to round up to whole blocks and tiles.
constexpr int64_t kMaxExtent = int64_t{1} << 62;
constexpr std::string_view kUsage = "a launch is `kernel(threads)(arguments)` or `kernel[blocks, threads](arguments)`";

struct Launcher {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject* kernel;
  /// Null for the current stream.
  PyObject* stream;
  LaunchShape shape;
};

PyTypeObject* launcher_type = nullptr;

Launcher& launcher_of(PyObject* object) { return *reinterpret_cast<Launcher*>(object); }

int64_t count_of(PyObject* object, std::string_view what) {
  const Ref integer = PyLong_Check(object) ? Ref::borrow(object) : Ref::steal(PyNumber_Index(object));
  if (!integer) {
    PyErr_Clear();
    raise_error(PyExc_TypeError, fmt::format("{} must be an int, not `{}`; {}", what, type_name(object),
                                             PyFloat_Check(object) ? "divide with `//`" : kUsage));
  }
  int overflow = 0;
  const int64_t count = PyLong_AsLongLongAndOverflow(integer.get(), &overflow);
  if (overflow > 0 || count > kMaxExtent) raise_error(PyExc_OverflowError, fmt::format("{} cannot exceed 2**62", what));
  if (count < 0) raise_error(PyExc_ValueError, fmt::format("{} cannot be negative", what));
  return count;
}

launch::Extents extents_of(PyObject* const* items, size_t count, std::string_view what) {
  if (count == 0 || count > 3) {
    raise_error(PyExc_TypeError,
                fmt::format("{} takes one, two or three ints, but was given {}; {}", what, count, kUsage));
  }
  launch::Extents extents = {1, 1, 1};
  for (size_t axis = 0; axis < count; ++axis) extents[axis] = count_of(items[axis], what);
  return extents;
}

int64_t shared_bytes_of(PyObject* object) {
  return object == nullptr ? 0 : count_of(object, "the size of shared memory");
}

void call_launcher(PyObject* self, PyObject* const* values, size_t flagged_count, PyObject* keywords) {
  const Launcher& launcher = launcher_of(self);
  launch_kernel(launcher.kernel, launcher.shape, launcher.stream,
                {values, static_cast<size_t>(PyVectorcall_NARGS(flagged_count)), keywords});
}

Ref make_launcher(PyObject* kernel, const LaunchShape& shape, PyObject* stream) {
  Ref object = checked(reinterpret_cast<PyObject*>(PyObject_GC_New(Launcher, launcher_type)));
  Launcher& launcher = launcher_of(object.get());
  launcher.vectorcall = Guarded<call_launcher>::call;
  launcher.kernel = Py_NewRef(kernel);
  launcher.stream = Py_XNewRef(stream == Py_None ? nullptr : stream);
  new (&launcher.shape) LaunchShape(shape);
  PyObject_GC_Track(object.get());
  return object;
}

int traverse_launcher(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(launcher_of(self).kernel);
  Py_VISIT(launcher_of(self).stream);
  return 0;
}

void destroy_launcher(PyObject* self) {
  PyObject_GC_UnTrack(self);
  Py_DECREF(launcher_of(self).kernel);
  Py_XDECREF(launcher_of(self).stream);
  PyObject_GC_Del(self);
  Py_DECREF(launcher_type);
}

PyObject* launcher_repr(PyObject* self) {
  const launch::Extents& threads = launcher_of(self).shape.threads;
  return PyUnicode_FromFormat("<launch of %R in %lld x %lld x %lld threads>", launcher_of(self).kernel,
                              static_cast<long long>(threads[0]), static_cast<long long>(threads[1]),
                              static_cast<long long>(threads[2]));
}

/// Takes one keyword of the first call.
void apply_option(std::string_view name, PyObject* value, size_t positional_count, LaunchShape& shape,
                  PyObject*& stream) {
  if (name == "block") {
    if (value != Py_None) shape.block = block_of(value);
  } else if (name == "stream") {
    stream = value;
  } else if (name == "shared_bytes") {
    shape.shared_bytes = shared_bytes_of(value);
  } else if (name == "nx" || name == "ny" || name == "nz") {
    const size_t axis = name[1] - 'x';
    if (axis < positional_count) raise_error(PyExc_TypeError, fmt::format("`{}` was given twice", name));
    shape.threads[axis] = count_of(value, "the number of threads");
  } else {
    raise_error(
        PyExc_TypeError,
        fmt::format("a launch has no option `{}`, only `block`, `stream` and `shared_bytes`; {}", name, kUsage));
  }
}

}  // namespace

launch::Extents extents_of(PyObject* object, std::string_view what) {
  if (!is_sequence(object)) return {count_of(object, what), 1, 1};
  const Ref items = PyTuple_Check(object) ? Ref::borrow(object) : checked(PyList_AsTuple(object));
  return extents_of(&PyTuple_GET_ITEM(items.get(), 0), PyTuple_GET_SIZE(items.get()), what);
}

launch::Extents block_of(PyObject* object) {
  const launch::Extents block = extents_of(object, "the size of a block");
  const runtime::Dim3 most = runtime::kMaxBlock;
  const bool fits = block[0] <= most.x && block[1] <= most.y && block[2] <= most.z;
  const int64_t threads = fits ? block[0] * block[1] * block[2] : 0;
  if (threads == 0 || threads > runtime::kMaxThreadsPerBlock) {
    raise_error(PyExc_ValueError,
                fmt::format("a block has from 1 to {} threads, at most {} of them along z, so it cannot "
                            "be {} x {} x {}",
                            runtime::kMaxThreadsPerBlock, most.z, block[0], block[1], block[2]));
  }
  return block;
}

PlannedLaunch planned_by(PyObject* launcher) {
  if (Py_TYPE(launcher) != launcher_type) raise_error(PyExc_TypeError, std::string(kUsage));
  return {launcher_of(launcher).kernel, launcher_of(launcher).shape, launcher_of(launcher).stream};
}

Ref launcher_for_threads(PyObject* kernel, const CallArguments& call) {
  constexpr std::string_view kWhat = "the number of threads";
  LaunchShape shape;
  PyObject* stream = nullptr;
  size_t axes_given = call.positional_count;
  if (axes_given == 1) {
    shape.threads = extents_of(call.values[0], kWhat);
    if (PyTuple_Check(call.values[0]) || PyList_Check(call.values[0])) axes_given = Py_SIZE(call.values[0]);
  } else if (axes_given != 0 || call.keywords == nullptr ||
             checked(PySequence_Contains(call.keywords, make_text("nx").get())) == 0) {
    shape.threads = extents_of(call.values, axes_given, kWhat);
  }
  for (Py_ssize_t i = 0; call.keywords != nullptr && i < PyTuple_GET_SIZE(call.keywords); ++i) {
    apply_option(text_of(PyTuple_GET_ITEM(call.keywords, i)), call.values[call.positional_count + i], axes_given, shape,
                 stream);
  }
  return make_launcher(kernel, shape, stream);
}

Ref launcher_for_blocks(PyObject* kernel, PyObject* subscript) {
  const Py_ssize_t count = PyTuple_Check(subscript) ? PyTuple_GET_SIZE(subscript) : 1;
  if (count < 2 || count > 4) {
    raise_error(PyExc_ValueError,
                "a launch takes [blocks, threads in a block], and after them perhaps a stream and the "
                "size of shared memory; for a number of threads, use round brackets, as in kernel(n)(...)");
  }
  const auto item = [&](Py_ssize_t i) { return i < count ? PyTuple_GET_ITEM(subscript, i) : nullptr; };
  LaunchShape shape{extents_of(item(0), "the number of blocks"), block_of(item(1)), shared_bytes_of(item(3))};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (shape.threads[axis] > kMaxExtent / (*shape.block)[axis]) {
      raise_error(PyExc_OverflowError, "the number of threads cannot exceed 2**62");
    }
    shape.threads[axis] *= (*shape.block)[axis];
  }
  return make_launcher(kernel, shape, item(2));
}

Ref launcher_for_tasks(PyObject* kernel, PyObject* args, PyObject* keywords) {
  static const char* names[] = {"ntasks", "tpb", "stream", "sharedmem", nullptr};
  PyObject* tasks = nullptr;
  PyObject* block = nullptr;
  PyObject* stream = nullptr;
  PyObject* shared_bytes = nullptr;
  if (PyArg_ParseTupleAndKeywords(args, keywords, "O|OOO:forall", const_cast<char**>(names), &tasks, &block, &stream,
                                  &shared_bytes) == 0) {
    throw PythonError();
  }
  LaunchShape shape{{count_of(tasks, "the number of tasks"), 1, 1}, std::nullopt, shared_bytes_of(shared_bytes), true};
  if (block != nullptr && count_of(block, "the size of a block") != 0) {
    shape.block = block_of(block);
    const int64_t size = (*shape.block)[0];
    shape.threads[0] = (shape.threads[0] + size - 1) / size * size;
  }
  return make_launcher(kernel, shape, stream);
}

void add_launcher_type(PyObject* module) {
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Launcher, vectorcall), READONLY}, {}};
  static PyType_Slot slots[] = {
      {Py_tp_doc, const_cast<char*>("A kernel with its numbers of threads. Call it, any number of times, with the "
                                    "kernel's arguments.")},
      {Py_tp_call, as_slot(PyVectorcall_Call)},
      {Py_tp_traverse, as_slot(traverse_launcher)},
      {Py_tp_dealloc, as_slot(destroy_launcher)},
      {Py_tp_repr, as_slot(launcher_repr)},
      {Py_tp_members, members},
      {}};
  static PyType_Spec spec = {"cudapy._core.Launcher", sizeof(Launcher), 0, kCallableTypeFlags, slots};
  launcher_type = add_type(module, spec);
}

}  // namespace cudapy::bindings
