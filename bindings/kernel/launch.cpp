#include "bindings/kernel/launch.h"

#include <fmt/core.h>

#include <algorithm>

#include "bindings/device/devices.h"
#include "bindings/device/graphs.h"
#include "bindings/device/watches.h"
#include "bindings/kernel/host_turn.h"
#include "bindings/kernel/kernel_type.h"
#include "bindings/kernel/recorded_launch.h"
#include "bindings/support/errors.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"
#include "runtime/graph.h"

namespace cudapy::bindings {
namespace {

launch::Optimize optimize = launch::Optimize::Auto;
bool always_wait = false;
/// The fused functions that are running their own Python. Their deferred steps must precede a launch's stores.
int64_t launch_watchers = 0;

runtime::Device& choose_device(Frame& frame, PyObject* stream) {
  const BoundArray* first = nullptr;
  for (const BoundArray& array : frame.arrays) {
    if (array.view == nullptr) continue;
    if (first == nullptr) first = &array;
    if (&array.view->device() == &first->view->device()) continue;
    if (frame.move_empty_foreign_arrays()) return choose_device(frame, stream);
    raise_error(PyExc_TypeError,
                fmt::format("`{}` is on the device {}, but `{}` is on {}; copy one of them to the other's device",
                            first->pattern->name, first->view->device().name(), array.pattern->name,
                            array.view->device().name()));
  }
  if (first != nullptr) return first->view->device();
  runtime::Device* device = stream != nullptr ? device_of_stream(stream) : nullptr;
  return device != nullptr ? *device : current_device();
}

runtime::Stream& implied_stream(const Frame& frame, runtime::Device& device) {
  if (runtime::Stream* chosen = chosen_stream(device)) return *chosen;
  // One without an object is a constant, whose memory would outlive the other library's stream.
  const auto is_ours = [](const BoundArray& array) { return !array.object || view_of(array.object.get()) != nullptr; };
  return frame.foreign.choose_stream(device.default_stream(),
                                     std::any_of(frame.arrays.begin(), frame.arrays.end(), is_ours));
}

void place_arrays(Frame& frame, runtime::Stream& stream) {
  for (BoundArray& array : frame.arrays) {
    if (array.view == nullptr) {
      // A constant is uploaded once for all launches, so that cannot be left to a graph.
      runtime::Stream& now = runtime::as_recording(stream) != nullptr ? stream.device().default_stream() : stream;
      array.view = array.staged ? &array.staged->view : &array.pattern->snapshot->view_on(now);
    }
    array.view->allocation->use_on(stream);
    array.view->write_slots(&frame.slots[array.pattern->slot]);
  }
}

/// A lambda, so that the templates that take it can inline it.
constexpr auto kAccessOfArray = [](const BoundArray& array) {
  return Access{array.view != nullptr ? array.view->allocation.get() : nullptr, array.pattern->written};
};

/// A launch that waits is also a read of its arrays.
void wait_and_report(const Frame& frame, runtime::Stream& stream) {
  stream.wait();
  runtime::Writers read;
  for (const BoundArray& array : frame.arrays) read.add(array.view->allocation->writers());
  report(stream.device(), read);
}

void fill_slots(const launch::Program& program, const LaunchShape& shape, Frame& frame, runtime::Stream& stream,
                bool staged) {
  if (staged) frame.staging->upload(stream);
  place_arrays(frame, stream);
  frame.slots[ir::kSharedBytesSlot] = shape.shared_bytes;
  program.set_threads(frame.slots.data(), shape.threads, shape.block);
}

/// `watched` is the kernel, if the launch may have to be reported to the package's gradients; else null.
void run(Specialisation& specialisation, const LaunchShape& shape, Frame& frame, runtime::Stream& stream, bool staged,
         bool waits, PyObject* watched) {
  runtime::Device& device = stream.device();
  const launch::Program& program = specialisation.program();
  fill_slots(program, shape, frame, stream, staged);
  const bool may_look = debugging.is_on || (program.traits().cooperates && !device.is_gpu());
  const InstrumentedCopies::Chosen chosen =
      may_look ? specialisation.instrumented().choose(specialisation, frame, optimize, stream)
               : InstrumentedCopies::Chosen{&specialisation, optimize};
  uint64_t* slots = frame.slots.data();
  const LoadedForm& loaded = chosen.specialisation->form_for(frame, chosen.optimize, device);

  runtime::Status& status = device.status();
  const bool prints = program.traits().prints;
  slots[ir::kStatusSlot] = reinterpret_cast<uint64_t>(status.address(prints));
  // An earlier launch's fault is raised before this one runs.
  if (waits) wait_and_report(frame, stream);
  if (status.pending()) report_after_wait(device);
  const bool in_graph = runtime::as_recording(stream) != nullptr;
  slots[ir::kTagSlot] = status.tag(chosen.specialisation->tag().begin_launch(), in_graph);
  if (in_graph) {
    for (const BoundArray& array : frame.arrays) record_access(kAccessOfArray(array));
  } else {
    note_launch(frame.arrays, kAccessOfArray, status);
  }
  std::optional<ReservedFaults> reserved;
  if (waits) reserved = reserve_faults(status);
  frame.foreign.before_launch(stream);
  if (watched == nullptr || !touches_watched(frame) || !report_launch(watched, specialisation, frame, stream))
    loaded.enqueue(frame, stream, status, prints);
  frame.foreign.after_launch(stream);
  if (!waits) return;
  wait_and_report(frame, stream);
  chosen.specialisation->tag().end_launch();
  if (staged) frame.staging->copy_back(stream);
}

std::string names_of_stored(const Frame& frame) {
  std::string names;
  for (const BoundArray& array : frame.arrays) {
    if (!array.staged || array.staged->storage.is_ordinary()) continue;
    names += fmt::format("{}`{}`", names.empty() ? "" : " and ", array.pattern->name);
  }
  return names;
}

/// The graph holds the kernel, and other libraries' arrays; the runtime holds our own memory for it.
void keep_for_graph(PyObject* kernel, const Frame& frame, runtime::Stream& stream) {
  for (const BoundArray& array : frame.arrays) {
    if (array.staged) {
      runtime::refuse_to_record(fmt::format("the copy of the host array `{}`", array.pattern->name),
                                "make it a `cp.CudaArray` first");
    }
    if (array.object && view_of(array.object.get()) == nullptr) stream.keep_alive(owner_of(array.object.get()));
  }
  if (frame.foreign.has_host_array()) {
    runtime::refuse_to_record("a launch on another library's host array", "wrap it with `cp.asarray` first");
  }
  stream.keep_alive(owner_of(kernel));
}

[[gnu::noinline]] void announce_stores(const Frame& frame) {
  for (const BoundArray& array : frame.arrays) {
    if (array.pattern->written && array.object) call_back("before_change", array.object);
  }
}

void watch_launches(int64_t more) {
  launch_watchers += more;
  watcher_count += more;
}

void require_within_bounds(Kernel& kernel, const launch::Extents& block) {
  const int64_t threads = block[0] * block[1] * block[2];
  if (threads <= kernel.options().max_block_threads) return;
  raise_error(PyExc_ValueError,
              fmt::format("the `launch_bounds` of `{}` allow {} threads in a block, not {}",
                          kernel.parameters()->kernel_name(), kernel.options().max_block_threads, threads));
}

std::string_view set_optimize(PyObject* mode) {
  constexpr std::array<std::string_view, 3> kModes = {"auto", "off", "always"};  // As `launch::Optimize` lists them.
  const auto* found = std::find(kModes.begin(), kModes.end(), bytes_of(mode));
  if (found == kModes.end()) {
    raise_error(PyExc_ValueError, fmt::format("CUDAPY_OPTIMIZE must be auto, off or always, not '{}'", bytes_of(mode)));
  }
  return kModes[static_cast<size_t>(std::exchange(optimize, static_cast<launch::Optimize>(found - kModes.begin())))];
}

const Exports kLaunchExports{{"set_optimize", set_optimize},
                             {"set_sync", [](bool waits) { return std::exchange(always_wait, waits); }},
                             {"watch_launches", watch_launches}};

}  // namespace

launch::Optimize optimize_mode() { return optimize; }

bool check_arrays(Frame& frame) {
  bool any_staged = false;
  for (const BoundArray& array : frame.arrays) {
    any_staged = any_staged || array.staged;
    if (array.staged) {
      array.staged->use(array.pattern->written, array.pattern->replaced);
    } else if (array.pattern->written && (array.view == nullptr || array.view->read_only)) {
      const char* why = array.view == nullptr ? ": under `cuda.jit`, a captured host array is a constant" : "";
      raise_error(PyExc_TypeError,
                  fmt::format("the kernel writes to `{}`, which is read-only{}", array.pattern->name, why));
    }
  }
  return any_staged;
}

Specialisation& lay_out_host_arrays(Kernel& kernel, Specialisation& resolved, const CallArguments& call, Frame& frame) {
  Specialisation* fitting = &resolved;
  frame.check_listed_records();
  frame.share_host_arrays();
  while (frame.staging->lay_out()) {
    const std::string sharers = names_of_stored(frame);
    frame.arguments.clear();
    try {
      fitting = &kernel.resolve(call, frame);
    } catch (const CompileError& error) {
      raise_error(PyExc_TypeError,
                  fmt::format("no ordinary array can share memory as {} must, and the kernel needs one; pass a copy. "
                              "This is what needs it:\n{}",
                              sharers, error.what()));
    }
    check_arrays(frame);
  }
  return *fitting;
}

ReadyLaunch get_ready(Kernel& kernel, const LaunchShape& shape, PyObject* stream, const CallArguments& call,
                      Frame& frame) {
  Specialisation& resolved = kernel.resolve(call, frame);
  const bool staged = check_arrays(frame);
  Specialisation& specialisation = staged ? lay_out_host_arrays(kernel, resolved, call, frame) : resolved;
  runtime::Device& device = choose_device(frame, stream);
  const std::shared_ptr<runtime::Stream> given = stream != nullptr ? stream_argument(stream, device) : nullptr;
  runtime::Stream& queue = given != nullptr ? *given : implied_stream(frame, device);
  if (runtime::as_recording(queue) != nullptr) runtime::refuse_to_record("`tune`", "call it before recording");
  fill_slots(specialisation.program(), shape, frame, queue, staged);
  frame.foreign.before_launch(queue);
  wait_and_report(frame, queue);
  return {specialisation, queue.shared_from_this()};
}

void launch_kernel(PyObject* object, const LaunchShape& shape, PyObject* stream, const CallArguments& call) {
  Kernel& kernel = kernel_of(object);
  const uint64_t turns_before = HostTurn::ended_count();
  const BorrowedFrame frame = borrow_frame();
  Specialisation& specialisation = kernel.resolve(call, *frame);
  if (!shape.block && !shape.any_block && specialisation.program().traits().cooperates) {
    raise_error(
        PyExc_TypeError,
        fmt::format("the threads of `{0}` cooperate, through shared memory, barriers or warp operations, so its "
                    "launch needs `block=`, as in {0}(n, block=256)(...)",
                    kernel.parameters()->kernel_name()));
  }
  if (kernel.options().max_block_threads != 0 && shape.block) require_within_bounds(kernel, *shape.block);
  const bool staged = check_arrays(*frame);
  runtime::Device& device = choose_device(*frame, stream);
  const std::shared_ptr<runtime::Stream> given = stream != nullptr ? stream_argument(stream, device) : nullptr;
  if (shape.threads[0] == 0 || shape.threads[1] == 0 || shape.threads[2] == 0) return;
  PyObject* watched = watcher_count != 0 ? object : nullptr;
  if (watched != nullptr && launch_watchers != 0) announce_stores(*frame);
  runtime::Stream& queue = given != nullptr ? *given : implied_stream(*frame, device);
  if (runtime::as_recording(queue) != nullptr) {
    keep_for_graph(object, *frame, queue);
    return run(specialisation, shape, *frame, queue, /*staged=*/false, /*waits=*/false, watched);
  }
  if (!staged && (device.is_gpu() || !shares_with_host(frame->arrays, kAccessOfArray))) {
    const bool waits = always_wait || kernel.options().waits || debugging.is_on || frame->foreign.must_wait();
    run(specialisation, shape, *frame, queue, /*staged=*/false, waits, watched);
  } else {
    const HostTurn turn(frame->arrays);
    // Matching has read the lists, which another thread's launch may have changed since.
    if (staged && turn.is_taken() && HostTurn::ended_count() != turns_before) {
      return launch_kernel(object, shape, stream, call);
    }
    run(staged ? lay_out_host_arrays(kernel, specialisation, call, *frame) : specialisation, shape, *frame, queue,
        staged, /*waits=*/true, watched);
  }
  if (frame->refers_to_records()) frame->refresh_records();
}

}  // namespace cudapy::bindings
