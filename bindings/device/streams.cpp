// Streams and events. cudapy/_runtime/streams.py wraps these capsules in cp.Stream and cp.Event.

#include <fmt/core.h>

#include "bindings/device/devices.h"
#include "bindings/device/graphs.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"

namespace cudapy::bindings {
namespace {

using runtime::Event;
using runtime::Stream;

// The `with` block that chose it keeps it alive.
thread_local Stream* stream_of_block = nullptr;

// Null unless the object is a cp.Stream.
std::shared_ptr<Stream> own_stream(PyObject* object) {
  static PyObject* type = nullptr;
  if (type == nullptr) type = callback("Stream").release();
  if (!PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(type))) return nullptr;
  static PyObject* const name = PyUnicode_InternFromString("_native");
  return from_capsule<Stream>(checked(PyObject_GetAttr(object, name)).get());
}

bool means_current(PyObject* stream) {
  return stream == nullptr || stream == Py_None || (PyLong_CheckExact(stream) && !truth_of(stream));
}

Ref new_stream(PyObject* device) { return make_capsule(device_argument(device).create_stream()); }

Ref wrap_stream(PyObject* device, PyObject* handle, PyObject* owner) {
  return make_capsule(
      device_argument(device).wrap_stream(int_of(handle), owner == Py_None ? nullptr : owner_of(owner)));
}

Ref stream_in_use(PyObject* device) { return make_capsule(current_stream(device_argument(device)).shared_from_this()); }

void choose_stream(PyObject* stream) {
  stream_of_block = stream == Py_None ? nullptr : from_capsule<Stream>(stream).get();
}

Ref stream_handle(PyObject* stream) {
  if (from_capsule<Stream>(stream).get() == recording_stream) refuse_if_recording("work that another library queues");
  return checked(PyLong_FromSize_t(from_capsule<Stream>(stream)->handle()));
}

Ref stream_done(PyObject* stream) { return make_bool(from_capsule<Stream>(stream)->done()); }

void stream_wait(PyObject* capsule) {
  refuse_if_recording("a wait");
  Stream& stream = *from_capsule<Stream>(capsule);
  stream.wait();
  report_after_wait(stream.device());
}

void stream_run_after(PyObject* stream, PyObject* other) {
  from_capsule<Stream>(stream)->run_after(*from_capsule<Stream>(other));
}

Ref new_event(PyObject* device, PyObject* timing) {
  return make_capsule(std::shared_ptr<Event>(device_argument(device).create_event(truth_of(timing))));
}

void event_record(PyObject* event, PyObject* stream) {
  refuse_if_recording("an event");
  from_capsule<Event>(event)->record(*from_capsule<Stream>(stream));
}

Ref event_done(PyObject* event) { return make_bool(from_capsule<Event>(event)->done()); }

void event_wait(PyObject* event, PyObject* device) {
  from_capsule<Event>(event)->wait();
  report_after_wait(device_argument(device));
}

void event_hold_back(PyObject* event, PyObject* stream) {
  from_capsule<Event>(event)->hold_back(*from_capsule<Stream>(stream));
}

Ref event_milliseconds(PyObject* start, PyObject* end) {
  return checked(PyFloat_FromDouble(from_capsule<Event>(end)->milliseconds_since(*from_capsule<Event>(start))));
}

Ref event_handle(PyObject* event) { return checked(PyLong_FromSize_t(from_capsule<Event>(event)->handle())); }

}  // namespace

Stream* chosen_stream(runtime::Device& device) {
  if (recording_stream != nullptr) {
    if (&recording_stream->device() != &device) refuse_if_recording("work on another device");
    return recording_stream;
  }
  return stream_of_block != nullptr && &stream_of_block->device() == &device ? stream_of_block : nullptr;
}

Stream& current_stream(runtime::Device& device) {
  Stream* chosen = chosen_stream(device);
  return chosen != nullptr ? *chosen : device.default_stream();
}

std::shared_ptr<Stream> stream_argument(PyObject* stream, runtime::Device& device) {
  if (means_current(stream) || recording_stream != nullptr) return current_stream(device).shared_from_this();
  std::shared_ptr<Stream> found = own_stream(stream);
  if (found == nullptr) {
    found = own_stream(call_back("as_stream", {stream, make_text(device.name()).get()}).get());
  }
  if (&found->device() != &device) {
    raise_error(PyExc_TypeError,
                fmt::format("the stream belongs to {0}, but the work is on {1}; make the stream inside "
                            "`with cp.device(\"{1}\"):`",
                            found->device().name(), device.name()));
  }
  return found;
}

runtime::Device* device_of_stream(PyObject* stream) {
  const std::shared_ptr<Stream> found = means_current(stream) ? nullptr : own_stream(stream);
  return found != nullptr ? &found->device() : nullptr;
}

void add_stream_functions(PyObject* module) {
  add_functions(
      module,
      {module_function<new_stream>("new_stream"), module_function<wrap_stream>("wrap_stream"),
       module_function<stream_in_use>("current_stream"), module_function<choose_stream>("choose_stream"),
       module_function<stream_handle>("stream_handle"), module_function<stream_done>("stream_done"),
       module_function<stream_wait>("stream_wait"), module_function<stream_run_after>("stream_run_after"),
       module_function<new_event>("new_event"), module_function<event_record>("event_record"),
       module_function<event_done>("event_done"), module_function<event_wait>("event_wait"),
       module_function<event_hold_back>("event_hold_back"), module_function<event_milliseconds>("event_milliseconds"),
       module_function<event_handle>("event_handle")});
}

}  // namespace cudapy::bindings
