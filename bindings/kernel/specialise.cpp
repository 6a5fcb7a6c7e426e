#include "bindings/kernel/specialise.h"

#include <fmt/core.h>

#include <algorithm>

#include "bindings/kernel/live_host.h"
#include "bindings/kernel/values.h"
#include "bindings/support/errors.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

using Policy = Describer::Policy;

/// How far an argument is from a declared type: 0 if it has that type; nothing if it cannot serve.
std::optional<int> distance(PyObject* value, const check::Parameter& parameter, Frame& frame) {
  if (value == nullptr || !parameter.type) return 0;
  const DataType& declared = *parameter.type;
  if (declared.kind == DataType::Kind::Value) {
    std::optional<DataType> own = type_of_value(value);
    std::vector<uint64_t> slots(ir::slot_count(declared) + 1);
    if (const std::optional<Element> element = scalar_array_element(value, parameter.name, frame)) {
      if (declared.element.record != nullptr) return std::nullopt;
      own = {DataType::Kind::Value, *element};
    } else if (!own || write_value(value, declared, true, slots.data()) != Stored::Ok) {
      return std::nullopt;
    }
    const int kinds_up =
        static_cast<int>(kind_of(declared.element.scalar)) - static_cast<int>(kind_of(own->element.scalar));
    return own->element == declared.element ? 0 : kinds_up < 0 ? 100 : 1 + (4 * kinds_up);
  }
  const ArrayView* view = frame.device_view(value, parameter.name);
  if (view == nullptr && !is_host_array(value) && !PyTuple_Check(value)) return std::nullopt;
  const DataType& type =
      view != nullptr ? view->type : frame.stage(value, std::nullopt, parameter.name, Builtins::C).type;
  return serves(type, declared) ? std::optional(0) : std::nullopt;
}

std::optional<int> distance(const check::Declaration& declaration, Frame& frame) {
  int total = 0;
  for (size_t i = 0; i < declaration.parameters.size(); ++i) {
    const std::optional<int> step = distance(frame.arguments[i].get(), declaration.parameters[i], frame);
    if (!step) return std::nullopt;
    total += *step;
  }
  return total;
}

std::string listing(const std::vector<check::Declaration>& overloads) {
  std::string text;
  for (const check::Declaration& overload : overloads) {
    std::string types;
    for (const check::Parameter& parameter : overload.parameters) {
      types += fmt::format("{}{} {}", types.empty() ? "" : ", ", name_of(parameter.type.value_or(DataType{})),
                           parameter.name);
    }
    text += fmt::format("\n  ({})", types);
  }
  return text;
}

size_t choose_overload(const Parameters& parameters, Frame& frame) {
  const std::vector<check::Declaration>& overloads = parameters.overloads();
  if (overloads.size() == 1) return 0;
  std::optional<std::pair<int, size_t>> best;
  for (size_t i = 0; i < overloads.size(); ++i) {
    const std::optional<int> total = distance(overloads[i], frame);
    if (total && (!best || *total < best->first)) best = {*total, i};
  }
  if (best) return best->second;
  raise_error(PyExc_TypeError,
              fmt::format("No matching definition: the arguments fit none of the signatures of {}():{}",
                          parameters.kernel_name(), listing(overloads)));
}

/// Tells the patterns what the checker and the analysis made of their arrays.
void settle(Pattern& pattern, const opt::Traits& traits, const LiveHost& host) {
  for (Pattern& item : pattern.items) settle(item, traits, host);
  if (pattern.kind == Pattern::Kind::Frozen && pattern.snapshot != nullptr)
    pattern.written = traits.writes(pattern.slot);
  if (pattern.kind != Pattern::Kind::Array) return;
  pattern.written = traits.writes(pattern.slot);
  pattern.replaced = host.replaced().contains(pattern.slot);
  pattern.extents = host.asked_extents(pattern.slot);
  const auto frozen = host.frozen().find(pattern.slot);
  if (frozen == host.frozen().end()) return;
  Pattern contents{
      .kind = Pattern::Kind::Contents, .slot = pattern.slot, .type = pattern.type, .snapshot = frozen->second};
  if (traits.accesses(pattern.slot)) contents.items.push_back(std::move(pattern));
  pattern = std::move(contents);
}

/// Has its records added to that list of the frame, but for those that the kernel writes. Returns whether it has such.
bool note_records(Pattern& pattern, std::vector<Ref> Frame::*list, bool& has_any) {
  if (pattern.kind == Pattern::Kind::Record && pattern.items[0].written) return true;
  if (pattern.kind == Pattern::Kind::Record ||
      (pattern.kind == Pattern::Kind::Value && pattern.type.element.record != nullptr)) {
    pattern.noted_in = list;
    has_any = true;
  }
  bool written = false;
  for (Pattern& item : pattern.items) written = note_records(item, list, has_any) || written;
  return written;
}

/// One run of the checker, under one policy.
class Attempt {
 public:
  Attempt(const Origin& origin, History& history, Frame& frame, Policy policy)
      : frame_(frame), policy_(policy), describer_(history, frame, std::move(policy)), host_(origin, describer_) {}

  void run(const Parameters& parameters, size_t overload, const check::Options& options) {
    std::vector<check::HostValue> values;
    const std::vector<check::Parameter>& list = parameters.overloads()[overload].parameters;
    for (size_t i = 0; i < list.size(); ++i) {
      Described argument = describe(list[i], frame_.arguments[i].get(), parameters.overloads().size() > 1);
      values.push_back(std::move(argument.value));
      arguments_.push_back(std::move(argument.pattern));
    }
    try {
      module_ = check::check_kernel(host_, host_.kernel(), values, options, overload);
    } catch (const CompileError&) {
      error_ = std::current_exception();
    }
  }

  bool accepted() const { return error_ == nullptr; }
  const Describer& describer() const { return describer_; }
  bool changes_records() const { return host_.has_changed_record(); }
  [[noreturn]] void rethrow() const { std::rethrow_exception(error_); }

  /// Unless it is `needed`, passing records by reference is only for launches that write to them, by whatever name.
  std::unique_ptr<Specialisation> finish(const KernelOptions& options, bool needed = false) {
    std::unique_ptr<launch::Program> program;
    {
      const ReleaseGil released;
      program = std::make_unique<launch::Program>(std::move(*module_));
    }
    Assumptions assumptions{host_.take_kernel_pattern(), std::move(arguments_), host_.take_guards(),
                            describer_.slot_count(), describer_.held().size()};
    bool has_records = false;
    for (Pattern& argument : assumptions.arguments) {
      settle(argument, program->traits(), host_);
      needed = note_records(argument, &Frame::records, has_records) || needed;
    }
    if (has_records && !needed) assumptions.records_by_reference = policy_.records_by_reference;
    bool has_captured = false;
    const auto settle_captured = [&](Pattern& pattern) {
      settle(pattern, program->traits(), host_);
      if (!policy_.numba) note_records(pattern, &Frame::captured_records, has_captured);  // Numba's are constants.
    };
    settle_captured(assumptions.kernel);
    for (Guard& guard : assumptions.guards) settle_captured(guard.pattern);
    if (has_captured) assumptions.captured_by_reference = policy_.captured_by_reference;
    return std::make_unique<Specialisation>(std::move(program), std::move(assumptions), describer_.exception_classes(),
                                            options);
  }

 private:
  Described describe(const check::Parameter& parameter, PyObject* value, bool exact) {
    const Route route{
        .path = "argument " + parameter.name, .name = parameter.name, .is_argument = true, .from_argument = true};
    if (parameter.kind == check::Parameter::Kind::VarPositional) return describer_.describe_items(value, route);
    if (parameter.type) return describer_.describe_declared(value, *parameter.type, route, exact && value != nullptr);
    return describer_.describe(value, route);
  }

  Frame& frame_;
  Policy policy_;
  Describer describer_;
  LiveHost host_;
  std::vector<Pattern> arguments_;
  std::optional<ir::Module> module_;
  std::exception_ptr error_;
};

struct Search {
  const Origin& origin;
  const KernelOptions& options;
  const Parameters& parameters;
  History& history;
  Frame& frame;
  size_t overload = choose_overload(parameters, frame);

  /// An attempt that succeeded, if need be with tuples as arrays; else the failure without that.
  std::unique_ptr<Attempt> best(Policy policy) {
    auto first = with_fewest_constants(policy);
    if (first->accepted() || !first->describer().saw_tuple_of_numbers()) return first;
    policy.tuples_as_arrays = true;
    auto second = with_fewest_constants(std::move(policy));
    return second->accepted() ? std::move(second) : std::move(first);
  }

 private:
  static constexpr size_t kMaxSuspects = 64;

  /// An attempt that succeeded under this policy or with more constants; else the failure with the most constants.
  std::unique_ptr<Attempt> with_fewest_constants(Policy policy) {
    auto result = attempt(policy);
    while (!result->accepted() && !result->describer().variables().empty()) {
      const std::set<std::string>& variables = result->describer().variables();
      policy.constants.insert(variables.begin(), variables.end());
      result = attempt(policy);
    }
    if (!result->accepted()) return result;
    // Frees those that were not the cause.
    const std::set<std::string> suspects = policy.constants;
    for (const std::string& path : suspects) {
      policy.constants.erase(path);
      auto freer = suspects.size() > 1 && suspects.size() <= kMaxSuspects ? attempt(policy) : nullptr;
      if (freer != nullptr && freer->accepted()) {
        result = std::move(freer);
      } else {
        policy.constants.insert(path);
      }
    }
    history.pinned.insert(policy.constants.begin(), policy.constants.end());
    return result;
  }

  std::unique_ptr<Attempt> attempt(const Policy& policy) {
    auto made = std::make_unique<Attempt>(origin, history, frame, policy);
    made->run(parameters, overload, options.check);
    return made;
  }
};

/// True if the frame is no launch's, and has only declared types.
bool serves_launch(const Specialisation& specialisation, Frame& frame) {
  const auto is_given = [](const Ref& argument) { return bool(argument); };
  return !std::all_of(frame.arguments.begin(), frame.arguments.end(), is_given) ||
         specialisation.assumptions().match(frame);
}

/// A record argument is passed by value, which needs no copy and no wait, unless the kernel can change it.
std::unique_ptr<Specialisation> pass_records(Search& search, Policy policy) {
  const auto by_value = search.best(policy);
  if (!by_value->describer().saw_record_argument()) {
    if (!by_value->accepted()) by_value->rethrow();
    return by_value->finish(search.options);
  }
  std::unique_ptr<Specialisation> copying = by_value->accepted() ? by_value->finish(search.options) : nullptr;
  const bool copies_serve = copying != nullptr && serves_launch(*copying, search.frame);
  if (copies_serve && !by_value->changes_records()) return copying;
  policy.records_by_reference = true;
  const auto by_reference = search.best(policy);
  if (!by_reference->accepted()) by_reference->rethrow();
  std::unique_ptr<Specialisation> referring = by_reference->finish(search.options, copying == nullptr);
  return copies_serve && referring->assumptions().records_by_reference ? std::move(copying) : std::move(referring);
}

}  // namespace

std::unique_ptr<Specialisation> specialise(const Origin& origin, const KernelOptions& options,
                                           const Parameters& parameters, History& history, Frame& frame) {
  Search search{origin, options, parameters, history, frame};
  std::unique_ptr<Specialisation> made = pass_records(search, {.numba = origin.numba()});
  if (!made->assumptions().captured_by_reference || serves_launch(*made, frame)) return made;
  return pass_records(search, {.captured_by_reference = true});
}

}  // namespace cudapy::bindings
