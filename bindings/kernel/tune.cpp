// `kernel.tune`: builds each schedule that could serve a launch, times them, and keeps the quickest.

#include <algorithm>
#include <future>

#include "bindings/kernel/kernel_type.h"
#include "bindings/kernel/launcher.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

constexpr int kMostTimings = 5;
constexpr double kEnoughMilliseconds = 100;
/// A smaller gain may be noise.
constexpr double kLeastGain = 1.01;
constexpr size_t kAllocationAlignment = 256;

/// Stands in for the memory that a launch writes. Arrays that overlap there do so here, and are aligned alike.
class Understudy {
 public:
  Understudy(Frame& frame, runtime::Stream& stream) : stream_(stream) {
    std::vector<const BoundArray*> arrays;
    for (const BoundArray& array : frame.arrays) arrays.push_back(&array);
    std::ranges::sort(arrays, {}, [](const BoundArray* array) { return range_of(*array).begin; });
    for (auto first = arrays.begin(); first != arrays.end();) {
      ByteRange range = range_of(**first);
      auto last = first + 1;
      for (; last != arrays.end() && range_of(**last).begin < range.end; ++last)
        range.end = std::max(range.end, range_of(**last).end);
      if (std::any_of(first, last, [](const BoundArray* array) { return array->pattern->written; })) {
        const std::byte* copy = add(range);
        for (; first != last; ++first) frame.slots[(*first)->pattern->slot] += copy - range.begin;
      }
      first = last;
    }
  }

  void reset() const {
    for (const Copy& copy : copies_) stream_.device().copy(copy.at, copy.of.begin, copy.of.size(), stream_);
  }

 private:
  struct Copy {
    ByteRange of;
    std::shared_ptr<runtime::Allocation> memory;
    std::byte* at;
  };

  static ByteRange range_of(const BoundArray& array) {
    const ArrayView& view = *array.view;
    if (!view.is_ragged()) return byte_range(view);
    return {view.data, view.data + view.rows->element_count * cudapy::size_bytes(view.type.element)};
  }

  std::byte* add(const ByteRange& range) {
    const auto memory = stream_.device().allocate(range.size() + kAllocationAlignment, stream_);
    memory->use_on(stream_);
    std::byte* at = memory->data() + reinterpret_cast<uintptr_t>(range.begin) % kAllocationAlignment;
    return copies_.emplace_back(Copy{range, memory, at}).at;
  }

  runtime::Stream& stream_;
  std::vector<Copy> copies_;
};

struct Trial {
  launch::Form form;
  std::unique_ptr<LoadedForm> loaded;
  double milliseconds = 0;
};

void load_all(const Specialisation& specialisation, const launch::FormKey& key, runtime::Device& device,
              std::vector<Trial>& trials) {
  const ReleaseGil released;
  std::vector<std::future<void>> builds;
  for (Trial& trial : trials) {
    builds.push_back(std::async(std::launch::async, [&specialisation, &key, &device, &trial] {
      trial.loaded = specialisation.load(trial.form, key, device);
    }));
  }
  for (std::future<void>& build : builds) build.get();
}

double least_milliseconds(Specialisation& specialisation, const LoadedForm& loaded, Frame& frame,
                          const Understudy& understudy, runtime::Stream& stream) {
  runtime::Device& device = stream.device();
  runtime::Status& status = device.status();
  const std::unique_ptr<runtime::Event> start = device.create_event(true);
  const std::unique_ptr<runtime::Event> stop = device.create_event(true);
  frame.slots[ir::kStatusSlot] = reinterpret_cast<uint64_t>(status.address(false));
  std::vector<double> times;
  // The first may pay for loading the code.
  while (times.size() < 2 || (times.size() < kMostTimings && times.back() < kEnoughMilliseconds / kMostTimings)) {
    frame.slots[ir::kTagSlot] = status.tag(specialisation.tag().begin_launch(), false);
    const ReservedFaults reserved = reserve_faults(status);
    understudy.reset();
    start->record(stream);
    loaded.enqueue(frame, stream, status, false);
    stop->record(stream);
    stream.wait();
    report(device, {});
    specialisation.tag().end_launch();
    times.push_back(stop->milliseconds_since(*start));
  }
  return std::ranges::min(times);
}

/// Gives (schedule, milliseconds, whether it is kept) for each, the optimiser's own choice first.
Ref tune_launch(PyObject* launcher, PyObject* values, PyObject* keywords) {
  const PlannedLaunch planned = planned_by(launcher);
  const std::span<PyObject* const> items = items_of(values);
  const CallArguments call{items.data(), items.size() - items_of(keywords).size(), keywords};
  Ref rows = checked(PyList_New(0));
  if (std::ranges::count(planned.shape.threads, 0) != 0) return rows;
  const BorrowedFrame frame = borrow_frame();
  const auto [specialisation, stream] =
      get_ready(kernel_of(planned.kernel), planned.shape, planned.stream, call, *frame);
  runtime::Device& device = stream->device();
  const launch::FormKey& key = specialisation.classify(*frame, optimize_mode(), device);
  const launch::Form untuned = specialisation.make_form(key, &device, {});
  if (untuned.schedules.size() < 2) return rows;

  std::vector<Trial> trials;
  for (const std::string& schedule : untuned.schedules)
    trials.push_back({trials.empty() ? untuned : specialisation.make_form(key, &device, schedule)});
  load_all(specialisation, key, device, trials);
  const Understudy understudy(*frame, *stream);
  for (Trial& trial : trials)
    trial.milliseconds = least_milliseconds(specialisation, *trial.loaded, *frame, understudy, *stream);

  auto best = std::ranges::min_element(trials, {}, &Trial::milliseconds);
  if (best->milliseconds * kLeastGain > trials.front().milliseconds) best = trials.begin();
  specialisation.keep(std::move(best->loaded), untuned, untuned.schedules[best - trials.begin()]);
  for (size_t i = 0; i < trials.size(); ++i)
    append(rows, python_tuple(untuned.schedules[i], trials[i].milliseconds, &trials[i] == &*best));
  return rows;
}

const Exports kTuneExports{{"tune", tune_launch}};

}  // namespace
}  // namespace cudapy::bindings
