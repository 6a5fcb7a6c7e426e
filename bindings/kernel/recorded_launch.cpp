#include "bindings/kernel/recorded_launch.h"

#include <algorithm>
#include <map>

#include "bindings/array/uses.h"
#include "bindings/device/accesses.h"
#include "bindings/device/devices.h"
#include "bindings/kernel/kernel_type.h"
#include "bindings/kernel/launch.h"
#include "bindings/support/objects.h"
#include "compiler/ir/evaluate.h"

namespace cudapy::bindings {
namespace {

struct RecordedLaunch {
  /// It keeps the specialisation alive.
  Ref kernel;
  Specialisation* specialisation = nullptr;
  runtime::Device* device = nullptr;
  std::vector<uint64_t> slots;
  gradient::Request request;
  /// For each array of the request, how far its first element lies into its span.
  std::vector<int64_t> leads;
  /// These hold the offsets of ragged arrays, which never change.
  std::vector<std::shared_ptr<runtime::Allocation>> offsets;
};

/// One launch of the original kernel or of a derived one, on the current stream.
class Relaunch {
 public:
  Relaunch(const RecordedLaunch& recorded, Specialisation& kernel, std::vector<uint64_t> slots)
      : recorded_(recorded), kernel_(kernel), stream_(current_stream(*recorded.device)), frame_(borrow_frame()) {
    frame_->slots = std::move(slots);
    for (const auto& memory : recorded.offsets) memory->acquire_on(stream_);
  }

  uint64_t& slot(uint32_t number) { return frame_->slots[number]; }

  /// Does nothing for None.
  void pass(uint32_t first_slot, PyObject* array, int64_t lead = 0) {
    if (array == Py_None) return;
    const auto& view = from_python<const ArrayView&>(array);
    view.allocation->acquire_on(stream_);
    slot(first_slot) = reinterpret_cast<uint64_t>(view.data + lead);
    accesses_.push_back({view.allocation.get(), kernel_.program().traits().writes(first_slot)});
  }

  void pass_spans(PyObject* spans) {
    for (size_t i = 0; i < recorded_.leads.size(); ++i)
      pass(recorded_.request.arrays[i].slot, items_of(spans)[i], recorded_.leads[i]);
  }

  void pass_adjoints(const Derivative& derivative, PyObject* spans) {
    for (size_t i = 0; i < recorded_.leads.size(); ++i) {
      const int64_t scale = derivative.request().arrays[i].is_wide ? 2 : 1;
      pass(derivative.layout().adjoints[i], items_of(spans)[i], scale * recorded_.leads[i]);
    }
  }

  void run(Tag& tag) {
    runtime::Device& device = stream_.device();
    const LoadedForm& loaded = kernel_.form_for(*frame_, optimize_mode(), device);
    runtime::Status& status = device.status();
    const bool prints = kernel_.program().traits().prints;
    slot(ir::kStatusSlot) = reinterpret_cast<uint64_t>(status.address(prints));
    if (status.pending()) report_after_wait(device);
    slot(ir::kTagSlot) = status.tag(tag.begin_launch(), false);
    note_launch(accesses_, std::identity(), status);
    loaded.enqueue(*frame_, stream_, status, prints);
  }

 private:
  const RecordedLaunch& recorded_;
  Specialisation& kernel_;
  runtime::Stream& stream_;
  BorrowedFrame frame_;
  std::vector<Access> accesses_;
};

int64_t words_in(PyObject* log) { return log == Py_None ? 0 : from_python<const ArrayView&>(log).shape[0]; }

void repeat_launch(Capsule<RecordedLaunch> launch, PyObject* spans) {
  Relaunch again(*launch, *launch->specialisation, launch->slots);
  again.pass_spans(spans);
  again.run(launch->specialisation->tag());
}

void launch_logging(Capsule<RecordedLaunch> launch, Capsule<Derivative> derivative, PyObject* spans, PyObject* claims,
                    PyObject* log, PyObject* demand, bool is_first_try) {
  Relaunch forward(*launch, derivative->forward(), derivative->slots_for(launch->slots, words_in(log)));
  forward.pass_spans(spans);
  if (claims != Py_None) forward.pass_adjoints(*derivative, claims);
  forward.pass(derivative->layout().log, log);
  forward.pass(derivative->layout().demand, demand);
  forward.slot(derivative->layout().is_first_try) = is_first_try ? 1 : 0;
  forward.run(launch->specialisation->tag());
}

void launch_step(Capsule<RecordedLaunch> launch, Capsule<Derivative> derivative, int64_t number, bool overwriting,
                 PyObject* spans, PyObject* adjoints, PyObject* log) {
  std::vector<uint64_t> slots = derivative->slots_for(launch->slots, words_in(log));
  launch::Extents threads;
  for (size_t axis = 0; axis < 3; ++axis)
    threads[axis] = ir::evaluate(derivative->derived().steps.at(number).threads[axis], slots.data());
  Specialisation& kernel = derivative->step(number, overwriting);
  kernel.program().set_threads(slots.data(), threads, std::nullopt);
  slots[ir::kSharedBytesSlot] = 0;
  Relaunch backward(*launch, kernel, std::move(slots));
  backward.pass_spans(spans);
  backward.pass_adjoints(*derivative, adjoints);
  backward.pass(derivative->layout().log, log);
  backward.run(kernel.tag());
}

Ref derive_launch(Capsule<RecordedLaunch> launch, PyObject* active) {
  gradient::Request request = launch->request;
  for (size_t i = 0; i < request.arrays.size(); ++i) request.arrays[i].is_active = truth_of(items_of(active)[i]);
  const std::shared_ptr<Derivative> derivative =
      kernel_of(launch->kernel.get()).derivatives().of(*launch->specialisation, std::move(request), launch->slots);
  const gradient::Derivative& derived = derivative->derived();
  const Ref steps = checked(PyList_New(0));
  for (const gradient::Step& step : derived.steps)
    append(steps, python_tuple(step.overwriting.has_value(), step.reads, step.writes, step.needs));
  const Ref is_active = checked(PyList_New(0));
  for (const bool each : derived.is_active) append(is_active, to_python(each));
  std::map<uint32_t, std::vector<uint32_t>> by_memory;
  for (uint32_t array = 0; array < derivative->request().arrays.size(); ++array) {
    const gradient::ArrayUse& use = derivative->request().arrays[array];
    if (use.is_wide) by_memory[use.memory].push_back(array);
  }
  const Ref wide = checked(PyList_New(0));
  for (const auto& [memory, arrays] : by_memory) append(wide, to_python(arrays));
  const uint64_t* threads = &launch->slots[ir::kExtentSlot];
  const int64_t words = ir::evaluate(derived.log_words, launch->slots.data());
  return python_tuple(derivative, is_active, derived.forward.has_value(),
                      python_tuple(words, threads[2], threads[1], threads[0]), derived.log_grows, derived.claimed, wide,
                      steps);
}

void check_demand(Capsule<Derivative> derivative, int64_t demand) {
  if (demand < gradient::kThreadsMet) return;
  gradient::refuse(derivative->derived().ordered_updates.at(demand - gradient::kThreadsMet),
                   "an update other than a sum at which threads meet",
                   "give each thread an element of its own, and combine those with `prod` or `max` afterwards");
}

Ref study_launch(Capsule<RecordedLaunch> launch) {
  const auto& [is_repeatable, read] = kernel_of(launch->kernel.get()).derivatives().habits_of(*launch->specialisation);
  const Ref reads = checked(PyList_New(0));
  for (const gradient::ArrayUse& array : launch->request.arrays) append(reads, to_python(read.contains(array.slot)));
  return python_tuple(is_repeatable, reads);
}

const Exports kRecordedLaunchExports{{"derive_launch", derive_launch},   {"check_demand", check_demand},
                                     {"study_launch", study_launch},     {"repeat_launch", repeat_launch},
                                     {"launch_logging", launch_logging}, {"launch_step", launch_step}};

}  // namespace

bool touches_watched(const Frame& frame) {
  return std::ranges::any_of(frame.arrays, [](const BoundArray& array) {
    return array.view != nullptr && is_watched(array.view->allocation.get(), array.pattern->written);
  });
}

bool report_launch(PyObject* kernel, Specialisation& specialisation, const Frame& frame, runtime::Stream& stream) {
  const auto launch =
      std::make_shared<RecordedLaunch>(RecordedLaunch{Ref::borrow(kernel), &specialisation, &stream.device()});
  launch->slots.assign(frame.slots.begin(), frame.slots.begin() + specialisation.assumptions().slot_count);
  launch->request = request_for(specialisation, launch->slots.data());
  for (const BoundArray& array : frame.arrays) {
    if (array.view->is_ragged()) launch->offsets.push_back(array.view->allocation);
  }
  const Ref arrays = checked(PyList_New(0));
  for (const gradient::ArrayUse& use : launch->request.arrays) {
    const auto array =
        std::ranges::find(frame.arrays, use.slot, [](const BoundArray& each) { return each.pattern->slot; });
    if (array == frame.arrays.end()) throw InternalError("a kernel touches an array that its launch lacks");
    launch->leads.push_back(array->view->data - span_of(*array->view).begin);
    const bool is_ours = array->staged == nullptr && array->object && view_of(array->object.get()) != nullptr;
    append(arrays,
           python_tuple(to_python(ArrayView(*array->view)), array->pattern->name, array->pattern->written, is_ours));
  }
  return truth_of(call_back("on_launch", launch, arrays, stream.shared_from_this()).get());
}

}  // namespace cudapy::bindings
