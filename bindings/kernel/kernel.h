#pragma once

// A kernel and its specialisations. Everything needs the GIL, and may let other threads run.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bindings/kernel/describe.h"
#include "bindings/kernel/origin.h"
#include "bindings/kernel/parameters.h"
#include "bindings/kernel/specialisation.h"

namespace cudapy::bindings {

class Kernel {
 public:
  Kernel(Origin origin, const KernelOptions& options);

  const Origin& origin() const { return origin_; }
  /// Declares the kernel, the first time.
  const std::shared_ptr<const Parameters>& parameters();

  /// Binds the arguments, and finds or makes the specialisation that serves them, which has then matched the frame.
  std::shared_ptr<Specialisation> resolve(const CallArguments& call, Frame& frame);
  /// The specialisation for the declared types. If a parameter has none, it is null or, if `required`, an error.
  std::shared_ptr<Specialisation> specialise_declared(bool required);

  int traverse(visitproc visit, void* arg) const;

 private:
  std::shared_ptr<Specialisation> find(Frame& frame);
  std::shared_ptr<Specialisation> specialise(const Parameters& parameters, Frame& frame);
  void announce(const Specialisation& specialisation, const std::string& name);

  Origin origin_;
  KernelOptions options_;
  std::shared_ptr<const Parameters> parameters_;
  /// The latest used comes first.
  std::vector<std::shared_ptr<Specialisation>> specialisations_;
  History history_;
  std::set<std::string> warnings_given_;
};

}  // namespace cudapy::bindings
