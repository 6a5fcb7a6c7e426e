#include "bindings/kernel/kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "bindings/kernel/live_host.h"
#include "bindings/kernel/source.h"
#include "bindings/kernel/specialise.h"
#include "bindings/support/errors.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"
#include "compiler/ir/rewrite.h"
#include "compiler/standalone/standalone.h"

namespace cudapy::bindings {
namespace {

constexpr size_t kMaxSpecialisations = 1024;

[[noreturn]] void refuse(Problem kind, const Origin& origin, std::string message, std::string fix) {
  const check::FunctionSource source = origin.kernel_source();
  throw CompileError({kind, header_of(source), std::move(message), std::move(fix)});
}

/// The inputs that are the declared parameters. A file has no way to be given any other.
std::vector<ir::Input> standalone_parameters(const Origin& origin, const ir::Module& module,
                                             const std::vector<check::Parameter>& declared) {
  std::vector<ir::Input> parameters;
  for (const ir::Input& input : module.inputs) {
    const size_t number = parameters.size();
    if (number < declared.size()) {
      if (declared[number].type && declared[number].type->kind == input.type.kind) {
        parameters.push_back(input);
        continue;
      }
      refuse(Problem::NeedsRunning, origin,
             fmt::format("a standalone kernel cannot take `{}` as it is declared, or change it", declared[number].name),
             "declare it as an array, or as a number or a struct that is only read");
    }
    const auto is_its = [&](ir::Expr e) {
      return e->op == ir::Op::Slot && e->payload - input.slot < ir::slot_count(input.type);
    };
    if (std::ranges::any_of(module.functions, [&](const auto& function) { return uses_node(function.body, is_its); })) {
      refuse(Problem::NeedsRunning, origin, fmt::format("a standalone kernel cannot capture `{}`", input.name),
             "pass it as an argument, or make an array a constant with `cuda.const.array_like`");
    }
  }
  return parameters;
}

/// Replaces `cuda.In(a)` and its kin, which no specialisation matches. Says whether there were any.
bool remove_hints(std::vector<Ref>& arguments) {
  bool found = false;
  for (Ref& argument : arguments) {
    Ref plain = call_back("without_hints", argument);
    found = found || plain.get() != argument.get();
    argument = std::move(plain);
  }
  return found;
}

}  // namespace

Kernel::Kernel(Origin origin, const KernelOptions& options) : origin_(std::move(origin)), options_(options) {
  if (origin_.text == nullptr) return;
  const check::Options of_decorator = origin_.text->options(origin_.text_kernel);
  options_.check.checked = options.check.checked && of_decorator.checked;
  options_.check.fastmath = options.check.fastmath || of_decorator.fastmath;
  options_.check.reorder = options.check.reorder || of_decorator.reorder;
}

const std::shared_ptr<const Parameters>& Kernel::parameters() {
  if (parameters_ != nullptr && parameters_->is_current()) return parameters_;
  History history;
  const BorrowedFrame frame = borrow_frame();
  Describer describer(history, *frame, {});
  LiveHost host(origin_, describer);
  const check::FunctionSource& source = host.source(host.kernel());
  std::vector<check::Declaration> overloads;
  for (size_t i = 0; i < std::max<size_t>(source.signatures.size(), 1); ++i) {
    overloads.push_back(check::declare(host, host.kernel(), i));
  }
  PyObject* function = origin_.definition ? Definition(origin_.definition.get()).function() : nullptr;
  return parameters_ = std::make_shared<Parameters>(std::move(overloads), source, function);
}

Specialisation& Kernel::resolve(const CallArguments& call, Frame& frame) {
  parameters()->bind(call, frame.arguments);
  if (Specialisation* known = find(frame)) return *known;
  // Another try is for what another thread, or a handler of warnings, changed meanwhile.
  for (int attempt = 0; attempt < 8; ++attempt) {
    const std::shared_ptr<const Parameters> held = parameters();
    frame.arguments.clear();
    held->bind(call, frame.arguments);
    if (Specialisation* known = remove_hints(frame.arguments) ? find(frame) : nullptr) return *known;
    std::unique_ptr<Specialisation> made = specialise(*held, frame);
    if (Specialisation* other = find(frame)) return *other;
    if (!made->assumptions().match(frame)) continue;
    return **specialisations_.insert(specialisations_.begin(), std::move(made));
  }
  refuse(
      Problem::UnstableCapture, origin_,
      fmt::format("a value that `{}` captures is another object each time that it is read", parameters_->kernel_name()),
      "read it once, into a variable, and use that in the kernel");
}

std::string Kernel::check_if_typed() {
  const std::shared_ptr<const Parameters> held = parameters();
  if (held->first_untyped() != nullptr) return held->kernel_name();
  std::unique_ptr<Specialisation> made;
  try {
    made = specialise_declared(*held);
  } catch (const CompileError& error) {
    // Only a launch has the extents that its small arrays need.
    if (error.diagnostic().kind != Problem::ExtentsNotKnown) throw;
    return held->kernel_name();
  }
  // Among several signatures, it would match arguments that should choose another.
  if (held->overloads().size() == 1) specialisations_.push_back(std::move(made));
  return held->kernel_name();
}

std::string Kernel::translate(bool is_standalone) {
  const std::shared_ptr<const Parameters> held = parameters();
  if (const check::Parameter* untyped = held->first_untyped()) {
    refuse(Problem::UndeclaredType, origin_,
           fmt::format("the type of `{}` is not known without a launch", untyped->name),
           "give the kernel a signature or annotations, or call `inspect(*arguments)` on the compiled kernel");
  }
  if (!is_standalone) return specialise_declared(*held)->program().general();
  if (held->overloads().size() > 1) {
    refuse(Problem::SeveralSignatures, origin_, fmt::format("`{}` has several signatures", held->kernel_name()),
           "pass the function to `cp.translate` with one of them");
  }
  // With no history, every captured number is a constant.
  History history;
  const BorrowedFrame frame = borrow_frame();
  const std::vector<check::Parameter>& declared = held->overloads().front().parameters;
  frame->arguments.resize(declared.size());
  const std::unique_ptr<Specialisation> made = bindings::specialise(origin_, options_, *held, history, *frame);
  announce(*made, held->kernel_name());
  if (made->program().traits().syncs_grid) {
    refuse(Problem::NeedsRunning, origin_, "a standalone kernel cannot wait for its whole grid",
           "end the kernel there, and launch another");
  }
  const standalone::Kernel kernel{&made->program(), standalone_parameters(origin_, made->program().module(), declared)};
  const ReleaseGil released;
  return standalone::write_source({&kernel, 1});
}

int Kernel::traverse(visitproc visit, void* arg) const {
  Py_VISIT(origin_.definition.get());
  Py_VISIT(origin_.listed.get());
  for (const auto& frozen : history_.arrays) Py_VISIT(frozen.second.owner.get());
  for (const std::unique_ptr<Specialisation>& specialisation : specialisations_) {
    if (const int result = specialisation->assumptions().traverse(visit, arg)) return result;
  }
  return 0;
}

Specialisation* Kernel::find(Frame& frame) {
  // By index, since matching can run Python code, which can launch this kernel.
  for (size_t i = 0; i < specialisations_.size(); ++i) {
    Specialisation* candidate = specialisations_[i].get();
    if (!candidate->assumptions().match(frame)) continue;
    const auto place = specialisations_.begin() + static_cast<ptrdiff_t>(i);
    if (i != 0) std::rotate(specialisations_.begin(), place, place + 1);
    return candidate;
  }
  return nullptr;
}

std::unique_ptr<Specialisation> Kernel::specialise(const Parameters& parameters, Frame& frame) {
  if (specialisations_.size() >= kMaxSpecialisations) {
    refuse(
        Problem::TooManySpecialisations, origin_,
        fmt::format("`{}` has reached the limit of {} specialisations", parameters.kernel_name(), kMaxSpecialisations),
        "each new set of types, functions, strings and array sizes fixed by captured numbers makes one; pass what "
        "varies as a number or an array");
  }
  forget_old_tags();
  std::unique_ptr<Specialisation> made = bindings::specialise(origin_, options_, parameters, history_, frame);
  announce(*made, parameters.kernel_name());
  return made;
}

std::unique_ptr<Specialisation> Kernel::specialise_declared(const Parameters& parameters) {
  const BorrowedFrame frame = borrow_frame();
  frame->arguments.resize(parameters.overloads().front().parameters.size());
  return specialise(parameters, *frame);
}

void Kernel::announce(const Specialisation& specialisation, const std::string& name) {
  for (const Diagnostic& warning : specialisation.program().module().warnings) {
    std::string rendered = render(warning, "warning");
    if (warnings_given_.contains(rendered)) continue;
    const std::string message = warning.fix.empty() ? warning.message : warning.message + "; " + warning.fix;
    const std::string filename = warning.span.file != nullptr ? warning.span.file->name() : name;
    checked(PyErr_WarnExplicitObject(callback("CompileWarning").get(), make_text(message).get(),
                                     make_text(filename).get(), warning.span.line(), nullptr, nullptr));
    warnings_given_.insert(std::move(rendered));
  }
  if (options_.debug) {
    call_back("write_cuda_file", name, specialisation.program().general());
  }
}

}  // namespace cudapy::bindings
