#include "bindings/device/graphs.h"

#include <map>

#include "bindings/device/devices.h"
#include "bindings/device/watches.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "runtime/graph.h"

namespace cudapy::bindings {
namespace {

struct Recording {
  std::shared_ptr<runtime::Graph> graph;
  /// Whether each is written.
  std::map<std::shared_ptr<runtime::Allocation>, bool> memory;
  bool copies_pinned = false;
};

thread_local Recording* open_recording = nullptr;

Ref begin_graph() {
  refuse_if_recording("another `with cp.Graph():`");
  const auto recording = std::make_shared<Recording>();
  recording->graph = std::make_shared<runtime::Graph>(current_device());
  Ref capsule = make_capsule(recording);
  open_recording = recording.get();
  recording_stream = &recording->graph->stream();
  return capsule;
}

void end_graph(PyObject* capsule) {
  open_recording = nullptr;
  recording_stream = nullptr;
  if (capsule != Py_None) from_capsule<Recording>(capsule)->graph->end_recording();
}

void launch_graph(PyObject* capsule, PyObject* stream) {
  const Recording& recording = *from_capsule<Recording>(capsule);
  runtime::Device& device = recording.graph->stream().device();
  const std::shared_ptr<runtime::Stream> queue = stream_argument(stream, device);
  const auto access_of = [](const auto& entry) { return Access{entry.first.get(), entry.second}; };
  if (runtime::as_recording(*queue) != nullptr) {
    for (const auto& entry : recording.memory) record_access(access_of(entry));
    if (recording.copies_pinned) record_pinned_copy();
    recording.graph->launch(*queue);
    return;
  }
  if (watcher_count != 0) {
    for (const auto& [memory, written] : recording.memory) report_graph_use(memory.get(), written);
  }
  runtime::Status& status = device.status();
  if (status.pending()) report_after_wait(device);
  note_launch(recording.memory, access_of, status);
  recording.graph->launch(*queue);
  if (!device.is_gpu() && (recording.copies_pinned || shares_with_host(recording.memory, access_of))) {
    queue->wait();
    report_after_wait(device);
  }
}

const Exports kGraphExports{{"begin_graph", begin_graph},
                            {"end_graph", end_graph},
                            {"launch_graph", launch_graph},
                            {"is_recording", [] { return recording_stream != nullptr; }}};

}  // namespace

void refuse_if_recording(std::string_view what) {
  if (recording_stream != nullptr) runtime::refuse_to_record(what, "move it out of the `with` block");
}

void record_access(Access access) { open_recording->memory[access.memory->shared_from_this()] |= access.written; }

void record_pinned_copy() { open_recording->copies_pinned = true; }

}  // namespace cudapy::bindings
