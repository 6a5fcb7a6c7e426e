#pragma once

// A kernel and its specialisations. Everything needs the GIL, and may let other threads run.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bindings/kernel/derivative.h"
#include "bindings/kernel/describe.h"
#include "bindings/kernel/origin.h"
#include "bindings/kernel/parameters.h"
#include "bindings/kernel/specialisation.h"

namespace cudapy::bindings {

class Kernel {
 public:
  Kernel(Origin origin, const KernelOptions& options);

  const Origin& origin() const { return origin_; }
  const KernelOptions& options() const { return options_; }
  const std::vector<std::unique_ptr<Specialisation>>& specialisations() const { return specialisations_; }
  /// Declares the kernel, the first time.
  const std::shared_ptr<const Parameters>& parameters();

  /// Binds the arguments, and finds or makes the specialisation that serves them, which has then matched the frame.
  Specialisation& resolve(const CallArguments& call, Frame& frame);
  /// Checks the kernel now if all its parameters have types. Gives its name.
  std::string check_if_typed();
  /// The CUDA text for the declared types. It is an error if a parameter has none.
  std::string translate(bool is_standalone);

  Derivatives& derivatives() { return derivatives_; }

  int traverse(visitproc visit, void* arg) const;

 private:
  Specialisation* find(Frame& frame);
  std::unique_ptr<Specialisation> specialise(const Parameters& parameters, Frame& frame);
  std::unique_ptr<Specialisation> specialise_declared(const Parameters& parameters);
  void announce(const Specialisation& specialisation, const std::string& name);

  Origin origin_;
  KernelOptions options_;
  std::shared_ptr<const Parameters> parameters_;
  /// The latest used comes first. None is dropped before the kernel is.
  std::vector<std::unique_ptr<Specialisation>> specialisations_;
  Derivatives derivatives_{options_};
  History history_;
  std::set<std::string> warnings_given_;
};

}  // namespace cudapy::bindings
