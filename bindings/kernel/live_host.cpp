#include "bindings/kernel/live_host.h"

#include <fmt/core.h>

#include "bindings/array/elements.h"
#include "bindings/kernel/source.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

using check::Handle;
using check::HostValue;
using Where = Guard::Where;

bool is_text(Handle handle) { return (handle & (kLiveHandleBit | kStructHandleBit)) == 0; }

Ref interned(std::string_view name) {
  PyObject* text = make_text(name).release();
  PyUnicode_InternInPlace(&text);
  return Ref::steal(text);
}

/// The place of a name in one of a code object's tuples of names, or -1.
Py_ssize_t index_in(PyObject* code, const char* field, std::string_view name) {
  const Ref names = bindings::attribute(code, field);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names.get()); ++i) {
    if (text_of(PyTuple_GET_ITEM(names.get(), i)) == name) return i;
  }
  return -1;
}

Guard fixed(PyObject* value) { return {.holder = Ref::borrow(value)}; }

}  // namespace

LiveHost::LiveHost(const Origin& origin, Describer& describer)
    : origin_(origin), describer_(describer), kernel_(origin.text_kernel) {
  if (!origin.definition) return;
  Described kernel = describer_.describe(origin.definition.get(), {});
  kernel_ = std::get<check::host::Function>(kernel.value).handle;
  kernel_pattern_ = std::move(kernel.pattern);
}

std::vector<Guard> LiveHost::take_guards() {
  for (Guard& guard : describer_.take_guards()) guards_.push_back(std::move(guard));
  return std::move(guards_);
}

const check::FunctionSource& LiveHost::source(Handle function) {
  if (is_text(function)) return origin_.text->source(function);
  if (const auto known = sources_.find(function); known != sources_.end()) return known->second;
  const Entity& entity = describer_.entity(function);
  check::FunctionSource source = source_of(describer_.object(function));
  source.receiver = entity.receiver;
  if (entity.definition) {
    const Definition definition(entity.definition.get());
    source.signatures = signatures_of(definition.signatures, definition.numba);
    source.numba = definition.numba;
  }
  return sources_[function] = std::move(source);
}

std::optional<HostValue> LiveHost::enclosed(Handle function, std::string_view name) {
  if (is_text(function)) return origin_.text->enclosed(function, name);
  const Entity& entity = describer_.entity(function);
  const Ref key = interned(name);
  PyObject* bindings = entity.definition ? Definition(entity.definition.get()).bindings : nullptr;
  if (PyObject* bound = dict_item(bindings, key.get())) {
    const std::string path = fmt::format("{}[{}]", static_cast<void*>(bindings), name);
    return look_up(fixed(bound), {.path = path, .name = std::string(name)});
  }
  if (PyObject* listed = dict_item(origin_.listed.get(), key.get())) {
    return look_up(fixed(listed), {.path = fmt::format("listed[{}]", name), .name = std::string(name)});
  }
  const Py_ssize_t cell = index_in(PyFunction_GET_CODE(describer_.object(function)), "co_freevars", name);
  if (cell < 0) return std::nullopt;
  if (std::optional<HostValue> value = look_inside(function, Where::Cell, name, cell)) return value;
  // Python would not look further, for a global of that name.
  return check::host::Refused{fmt::format("`{}` has no value yet in the enclosing function", name),
                              "assign it before the kernel is compiled; `@cp.kernel` waits until the first launch"};
}

std::optional<HostValue> LiveHost::global(Handle function, std::string_view name) {
  if (is_text(function)) return origin_.text->global(function, name);
  PyObject* globals = PyFunction_GET_GLOBALS(describer_.object(function));
  return look_up({.where = Where::Item, .holder = Ref::borrow(globals), .key = interned(name)},
                 {.path = fmt::format("{}[{}]", static_cast<void*>(globals), name), .name = std::string(name)});
}

std::optional<HostValue> LiveHost::attribute(Handle object, std::string_view name) {
  if (is_text(object)) return origin_.text->attribute(object, name);
  object = live_handle(object);
  const Route& route = describer_.entity(object).route;
  const Ref special = call_back("special_attribute", describer_.object(object), name);
  if (special.get() == Py_None) return look_inside(object, Where::Attribute, name);
  return look_up(fixed(special.get()),
                 {.path = fmt::format("{}.{}", route.path, name), .name = fmt::format("{}.{}", route.name, name)});
}

check::MethodKind LiveHost::method_kind(Handle host_class, std::string_view name) {
  if (is_text(host_class)) return origin_.text->method_kind(host_class, name);
  PyObject* owner = describer_.object(live_handle(host_class));
  const Ref kind = call_back("method_kind", owner, name);
  if (text_of(kind.get()) == "property") return check::MethodKind::Property;
  return text_of(kind.get()) == "static" ? check::MethodKind::Static : check::MethodKind::Plain;
}

std::optional<HostValue> LiveHost::default_value(Handle function, std::string_view parameter) {
  if (is_text(function)) return origin_.text->default_value(function, parameter);
  PyObject* code = PyFunction_GET_CODE(describer_.object(function));
  const Py_ssize_t from_last =
      reinterpret_cast<PyCodeObject*>(code)->co_argcount - index_in(code, "co_varnames", parameter);
  return look_inside(function, from_last > 0 ? Where::Default : Where::KeywordDefault, parameter, from_last);
}

std::optional<HostValue> LiveHost::annotation(Handle function, std::string_view parameter) {
  if (is_text(function)) return origin_.text->annotation(function, parameter);
  const Entity& entity = describer_.entity(function);
  Guard guard{.where = Where::Annotation, .key = interned(parameter), .handle = entity.held};
  const Ref value = guard.fetch(describer_.held());
  if (!value) return std::nullopt;
  if (!entity.definition) return look_inside(function, Where::Annotation, parameter);
  // This is the very function at every launch, not just one with the same code, so its annotations need no guard.
  return look_up(fixed(value.get()),
                 {.path = fmt::format("{}:{}", entity.route.path, parameter), .name = std::string(parameter)});
}

std::optional<check::host::ConstantArray> LiveHost::freeze(const ir::Input& captured) {
  const std::shared_ptr<Snapshot> snapshot = describer_.snapshot(captured.slot);
  if (snapshot == nullptr) return std::nullopt;
  frozen_[captured.slot] = snapshot;
  return constant_array(*snapshot);
}

std::optional<int64_t> LiveHost::extent(const ir::Input& array, int axis) {
  const std::span<const int64_t> extents = describer_.extents(array.slot);
  const std::optional<int64_t> known = axis < std::ssize(extents) ? std::optional(extents[axis]) : std::nullopt;
  asked_extents_[array.slot][axis] = known && *known <= limits::kSmallExtent ? *known : -1;
  return known;
}

std::vector<std::pair<int, int64_t>> LiveHost::asked_extents(uint32_t slot) const {
  const auto found = asked_extents_.find(slot);
  if (found == asked_extents_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

std::vector<std::string> LiveHost::names(Handle function_or_object) {
  if (is_text(function_or_object)) return origin_.text->names(function_or_object);
  const Handle handle = live_handle(function_or_object);
  const Ref& definition = describer_.entity(handle).definition;
  const Ref list = call_back("visible_names", describer_.object(handle), definition ? definition.get() : Py_None,
                             origin_.listed ? origin_.listed.get() : Py_None);
  std::vector<std::string> result;
  for (PyObject* name : items_of(list.get())) result.push_back(bytes_of(name));
  return result;
}

std::optional<HostValue> LiveHost::look_up(Guard guard, const Route& route) {
  if (const auto known = answers_.find(route.path); known != answers_.end()) return known->second;
  std::optional<HostValue> answer;
  if (const Ref value = guard.fetch(describer_.held())) {
    Described described = describer_.describe(value.get(), route);
    answer = std::move(described.value);
    guard.pattern = std::move(described.pattern);
  }
  if (guard.where != Where::Fixed || !guard.pattern.is_constant()) guards_.push_back(std::move(guard));
  return answers_[route.path] = std::move(answer);
}

std::optional<HostValue> LiveHost::look_inside(Handle owner, Where where, std::string_view name, Py_ssize_t index) {
  const Entity& entity = describer_.entity(owner);
  const Route route{
      .path = fmt::format("{}/{}{}", entity.route.path, static_cast<int>(where), name),
      .name = where == Where::Attribute ? fmt::format("{}.{}", entity.route.name, name) : std::string(name),
      .from_argument = entity.route.from_argument,
      .owner = owner,
  };
  Guard guard{.where = where, .key = interned(name), .handle = entity.held, .index = index};
  PyObject* object = describer_.object(owner);
  if (PyModule_CheckExact(object) && dict_item(PyModule_GetDict(object), guard.key.get()) != nullptr) {
    guard.where = Where::Item;  // Quicker to test.
    guard.holder = Ref::borrow(PyModule_GetDict(object));
  }
  return look_up(std::move(guard), route);
}

/// The class of a struct becomes an object like any other when its methods are first asked for.
Handle LiveHost::live_handle(Handle handle) {
  if ((handle & kStructHandleBit) == 0) return handle;
  const std::string path = fmt::format("struct{}", handle);
  if (!answers_.contains(path)) {
    Guard guard = fixed(struct_class(handle).get());
    const std::string name = reinterpret_cast<PyTypeObject*>(guard.holder.get())->tp_name;
    Described described = describer_.describe_object(guard.holder.get(), name, {.path = path, .name = name});
    guard.pattern = std::move(described.pattern);
    guards_.push_back(std::move(guard));
    answers_[path] = std::move(described.value);
  }
  return std::get<check::host::Object>(*answers_[path]).handle;
}

}  // namespace cudapy::bindings
