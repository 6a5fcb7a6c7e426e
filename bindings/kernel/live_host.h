#pragma once

// Answers the checker from live objects, and leaves a guard for each answer.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bindings/kernel/describe.h"
#include "bindings/kernel/origin.h"

namespace cudapy::bindings {

class LiveHost final : public check::Host {
 public:
  /// Describes the kernel itself. Describe its arguments next, before the checker asks anything.
  LiveHost(const Origin& origin, Describer& describer);

  check::Handle kernel() const { return kernel_; }
  /// Matches `Origin::definition`.
  Pattern take_kernel_pattern() { return std::move(kernel_pattern_); }
  /// In the order in which they must be tested.
  std::vector<Guard> take_guards();
  /// The arrays that the checker has taken as constants, by slot.
  const std::map<uint32_t, std::shared_ptr<Snapshot>>& frozen() const { return frozen_; }
  /// The slots of the lists whose items the kernel replaces.
  const std::set<uint32_t>& replaced() const { return replaced_; }
  /// For `Pattern::extents` of the array in that slot.
  std::vector<std::pair<int, int64_t>> asked_extents(uint32_t slot) const;
  bool has_changed_record() const { return has_changed_record_; }

  const check::FunctionSource& source(check::Handle function) override;
  std::optional<check::HostValue> enclosed(check::Handle function, std::string_view name) override;
  std::optional<check::HostValue> global(check::Handle function, std::string_view name) override;
  std::optional<check::HostValue> attribute(check::Handle object, std::string_view name) override;
  check::MethodKind method_kind(check::Handle host_class, std::string_view name) override;
  std::optional<check::HostValue> default_value(check::Handle function, std::string_view parameter) override;
  std::optional<check::HostValue> annotation(check::Handle function, std::string_view parameter) override;
  std::optional<check::host::ConstantArray> freeze(const ir::Input& captured) override;
  std::vector<std::string> names(check::Handle function_or_object) override;
  std::optional<int64_t> extent(const ir::Input& array, int axis) override;
  std::vector<check::host::Input> lists() override { return describer_.lists(); }
  void note_replaced_items(const ir::Input& list) override { replaced_.insert(list.slot); }
  void note_changed_record() override { has_changed_record_ = true; }

 private:
  std::optional<check::HostValue> look_up(Guard guard, const Route& route);
  std::optional<check::HostValue> look_inside(check::Handle owner, Guard::Where where, std::string_view name,
                                              Py_ssize_t index = 0);
  check::Handle live_handle(check::Handle handle);

  const Origin& origin_;
  Describer& describer_;
  check::Handle kernel_ = 0;
  Pattern kernel_pattern_;
  std::vector<Guard> guards_;
  std::map<std::string, std::optional<check::HostValue>> answers_;
  std::map<check::Handle, check::FunctionSource> sources_;
  std::map<uint32_t, std::shared_ptr<Snapshot>> frozen_;
  std::set<uint32_t> replaced_;
  std::map<uint32_t, std::map<int, int64_t>> asked_extents_;
  bool has_changed_record_ = false;
};

}  // namespace cudapy::bindings
