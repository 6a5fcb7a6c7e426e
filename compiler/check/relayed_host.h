#pragma once

#include "common/stack.h"
#include "compiler/check/host.h"

namespace cudapy::check {

/// Asks a host on the thread that called the checker, whichever thread the checker runs on.
class RelayedHost final : public Host {
 public:
  RelayedHost(Host& host, Caller& caller) : host_(host), caller_(caller) {}

  const FunctionSource& source(Handle function) override {
    return *caller_.result_of([&] { return &host_.source(function); });
  }
  std::optional<HostValue> enclosed(Handle function, std::string_view name) override {
    return caller_.result_of([&] { return host_.enclosed(function, name); });
  }
  std::optional<HostValue> global(Handle function, std::string_view name) override {
    return caller_.result_of([&] { return host_.global(function, name); });
  }
  std::optional<HostValue> attribute(Handle object, std::string_view name) override {
    return caller_.result_of([&] { return host_.attribute(object, name); });
  }
  MethodKind method_kind(Handle host_class, std::string_view name) override {
    return caller_.result_of([&] { return host_.method_kind(host_class, name); });
  }
  std::optional<HostValue> default_value(Handle function, std::string_view parameter) override {
    return caller_.result_of([&] { return host_.default_value(function, parameter); });
  }
  std::optional<HostValue> annotation(Handle function, std::string_view parameter) override {
    return caller_.result_of([&] { return host_.annotation(function, parameter); });
  }
  std::optional<host::ConstantArray> freeze(const ir::Input& captured) override {
    return caller_.result_of([&] { return host_.freeze(captured); });
  }
  std::vector<std::string> names(Handle function_or_object) override {
    return caller_.result_of([&] { return host_.names(function_or_object); });
  }
  std::optional<int64_t> extent(const ir::Input& array, int axis) override {
    return caller_.result_of([&] { return host_.extent(array, axis); });
  }
  std::vector<host::Input> lists() override {
    return caller_.result_of([&] { return host_.lists(); });
  }
  void note_replaced_items(const ir::Input& list) override {
    caller_.result_of([&] { return host_.note_replaced_items(list), true; });
  }
  void note_changed_record() override {
    caller_.result_of([&] { return host_.note_changed_record(), true; });
  }

 private:
  Host& host_;
  Caller& caller_;
};

}  // namespace cudapy::check
