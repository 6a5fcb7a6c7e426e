#include "command/arguments.h"

#include <fmt/core.h>
#include <getopt.h>

#include <array>
#include <charconv>

#include "compiler/support/suggest.h"

namespace cudapy::command {
namespace {

enum Option : int {
  kInput = 1,
  kNoValue = ':',
  kHelp = 'h',
  kOutput = 'o',
  kKernel = 256,
  kSig,
  kEmit,
  kArch,
  kVersion
};

constexpr auto kOptions = std::to_array<option>({
    {"output", required_argument, nullptr, kOutput},
    {"kernel", required_argument, nullptr, kKernel},
    {"sig", required_argument, nullptr, kSig},
    {"emit", required_argument, nullptr, kEmit},
    {"arch", required_argument, nullptr, kArch},
    {"help", no_argument, nullptr, kHelp},
    {"version", no_argument, nullptr, kVersion},
    {},
});

Form parse_form(std::string_view text) {
  if (text == "cuda") return Form::Cuda;
  if (text == "ptx") return Form::Ptx;
  if (text == "ir") return Form::Ir;
  throw UsageError(fmt::format("--emit takes cuda, ptx or ir, not `{}`", text));
}

int parse_architecture(std::string_view text) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (!text.starts_with(prefix)) continue;
    int number = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + prefix.size(), end, number).ptr == end && number > 0) return number;
  }
  throw UsageError(fmt::format("--arch takes a name such as sm_90, not `{}`", text));
}

[[noreturn]] void fail_unknown(std::string_view word) {
  std::vector<std::string> names;
  for (const option& each : kOptions) {
    if (each.name != nullptr) names.push_back(fmt::format("--{}", each.name));
  }
  const std::string hint = did_you_mean(word.substr(0, word.find('=')), names);
  throw UsageError(fmt::format("unknown option `{}`{}{}", word, hint.empty() ? "" : "; ", hint));
}

}  // namespace

Arguments parse_arguments(int argc, char** argv) {
  Arguments arguments;
  std::vector<std::string> inputs;
  while (true) {
    const char* word = optind < argc ? argv[optind] : "";
    // The leading "-" keeps files and options in order, and the ":" leaves the messages to us.
    const int code = getopt_long(argc, argv, "-:ho:", kOptions.data(), nullptr);  // NOLINT(concurrency-mt-unsafe)
    if (code == -1) break;
    switch (code) {
      case kInput: inputs.emplace_back(optarg); break;
      case kOutput: arguments.output = optarg; break;
      case kKernel: arguments.kernels.emplace_back(optarg); break;
      case kSig:
        if (arguments.signature) throw UsageError("--sig can be given only once");
        arguments.signature = optarg;
        break;
      case kEmit: arguments.form = parse_form(optarg); break;
      case kArch: arguments.architecture = parse_architecture(optarg); break;
      case kHelp: arguments.help = true; return arguments;
      case kVersion: arguments.version = true; return arguments;
      case kNoValue: throw UsageError(fmt::format("{} needs a value", word));
      default: fail_unknown(word);
    }
  }
  inputs.insert(inputs.end(), argv + optind, argv + argc);
  if (inputs.size() != 1) throw UsageError("give one Python file, or - for standard input");
  arguments.input = inputs.front();
  if (arguments.output.empty()) throw UsageError("-o needs a file name");
  if (arguments.signature && arguments.kernels.size() > 1)
    throw UsageError("--sig is for one kernel, but several are named");
  return arguments;
}

std::string_view usage() {
  return "usage: cudapy-translate FILE.py [-o OUT] [--kernel NAME]... [--sig SIG] [--emit cuda|ptx|ir] [--arch "
         "sm_90]\n";
}

std::string_view help() {
  return R"help(
Translates the kernels of a Python file to CUDA C++, without running the file.

  FILE.py          the source, or - for standard input
  -o OUT           where to write (default: standard output)
  --kernel NAME    translate this function; may be repeated (default: each function that has
                   a signature comment or full annotations, returns nothing and is no helper)
  --sig SIG        the types of one kernel, such as "void (float, float*, float*)"
  --emit FORM      cuda: a .cu file with a launch_<name> function for each kernel (default)
                   ptx:  PTX, compiled by NVRTC
                   ir:   the compiler's typed form
  --arch sm_XX     the architecture for --emit ptx (default: sm_90)
  -h, --help       show this text
  --version        show the version

The exit status is 0 on success, 1 for an error and 2 for wrong usage.
)help";
}

}  // namespace cudapy::command
