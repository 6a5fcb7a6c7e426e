#include "bindings/array/graphs.h"

#include "bindings/array/devices.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "runtime/graph.h"

namespace cudapy::bindings {
namespace {

using runtime::Graph;

Ref begin_graph() {
  refuse_if_recording("another `with cp.Graph():`");
  const auto graph = std::make_shared<Graph>(current_device());
  Ref capsule = make_capsule(graph);
  recording_stream = &graph->stream();
  return capsule;
}

Ref end_graph(PyObject* graph) {
  recording_stream = nullptr;
  if (graph != Py_None) from_capsule<Graph>(graph)->end_recording();
  return none();
}

Ref launch_graph(PyObject* capsule, PyObject* stream) {
  Graph& graph = *from_capsule<Graph>(capsule);
  runtime::Device& device = graph.stream().device();
  if (device.status().pending()) report_after_wait(device);
  graph.launch(*stream_argument(stream, device));
  return none();
}

Ref is_recording() { return make_bool(recording_stream != nullptr); }

PyMethodDef graph_functions[] = {
    module_function<begin_graph>("begin_graph"),
    module_function<end_graph>("end_graph"),
    module_function<launch_graph>("launch_graph"),
    module_function<is_recording>("is_recording"),
    {},
};

}  // namespace

void refuse_if_recording(std::string_view what) {
  if (recording_stream != nullptr) runtime::refuse_to_record(what, "move it out of the `with` block");
}

void add_graph_functions(PyObject* module) { checked(PyModule_AddFunctions(module, graph_functions)); }

}  // namespace cudapy::bindings
