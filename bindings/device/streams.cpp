// Streams and events. cudapy/_runtime/streams.py wraps these capsules in cp.Stream and cp.Event.

#include <fmt/core.h>

#include "bindings/device/devices.h"
#include "bindings/device/graphs.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "runtime/registry.h"

namespace cudapy::bindings {
namespace {

using runtime::Device;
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

auto wrap_stream(Device& device, int64_t handle, PyObject* owner) {
  return runtime::device_of_stream_handle(handle, device)
      .wrap_stream(handle, owner == Py_None ? nullptr : owner_of(owner));
}

void choose_stream(PyObject* stream) {
  stream_of_block = stream == Py_None ? nullptr : from_capsule<Stream>(stream).get();
}

uintptr_t stream_handle(Capsule<Stream> stream) {
  if (stream.get() == recording_stream) refuse_if_recording("work that another library queues");
  return stream->handle();
}

void stream_wait(Capsule<Stream> stream) {
  refuse_if_recording("a wait");
  stream->wait();
  report_after_wait(stream->device());
}

void event_record(Capsule<Event> event, Capsule<Stream> stream) {
  refuse_if_recording("an event");
  event->record(*stream);
}

void event_wait(Capsule<Event> event, Device& device) {
  event->wait();
  report_after_wait(device);
}

const Exports kStreamExports{
    {"new_stream", [](Device& device) { return device.create_stream(); }},
    {"current_stream", [](Device& device) { return current_stream(device).shared_from_this(); }},
    {"stream_device", [](Capsule<Stream> stream) { return stream->device().name(); }},
    {"stream_done", [](Capsule<Stream> stream) { return stream->done(); }},
    {"stream_run_after", [](Capsule<Stream> stream, Capsule<Stream> other) { stream->run_after(*other); }},
    {"new_event", [](Device& device, bool timing) { return std::shared_ptr<Event>(device.create_event(timing)); }},
    {"event_done", [](Capsule<Event> event) { return event->done(); }},
    {"event_hold_back", [](Capsule<Event> event, Capsule<Stream> stream) { event->hold_back(*stream); }},
    {"event_milliseconds", [](Capsule<Event> start, Capsule<Event> end) { return end->milliseconds_since(*start); }},
    {"event_handle", [](Capsule<Event> event) { return event->handle(); }},
    {"wrap_stream", wrap_stream},
    {"choose_stream", choose_stream},
    {"stream_handle", stream_handle},
    {"stream_wait", stream_wait},
    {"event_record", event_record},
    {"event_wait", event_wait}};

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
  if (found == nullptr) found = own_stream(call_back("as_stream", stream, device.name()).get());
  if (&found->device() != &device) {
    raise_error(PyExc_TypeError,
                fmt::format("the stream belongs to {0}, but the work is on {1}; make the stream inside "
                            "`with cp.device(\"{1}\"):`",
                            found->device().name(), device.name()));
  }
  return found;
}

runtime::Device* device_of_stream(PyObject* stream) {
  if (means_current(stream)) return nullptr;
  std::shared_ptr<Stream> found = own_stream(stream);
  if (found == nullptr && recording_stream == nullptr) found = own_stream(call_back("Stream", stream).get());
  return found != nullptr ? &found->device() : nullptr;
}

}  // namespace cudapy::bindings
