#include "command/translate.h"

#include <deque>
#include <set>
#include <utility>
#include <vector>

#include "compiler/ir/print.h"
#include "compiler/launch/program.h"
#include "compiler/source_host/kernels.h"
#include "compiler/standalone/standalone.h"
#include "runtime/cuda/nvrtc.h"

namespace cudapy::command {
namespace {

/// Kernels that share a helper would repeat its warnings.
void render_once(const std::vector<Diagnostic>& warnings, std::string& text) {
  std::set<std::string> seen;
  for (const Diagnostic& warning : warnings) {
    if (const auto [line, added] = seen.insert(render(warning, "warning")); added) text += *line + "\n";
  }
}

std::vector<ir::Module> check_file(source_host::SourceHost& host, const Arguments& arguments, std::string& rendered) {
  source_host::KernelChoice choice{arguments.kernels};
  if (arguments.signature) choice.signature = syntax::parse_signature(*arguments.signature);
  std::vector<Diagnostic> warnings;
  std::vector<ir::Module> modules;
  try {
    modules = source_host::check_kernels(host, choice, warnings);
  } catch (const CompileError&) {
    render_once(warnings, rendered);
    throw;
  }
  for (const ir::Module& module : modules)
    warnings.insert(warnings.end(), module.warnings.begin(), module.warnings.end());
  render_once(warnings, rendered);
  return modules;
}

}  // namespace

Translation translate(SourceFile file, source_host::Modules& imports, const Arguments& arguments,
                      std::string& warnings) {
  source_host::SourceHost host(std::move(file), &imports);
  std::vector<ir::Module> modules = check_file(host, arguments, warnings);
  if (arguments.form == Form::Ir || arguments.form == Form::Passes) {
    std::string text;
    for (ir::Module& module : modules)
      text += arguments.form == Form::Ir ? ir::print(module) : show_passes(std::move(module), arguments);
    return {text};
  }
  std::deque<launch::Program> programs;
  std::vector<standalone::Kernel> kernels;
  for (ir::Module& module : modules) {
    const launch::Program& program = programs.emplace_back(std::move(module));
    kernels.push_back({&program, program.module().inputs});
    if (!arguments.launch.empty()) kernels.back().example = example_launch(program.module(), arguments.launch);
  }
  if (arguments.form == Form::Cuda) {
    return {standalone::write_source(kernels, {.is_plain = arguments.is_plain, .architecture = arguments.architecture}),
            arguments.header.empty() ? "" : standalone::write_header(kernels)};
  }
  runtime::add_nvrtc_folders_near_executable();
  return {runtime::compile_for_gpu(standalone::write_device_source(kernels), arguments.architecture, {}).ptx};
}

}  // namespace cudapy::command
