#include "bindings/kernel/kernel_type.h"

#include <structmember.h>

#include <algorithm>

#include "bindings/array/elements.h"
#include "bindings/device/devices.h"
#include "bindings/kernel/frame.h"
#include "bindings/kernel/inspect.h"
#include "bindings/kernel/launcher.h"
#include "bindings/kernel/source.h"
#include "bindings/support/errors.h"
#include "bindings/support/function.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

struct KernelObject {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject* dict;
  PyObject* weak_references;
  /// Owned. Null once the garbage collector has cleared the object.
  Kernel* kernel;
};

PyTypeObject* kernel_type = nullptr;

KernelObject& object_of(PyObject* self) { return *reinterpret_cast<KernelObject*>(self); }

Ref call_kernel(PyObject* self, PyObject* const* values, size_t flagged_count, PyObject* keywords) {
  return launcher_for_threads(self, {values, static_cast<size_t>(PyVectorcall_NARGS(flagged_count)), keywords});
}

bool has_parameter(Kernel& kernel, std::string_view name) {
  return std::ranges::count(kernel.parameters()->overloads().front().parameters, name, &check::Parameter::name) != 0;
}

Ref inspect(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  std::optional<launch::Extents> threads;
  std::optional<launch::Extents> block;
  std::vector<PyObject*> others(values, values + count);
  const Ref names = checked(PyList_New(0));
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    PyObject* value = values[count + i];
    const std::string_view name = text_of(PyTuple_GET_ITEM(keywords, i));
    if (name != "threads" && (name != "block" || has_parameter(kernel_of(self), name))) {
      append(names, Ref::borrow(PyTuple_GET_ITEM(keywords, i)));
      others.push_back(value);
    } else if (value != Py_None && name == "block") {
      block = block_of(value);
    } else if (value != Py_None) {
      threads = extents_of(value, "the number of threads");
    }
  }
  const Ref other_names = checked(PyList_AsTuple(names.get()));
  return inspect_kernel(kernel_of(self), threads, block,
                        {others.data(), static_cast<size_t>(count), other_names.get()});
}

Ref tune(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  return call_back("tuner_of", launcher_for_threads(self, {values, static_cast<size_t>(count), keywords}));
}

Ref in_python(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  const Ref launcher = launcher_for_threads(self, {values, static_cast<size_t>(count), keywords});
  const LaunchShape shape = planned_by(launcher.get()).shape;
  return call_back("interpreter_of", self, shape.threads, shape.block.value_or(launch::default_block(shape.threads)),
                   shape.shared_bytes);
}

/// The element type that the kernel gave to `_note_type`, or a tuple of them. Checks the kernel, and builds nothing.
Ref noted_type(PyObject* self, PyObject* const* values, Py_ssize_t count) {
  const BorrowedFrame frame = borrow_frame();
  const Specialisation& specialisation = kernel_of(self).resolve({values, static_cast<size_t>(count), nullptr}, *frame);
  const Ref items = checked(PyList_New(0));
  for (const ir::Input& input : specialisation.program().module().inputs) {
    if (input.type.kind != DataType::Kind::Void) continue;
    Ref element = element_object(input.type.element);
    if (input.type.rank == 0) return element;
    append(items, element);
  }
  return checked(PyList_AsTuple(items.get()));
}

Ref reduce(PyObject* self, PyObject* /*unused*/) { return call_back("reduce_by_value", self); }

/// As a function is, a kernel is its own copy.
PyObject* itself(PyObject* self, PyObject* /*unused*/) { return Py_NewRef(self); }

Ref get_definition(PyObject* self, void* /*unused*/) {
  const Ref& definition = kernel_of(self).origin().definition;
  return definition ? definition.share() : none();
}

PyObject* get_attribute(PyObject* self, PyObject* name) {
  PyObject* value = PyObject_GenericGetAttr(self, name);
  if (value != nullptr || PyErr_ExceptionMatches(PyExc_AttributeError) == 0) return value;
  PyErr_Clear();
  return guarded([&] { return call_back("numba_member", self, name); });
}

/// A kernel whose first parameter is `self` is a method. Any other is the same through an instance.
Ref bind_kernel(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  const Ref& definition = kernel_of(self).origin().definition;
  if (instance == nullptr || !definition) return Ref::borrow(self);
  PyObject* function = Definition(definition.get()).callable;
  if (!PyFunction_Check(function)) return Ref::borrow(self);
  PyObject* code = PyFunction_GET_CODE(function);
  const bool is_method = reinterpret_cast<PyCodeObject*>(code)->co_argcount > 0 &&
                         text_of(PyTuple_GET_ITEM(attribute(code, "co_varnames").get(), 0)) == "self";
  return is_method ? call_back("BoundKernel", self, instance) : Ref::borrow(self);
}

Ref kernel_repr(PyObject* self) { return call_back("describe_kernel", self); }

int traverse_kernel(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(object_of(self).dict);
  return object_of(self).kernel != nullptr ? object_of(self).kernel->traverse(visit, arg) : 0;
}

int clear_kernel(PyObject* self) {
  Py_CLEAR(object_of(self).dict);
  delete std::exchange(object_of(self).kernel, nullptr);
  return 0;
}

void destroy_kernel(PyObject* self) {
  PyObject_GC_UnTrack(self);
  if (object_of(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
  clear_kernel(self);
  PyObject_GC_Del(self);
  Py_DECREF(kernel_type);
}

/// Of a `cudapy._kernels.compiling.Options`.
KernelOptions options_of(PyObject* options) {
  const auto flag = [&](const char* name) { return truth_of(attribute(options, name).get()); };
  const auto number = [&](const char* name) { return int_of(attribute(options, name).get()); };
  return {.check = {.checked = flag("checked"),
                    .fastmath = flag("fastmath"),
                    .reorder = flag("reorder"),
                    .regroup = flag("regroup")},
          .stack_bytes = number("stack_bytes"),
          .max_registers = static_cast<int>(number("max_registers")),
          .lineinfo = flag("lineinfo"),
          .debug = flag("debug"),
          .waits = flag("waits"),
          .max_block_threads = number("max_block_threads")};
}

Ref make_kernel(PyObject* functions, PyObject* signatures, PyObject* options) {
  auto kernel = std::make_unique<Kernel>(make_origin(functions, signatures), options_of(options));
  Ref self = checked(PyType_GenericAlloc(kernel_type, 0));
  object_of(self.get()).vectorcall = Guarded<call_kernel>::call;
  object_of(self.get()).kernel = kernel.release();
  return self;
}

const Exports kKernelExports{
    {"make_kernel", make_kernel},
    {"check_if_typed", [](PyObject* kernel) { return kernel_of(kernel).check_if_typed(); }},
    {"translate", [](PyObject* kernel, bool standalone) { return kernel_of(kernel).translate(standalone); }}};

constexpr const char* kKernelDoc =
    "A function that runs on a device, in many threads. Made by `compile`, `kernel` or `cuda.jit`.\n\n"
    "kernel(nx, ny=1, nz=1, *, block=None, stream=None, shared_bytes=0)(*args) runs it in that many threads;\n"
    "kernel[blocks, threads, stream, shared_bytes](*args) runs it in blocks times threads.";
constexpr const char* kInspectDoc =
    "inspect($self, /, *args, threads=None, block=None, grad=None, **kwargs)\n--\n\n"
    "The `cuda`, `ptx` and `report` of what a launch with these arguments would run on a GPU.\n\n"
    "`threads` defaults to the extents of the largest array, its last axis along x. Needs NVRTC, but no GPU.\n"
    "With `grad`, the names of differentiated arrays, it shows the forward and backward kernels of their gradient.";
constexpr const char* kTuneDoc =
    "tune($self, /, *threads, **options)\n--\n\n"
    "`kernel.tune(*threads)(*args)` times the schedules that could serve that launch, and returns a table of them.\n\n"
    "It works on copies of the arrays that the kernel writes. Such launches use the quickest from then on, in later "
    "processes too.";
constexpr const char* kInPythonDoc =
    "in_python($self, /, *threads, block=None, shared_bytes=0)\n--\n\n"
    "`kernel.in_python(*threads)(*args)` runs the function itself in the interpreter, once for each thread.\n\n"
    "So `breakpoint()`, pdb and coverage work. It gets NumPy copies of device arrays, which are then copied back.";
constexpr const char* kForallDoc =
    "forall($self, /, ntasks, tpb=0, stream=0, sharedmem=0)\n--\n\n"
    "A launcher for `ntasks` threads, rounded up to whole blocks of `tpb` if that is given.";

}  // namespace

Kernel& kernel_of(PyObject* object) {
  if (object_of(object).kernel == nullptr) raise_error(PyExc_ReferenceError, "this kernel has been collected");
  return *object_of(object).kernel;
}

void add_kernel_types(PyObject* module) {
  static PyMethodDef methods[] = {
      {"inspect", as_method(Guarded<inspect>::call), METH_FASTCALL | METH_KEYWORDS, kInspectDoc},
      {"tune", as_method(Guarded<tune>::call), METH_FASTCALL | METH_KEYWORDS, kTuneDoc},
      {"in_python", as_method(Guarded<in_python>::call), METH_FASTCALL | METH_KEYWORDS, kInPythonDoc},
      {"forall", as_method(Guarded<launcher_for_tasks>::call), METH_VARARGS | METH_KEYWORDS, kForallDoc},
      {"_noted_type", as_method(Guarded<noted_type>::call), METH_FASTCALL, nullptr},
      {"__reduce__", Guarded<reduce>::call, METH_NOARGS, nullptr},
      {"__copy__", itself, METH_NOARGS, nullptr},
      {"__deepcopy__", itself, METH_O, nullptr},
      {}};
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(KernelObject, vectorcall), READONLY},
                                  {"__dictoffset__", T_PYSSIZET, offsetof(KernelObject, dict), READONLY},
                                  {"__weaklistoffset__", T_PYSSIZET, offsetof(KernelObject, weak_references), READONLY},
                                  {}};
  static PyGetSetDef properties[] = {
      {"_definition", Guarded<get_definition>::call}, {"__dict__", PyObject_GenericGetDict}, {}};
  static PyType_Slot slots[] = {{Py_tp_doc, const_cast<char*>(kKernelDoc)},
                                {Py_tp_call, as_slot(PyVectorcall_Call)},
                                {Py_mp_subscript, as_slot(Guarded<launcher_for_blocks>::call)},
                                {Py_tp_getattro, as_slot(get_attribute)},
                                {Py_tp_descr_get, as_slot(Guarded<bind_kernel>::call)},
                                {Py_tp_repr, as_slot(Guarded<kernel_repr>::call)},
                                {Py_tp_traverse, as_slot(traverse_kernel)},
                                {Py_tp_clear, as_slot(clear_kernel)},
                                {Py_tp_dealloc, as_slot(destroy_kernel)},
                                {Py_tp_methods, methods},
                                {Py_tp_members, members},
                                {Py_tp_getset, properties},
                                {}};
  static PyType_Spec spec = {"cudapy.Kernel", sizeof(KernelObject), 0, kCallableTypeFlags, slots};
  kernel_type = add_type(module, spec);
  add_launcher_type(module);
  set_report_hook(report);
}

}  // namespace cudapy::bindings
