#include "bindings/kernel/reports.h"

#include <frameobject.h>

#include <array>
#include <bit>
#include <map>
#include <set>
#include <span>

#include "bindings/device/devices.h"
#include "bindings/support/errors.h"
#include "bindings/support/function.h"
#include "bindings/support/objects.h"
#include "compiler/check/check.h"
#include "compiler/instrument/instrument.h"
#include "compiler/support/limits.h"
#include "runtime/registry.h"

namespace cudapy::bindings {
namespace {

constexpr size_t kMaxOldTags = 512;

struct Sites {
  std::vector<ir::Site> sites;
  std::vector<ir::CallSite> calls;
  std::vector<std::shared_ptr<const void>> sources;
  /// Weak references, since a class leads through its module back to the kernel.
  ExceptionClasses exception_classes;
};

struct Registry {
  uint32_t last_tag = 0;
  std::map<uint32_t, std::shared_ptr<const Sites>> sites;
  std::vector<uint32_t> old_tags;
  std::multiset<const runtime::Status*> reserved;
};

Registry& registry() {
  static auto* const instance = new Registry;  // Never destroyed, since it holds Python's objects.
  return *instance;
}

uint32_t unused_tag() {
  uint32_t& tag = registry().last_tag;
  do {
    tag = (tag % runtime::Status::kMaxKernel) + 1;
  } while (registry().sites.contains(tag));
  return tag;
}

std::shared_ptr<const Sites> find_sites(cpy::Word tag, unsigned site) {
  const auto found = registry().sites.find(runtime::Status::kernel_of(tag));
  return found != registry().sites.end() && site < found->second->sites.size() ? found->second : nullptr;
}

/// Takes the value's words from the front of `words`.
Ref take_value(Scalar scalar, std::span<const cpy::Word>& words) {
  const size_t count = is_complex(scalar) ? 2 : 1;
  if (words.size() < count) return make_text("?");
  const std::span<const cpy::Word> own = words.first(count);
  words = words.subspan(count);
  if (scalar == Scalar::Bool) return to_python(own[0] != 0);
  if (is_signed(scalar)) return to_python(static_cast<int64_t>(own[0]));
  if (is_unsigned(scalar)) return checked(PyLong_FromUnsignedLongLong(own[0]));
  if (is_float(scalar)) return checked(PyFloat_FromDouble(std::bit_cast<double>(own[0])));
  return checked(PyComplex_FromDoubles(std::bit_cast<double>(own[0]), std::bit_cast<double>(own[1])));
}

/// Formats the array that starts at `parts[0]`, and says how many parts it has. The brackets give its shape.
size_t append_array(std::string& message, std::span<const ir::MessagePart> parts, std::span<const cpy::Word>& words) {
  const Ref values = checked(PyList_New(0));
  std::string between;
  size_t count = 0;
  for (; count < parts.size() && (count == 0 || parts[count].conversion == check::kNextElement); ++count) {
    append(values, take_value(*parts[count].value, words));
    between += (count == 0 ? std::string(parts[0].conversion, '[') : parts[count].text) + "0";
  }
  message.resize(message.size() - parts[0].conversion);
  message += text_of(call_back("format_value", values.get(), name_of(*parts[0].value), true, between).get());
  return count;
}

std::string format_message(const ir::Site& site, std::span<const cpy::Word> words) {
  std::string message;
  size_t closed = 0;
  for (size_t i = 0; i < site.message.size(); ++i) {
    const ir::MessagePart& part = site.message[i];
    message += std::string_view(part.text).substr(std::exchange(closed, 0));
    if (!part.value) continue;
    if (part.conversion > 0 && part.conversion <= limits::kRank) {
      closed = static_cast<unsigned char>(part.conversion);
      i += append_array(message, std::span(site.message).subspan(i), words) - 1;
      continue;
    }
    const Ref value = take_value(*part.value, words);
    const Ref text = call_back("format_value", value, name_of(*part.value), part.conversion != 0, part.spec);
    message += text_of(text.get());
  }
  return message;
}

void write_prints(runtime::Status& status) {
  const runtime::Prints prints = status.take_prints();
  if (prints.records.empty() && prints.dropped == 0) return;
  std::string text;
  for (const runtime::PrintRecord& record : prints.records) {
    if (const auto sites = find_sites(record.tag, record.site)) {
      text += format_message(sites->sites[record.site], record.values);
    }
  }
  call_back("write_prints", text, prints.dropped);
}

/// Those of every thread; the caller's are likely to be the latest.
void write_all_prints(const std::vector<runtime::Status*>& statuses, runtime::Status* own) {
  for (runtime::Status* status : statuses) {
    if (status != own && status->has_printed() && !status->inherited()) write_prints(*status);
  }
  if (own != nullptr) write_prints(*own);
}

std::string filename_of(const Span& span) { return span.file != nullptr ? span.file->name() : "<kernel>"; }

/// A frame that only names a place, for a traceback.
Ref make_frame(const Span& span, const std::string& function) {
  const Ref code =
      checked(reinterpret_cast<PyObject*>(PyCode_NewEmpty(filename_of(span).c_str(), function.c_str(), span.line())));
  const Ref globals = checked(PyDict_New());
  return checked(reinterpret_cast<PyObject*>(
      PyFrame_New(PyThreadState_Get(), reinterpret_cast<PyCodeObject*>(code.get()), globals.get(), nullptr)));
}

/// The innermost first.
Ref make_frames(const Sites& sites, const ir::Site& site, cpy::Word calls) {
  Ref frames = checked(PyList_New(0));
  append(frames, make_frame(site.span, site.function));
  for (int shift = 0; shift + ir::kCallSiteBits <= 64; shift += ir::kCallSiteBits) {
    const size_t number = calls >> shift & ((1U << ir::kCallSiteBits) - 1);
    if (number == 0 || number > sites.calls.size()) continue;
    append(frames, make_frame(sites.calls[number - 1].span, sites.calls[number - 1].caller));
  }
  return frames;
}

/// A `cudapy._callbacks.races.Access`, but for its thread.
Ref describe_access(const Sites& sites, cpy::Word number, cpy::Word calls) {
  const ir::Site& site = sites.sites.at(number);
  const std::string_view line = site.span.file != nullptr ? site.span.file->line_at(site.span.begin) : "";
  return python_tuple(site.message.at(0).text, site.message.at(1).text, line, make_frames(sites, site, calls));
}

/// See `instrument::kRaceError`.
Ref make_race(const Sites& sites, const ir::Site& site, const cpy::FaultRecord& fault) {
  const std::vector<int64_t> thread(std::begin(fault.thread), std::end(fault.thread));
  const std::vector<int64_t> values(fault.values + 2, fault.values + site.message.size());
  return call_back("make_race", describe_access(sites, fault.values[0], fault.calls), thread,
                   describe_access(sites, fault.values[1], 0), values, site.function == "shared");
}

Ref make_exception(const cpy::FaultRecord& fault) {
  const std::shared_ptr<const Sites> sites = find_sites(fault.tag, fault.site);
  if (sites == nullptr) throw InternalError("a kernel reported a fault at a place that is not known");
  const ir::Site& site = sites->sites[fault.site];
  if (site.exception == instrument::kRaceError) return make_race(*sites, site, fault);
  const std::string message = format_message(site, fault.values);
  const std::array<int64_t, 3> thread = {fault.thread[0], fault.thread[1], fault.thread[2]};
  const bool is_own = site.host_class && sites->exception_classes.contains(*site.host_class);
  PyObject* own_class = is_own ? sites->exception_classes.at(*site.host_class).get() : Py_None;
  return call_back("make_exception", site.exception, own_class, message, thread,
                   make_frames(*sites, site, fault.calls));
}

/// The first, with the others as notes.
Ref exception_of(const std::vector<runtime::Fault>& faults) {
  const Ref errors = checked(PyList_New(0));
  std::set<cpy::Word> tags;
  for (const runtime::Fault& fault : faults) {
    if (tags.insert(fault.record.tag).second) append(errors, make_exception(fault.record));
  }
  return call_back("join_faults", errors, faults.size() >= runtime::Status::kMaxFaults);
}

void raise_faults(runtime::Status& status) {
  const std::vector<runtime::Fault> faults = status.take_faults();
  if (faults.empty()) return;
  const Ref error = exception_of(faults);
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.get())), error.get());
  throw PythonError();
}

bool is_reserved(const runtime::Status& status) { return registry().reserved.contains(&status); }

Ref unraised_faults(runtime::Device& device) {
  Ref errors = checked(PyList_New(0));
  for (const runtime::Status* status : device.all_statuses()) {
    if (status->inherited() || is_reserved(*status)) continue;
    if (const auto faults = status->peek_faults(); !faults.empty()) append(errors, exception_of(faults));
  }
  return errors;
}

const Exports kReportExports{{"unraised_faults", unraised_faults}, {"write_last_prints", [](runtime::Device& device) {
                                                                      write_all_prints(device.all_statuses(), nullptr);
                                                                    }}};

}  // namespace

Tag::Tag(const ir::Module& module, const ExceptionClasses& exception_classes) : value_(unused_tag()) {
  auto sites = std::make_shared<Sites>(Sites{module.sites, module.call_sites, module.sources});
  for (const auto& [handle, type] : exception_classes) {
    sites->exception_classes[handle] = checked(PyWeakref_NewRef(type.get(), nullptr));
  }
  registry().sites[value_] = std::move(sites);
}

ExceptionClasses Tag::exception_classes() const {
  ExceptionClasses alive;
  for (const auto& [handle, reference] : registry().sites.at(value_)->exception_classes) {
    Ref type = checked(PyObject_CallNoArgs(reference.get()));
    if (type.get() != Py_None) alive[handle] = std::move(type);
  }
  return alive;
}

Tag::~Tag() {
  if (unreported_ != 0) {
    registry().old_tags.push_back(value_);
  } else {
    registry().sites.erase(value_);
  }
}

ReservedFaults reserve_faults(const runtime::Status& status) {
  registry().reserved.insert(&status);
  return {&status, [](const runtime::Status* held) { registry().reserved.erase(registry().reserved.find(held)); }};
}

void report(runtime::Device& device, const runtime::Writers& read) {
  runtime::Status& own = device.status();
  const std::vector<runtime::Status*> statuses = device.all_statuses();
  write_all_prints(statuses, &own);
  raise_faults(own);
  for (runtime::Status* status : statuses) {
    if (status->has_fault_by(read.latest_launch(*status)) && !is_reserved(*status)) raise_faults(*status);
  }
}

void forget_old_tags() {
  if (registry().old_tags.size() < kMaxOldTags) return;
  std::set<uint32_t> tags(registry().old_tags.begin(), registry().old_tags.end());
  for (runtime::Device* device : runtime::started_devices()) {
    if (!device->usable()) continue;
    device->synchronize();
    const std::vector<runtime::Status*> statuses = device->all_statuses();
    write_all_prints(statuses, nullptr);
    for (const runtime::Status* status : statuses) {
      for (const runtime::Fault& fault : status->peek_faults())
        tags.erase(runtime::Status::kernel_of(fault.record.tag));
    }
  }
  for (const uint32_t tag : tags) registry().sites.erase(tag);
  std::erase_if(registry().old_tags, [&](uint32_t tag) { return tags.contains(tag); });
}

}  // namespace cudapy::bindings
