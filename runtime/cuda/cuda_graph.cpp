#include "runtime/cuda/cuda_graph.h"

namespace cudapy::runtime {
namespace {

// On a stream that nothing else is ordered with, and in the mode that bars no call of another thread.
std::shared_ptr<CUgraph_st> capture(Device& device, const Context& context, const Step& work) {
  const Driver& driver = *context.driver;
  const auto handle = make_stream(context, CU_STREAM_NON_BLOCKING);
  const auto stream = device.wrap_stream(reinterpret_cast<std::uintptr_t>(handle.get()), handle);
  driver.check(driver.stream_begin_capture, handle.get(), CU_STREAM_CAPTURE_MODE_RELAXED);
  CUgraph graph = nullptr;
  try {
    work(*stream);
  } catch (const std::exception&) {
    if (driver.stream_end_capture.call(handle.get(), &graph) == CUDA_SUCCESS) driver.graph_destroy.call(graph);
    throw;
  }
  driver.check(driver.stream_end_capture, handle.get(), &graph);
  return own(context, graph, driver.graph_destroy);
}

bool is_ordered_with_default(const Driver& driver, const Stream& stream) {
  unsigned flags = 0;
  if (stream.handle() != 0) driver.check(driver.stream_get_flags, stream_handle(stream), &flags);
  return (flags & CU_STREAM_NON_BLOCKING) == 0;
}

}  // namespace

Step compile_cuda_graph(Device& device, const Context& context, const Step& work) {
  const Driver& driver = *context.driver;
  if (!driver.stream_begin_capture.call) return work;
  const CurrentContext current(context);
  CUgraphExec executable = nullptr;
  driver.check(driver.graph_instantiate, &executable, capture(device, context, work).get(), 0ULL);
  return [context, graph = own(context, executable, driver.graph_exec_destroy)](Stream& stream) {
    const CurrentContext launching(context);
    Stream& standard = stream.device().default_stream();
    const bool ordered = is_ordered_with_default(*context.driver, stream);
    if (!ordered) stream.run_after(standard);
    context.driver->check(context.driver->graph_launch, graph.get(), stream_handle(stream));
    if (!ordered) standard.run_after(stream);
  };
}

}  // namespace cudapy::runtime
