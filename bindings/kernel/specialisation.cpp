#include "bindings/kernel/specialisation.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "bindings/support/errors.h"
#include "bindings/support/gil.h"
#include "compiler/schedule/schedule.h"
#include "runtime/cache.h"
#include "runtime/system.h"

namespace cudapy::bindings {
namespace {

/// About a hundred small frames. A GPU sets this much aside for each thread that it can hold: 1 GB on an H100.
constexpr int64_t kDefaultStackBytes = 4096;
constexpr int64_t kInstrumentedStackFactor = 8;
constexpr int64_t kMostEnlargedStackBytes = int64_t{512} << 10;

/// So that the number of blocks that can wait for one another is the same in every form.
constexpr int kRegistersOfGridKernel = 64;

opt::Switches switches_from_environment() {
  try {
    opt::Switches switches = opt::Switches::without(runtime::environment("_CUDAPY_SKIP_PASSES"));
    switches.verifies = !runtime::environment("_CUDAPY_VERIFY_PASSES").empty();
    switches.schedule = runtime::environment("_CUDAPY_SCHEDULE");
    opt::parse_schedules(switches.schedule);
    return switches;
  } catch (const std::invalid_argument& error) {
    raise_error(PyExc_ValueError, error.what());
  }
}

/// What the kernel's check of its depth may allow. It does not depend on what other kernels have reserved.
uint64_t reserve_stack(runtime::Device& device, const LoadedForm& loaded, const emit::KernelText& text,
                       const KernelOptions& options) {
  int64_t stack_bytes = options.stack_bytes != 0 ? options.stack_bytes : kDefaultStackBytes;
  // An instrumented kernel's frames are several times as large. A GPU has no memory to spare for that.
  if (options.is_instrumented && !device.is_gpu())
    stack_bytes = std::max(stack_bytes, std::min(kInstrumentedStackFactor * stack_bytes, kMostEnlargedStackBytes));
  const size_t wanted = stack_bytes + text.stack_margin_bytes;
  const size_t own_frame = loaded.module.functions.front().attributes.local_bytes;
  return std::min(wanted, device.reserve_stack(wanted + own_frame) - own_frame);
}

std::string key_of_winner(const launch::Form& untuned, const launch::FormKey& key, const runtime::Device& device) {
  return fmt::format("tuned for {}\n{}\n{}\n{}", device.properties().model, fmt::join(key, " "),
                     fmt::join(untuned.schedules, ", "), untuned.text.cuda);
}

}  // namespace

bool Assumptions::match(Frame& frame) const {
  frame.arrays.clear();
  frame.records.clear();
  frame.captured_records.clear();
  if (frame.slots.size() < slot_count) frame.slots.resize(slot_count);
  if (frame.handles.size() < handle_count) frame.handles.resize(handle_count);
  // The counts differ if the function's code was replaced.
  if (arguments.size() != frame.arguments.size() || !kernel.match(kernel.object.get(), frame)) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].match(frame.arguments[i].get(), frame)) return false;
  }
  for (const Guard& guard : guards) {
    if (!guard.pattern.match(guard.fetch(frame.handles).get(), frame)) return false;
  }
  if (records_by_reference && frame.need_references(frame.records) != *records_by_reference) return false;
  return !captured_by_reference || frame.need_references(frame.captured_records) == *captured_by_reference;
}

int Assumptions::traverse(visitproc visit, void* arg) const {
  for (const Pattern& argument : arguments) {
    if (const int result = argument.traverse(visit, arg)) return result;
  }
  for (const Guard& guard : guards) {
    if (const int result = guard.traverse(visit, arg)) return result;
  }
  return kernel.traverse(visit, arg);
}

Specialisation::Specialisation(std::unique_ptr<launch::Program> program, Assumptions assumptions,
                               const ExceptionClasses& exception_classes, const KernelOptions& options)
    : program_(std::move(program)),
      assumptions_(std::move(assumptions)),
      options_(options),
      tag_(program_->module(), exception_classes) {}

int Specialisation::max_registers() const {
  return options_.max_registers == 0 && program_->traits().syncs_grid ? kRegistersOfGridKernel : options_.max_registers;
}

launch::Form Specialisation::make_form(const launch::FormKey& key, const runtime::Device* device,
                                       const std::string& schedule) const {
  opt::Switches switches = switches_from_environment();
  if (!schedule.empty()) switches.schedule = schedule;
  const ReleaseGil released;
  return program_->specialise(key, {.line_directives = options_.lineinfo, .max_registers = max_registers()}, switches,
                              target_of(device));
}

launch::Form Specialisation::chosen_form(const launch::FormKey& key, const runtime::Device* device) const {
  launch::Form form = make_form(key, device, {});
  if (device == nullptr || form.schedules.size() < 2) return form;
  const std::optional<std::string> winner = runtime::load_cached(key_of_winner(form, key, *device));
  if (winner && *winner != form.schedules.front()) return make_form(key, device, *winner);
  return form;
}

void Specialisation::keep(std::unique_ptr<LoadedForm> loaded, const launch::Form& untuned,
                          const std::string& schedule) {
  runtime::store_cached(key_of_winner(untuned, loaded->key, *loaded->device), schedule);
  // It hides the form that it replaces, which a launch in another thread may be using.
  forms_.insert(forms_.begin(), std::move(loaded));
  latest_.loaded = nullptr;
}

runtime::BuildOptions Specialisation::build_options(const launch::Form& form) const {
  return {.fastmath = options_.check.fastmath,
          .lineinfo = options_.lineinfo,
          .cooperative = form.cooperates,
          .for_one_architecture = form.is_for_one_architecture,
          .max_registers = max_registers()};
}

const launch::FormKey& Specialisation::classify(Frame& frame, launch::Optimize optimize,
                                                const runtime::Device& device) const {
  const launch::DeviceKind kind = device.is_gpu() ? launch::DeviceKind::Gpu : launch::DeviceKind::Cpu;
  program_->classify(frame.slots.data(), optimize, kind, frame.key);
  return frame.key;
}

const LoadedForm& Specialisation::form_for(Frame& frame, launch::Optimize optimize, runtime::Device& device) {
  uint64_t* slots = frame.slots.data();
  std::fill(slots + ir::kOriginSlot, slots + ir::kFirstInputSlot, 0);
  const uint64_t* first = slots + ir::kSharedBytesSlot;
  const uint64_t* last = slots + assumptions_.slot_count;
  if (latest_.loaded != nullptr && latest_.loaded->device == &device && latest_.optimize == optimize &&
      std::equal(first, last, latest_.slots.data())) {
    return *latest_.loaded;
  }
  const LoadedForm* known = find(classify(frame, optimize, device), device);
  latest_.loaded = known != nullptr ? known : &build(frame.key, device);
  latest_.optimize = optimize;
  latest_.slots.assign(first, last);
  return *latest_.loaded;
}

const LoadedForm* Specialisation::find(const launch::FormKey& key, const runtime::Device& device) const {
  for (const std::unique_ptr<LoadedForm>& loaded : forms_) {
    if (loaded->device == &device && loaded->key == key) return loaded.get();
  }
  return nullptr;
}

const LoadedForm& Specialisation::build(const launch::FormKey& key, runtime::Device& device) {
  if (build_lock_ == nullptr || build_lock_->process != getpid()) {
    build_lock_ = std::make_shared<BuildLock>();
    build_lock_->process = getpid();
  }
  const std::shared_ptr<BuildLock> build_lock = build_lock_;
  std::unique_lock lock(build_lock->mutex, std::try_to_lock);
  if (!lock) {
    const ReleaseGil released;
    lock.lock();
  }
  if (const LoadedForm* known = find(key, device)) return *known;

  std::unique_ptr<LoadedForm> loaded = load(chosen_form(key, &device), key, device);
  return *forms_.emplace_back(std::move(loaded));
}

std::unique_ptr<LoadedForm> Specialisation::load(const launch::Form& form, const launch::FormKey& key,
                                                 runtime::Device& device) const {
  auto loaded = std::make_unique<LoadedForm>(LoadedForm{.key = key, .device = &device, .mapping = form.mapping});
  for (const emit::KernelParameter& parameter : form.text.parameters) {
    loaded->parameter_slots.push_back(parameter.slot);
    loaded->parameter_sizes.push_back(parameter.size_bytes);
  }
  loaded->syncs_grid = program_->traits().syncs_grid;
  loaded->module = device.build(form.text.cuda, {&form.text.entry, 1}, build_options(form));
  if (program_->traits().recursive) loaded->stack_bytes = reserve_stack(device, *loaded, form.text, options_);
  return loaded;
}

}  // namespace cudapy::bindings
