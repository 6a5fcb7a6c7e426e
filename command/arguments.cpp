#include "command/arguments.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "compiler/support/suggest.h"

namespace cudapy::command {
namespace {

enum Option : int {
  kInput = 1,
  kNoValue = ':',
  kHelp = 'h',
  kImport = 'I',
  kOutput = 'o',
  kKernel = 256,
  kSig,
  kEmit,
  kArch,
  kLaunch,
  kPlain,
  kHeader,
  kDepfile,
  kVersion
};

constexpr auto kOptions = std::to_array<option>({
    {"output", required_argument, nullptr, kOutput},
    {"kernel", required_argument, nullptr, kKernel},
    {"sig", required_argument, nullptr, kSig},
    {"emit", required_argument, nullptr, kEmit},
    {"arch", required_argument, nullptr, kArch},
    {"launch", required_argument, nullptr, kLaunch},
    {"plain", no_argument, nullptr, kPlain},
    {"header", required_argument, nullptr, kHeader},
    {"depfile", required_argument, nullptr, kDepfile},
    {"help", no_argument, nullptr, kHelp},
    {"version", no_argument, nullptr, kVersion},
    {},
});

Form parse_form(std::string_view text) {
  if (text == "cuda") return Form::Cuda;
  if (text == "ptx") return Form::Ptx;
  if (text == "ir") return Form::Ir;
  if (text == "passes" || text.starts_with("ir:")) return Form::Passes;
  throw UsageError(fmt::format("--emit takes cuda, ptx, ir, ir:PASS or passes, not `{}`", text));
}

void parse_launch(std::string_view text, Arguments& arguments) {
  const size_t equals = std::min(text.find('='), text.size());
  const std::string_view digits = text.substr(std::min(equals + 1, text.size()));
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), arguments.launch[std::string(text.substr(0, equals))]);
  if (error != std::errc() || end != digits.end())
    throw UsageError(fmt::format("--launch takes a name and an integer, such as threads.x=1000, not `{}`", text));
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

std::string file_name(std::string_view option, std::string_view text) {
  if (text.empty()) throw UsageError(fmt::format("{} needs a file name", option));
  return std::string(text);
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
    const int code = getopt_long(argc, argv, "-:ho:I:", kOptions.data(), nullptr);  // NOLINT(concurrency-mt-unsafe)
    if (code == -1) break;
    switch (code) {
      case kInput: inputs.emplace_back(optarg); break;
      case kOutput: arguments.output = file_name("-o", optarg); break;
      case kHeader: arguments.header = file_name("--header", optarg); break;
      case kDepfile: arguments.depfile = file_name("--depfile", optarg); break;
      case kImport: arguments.import_folders.emplace_back(optarg); break;
      case kPlain: arguments.is_plain = true; break;
      case kKernel: arguments.kernels.emplace_back(optarg); break;
      case kSig:
        if (arguments.signature) throw UsageError("--sig can be given only once");
        arguments.signature = optarg;
        break;
      case kEmit:
        arguments.form = parse_form(optarg);
        arguments.pass =
            std::string_view(optarg).starts_with("ir:") ? std::optional<std::string>(optarg + 3) : std::nullopt;
        break;
      case kLaunch: parse_launch(optarg, arguments); break;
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
  const bool tunes = arguments.form == Form::Passes || (arguments.form == Form::Cuda && !arguments.is_plain);
  if (!arguments.launch.empty() && !tunes)
    throw UsageError("--launch goes with tuned forms, --emit ir:PASS or --emit passes");
  if (!arguments.header.empty() && arguments.form != Form::Cuda) throw UsageError("--header goes with --emit cuda");
  if (!arguments.depfile.empty() && arguments.output == kStandardStream)
    throw UsageError("--depfile names the file of -o, so it needs one");
  if (arguments.signature && arguments.kernels.size() > 1)
    throw UsageError("--sig is for one kernel, but several are named");
  return arguments;
}

std::string_view usage() {
  return "usage: cudapy-translate FILE.py [-o OUT] [--header OUT.h] [--depfile OUT.d] [-I FOLDER]... [--plain]\n"
         "                        [--kernel NAME]... [--sig SIG] [--emit cuda|ptx|ir] [--arch sm_90]\n";
}

std::string_view help() {
  return R"help(
Translates the kernels of a Python file to CUDA C++, without running the file.

  FILE.py          the source, or - for standard input
  -o OUT           where to write (default: standard output)
  --header OUT.h   also write a C and C++ header, with the host functions and the structs
  --depfile OUT.d  also write the list of the files that were read, in Make's syntax
  -I FOLDER        look for imported modules here, after the folder of FILE.py; may be repeated
  --plain          leave out the tuned forms
  --kernel NAME    translate this function; may be repeated (default: each function that has
                   a signature comment or full annotations, returns nothing and is no helper)
  --sig SIG        the types of one kernel, such as "void (float, float*, float*)"
  --emit FORM      cuda: a .cu file with launch_, enqueue_ and finish_<name> for each kernel (default)
                   ptx:  PTX, compiled by NVRTC
                   ir:   the compiler's typed form
                   ir:PASS: that form after a pass of the optimiser, in an example launch
                   passes: the passes that run in that launch, and their times
  --launch NAME=N  change the example launch, as in threads.x=1000 or a.shape[0]=3; may be repeated.
                   A .cu file gains a form that is tuned for that launch
  --arch sm_XX     the architecture for --emit ptx and for tuning (default: sm_90)
  -h, --help       show this text
  --version        show the version

The exit status is 0 on success, 1 for an error and 2 for wrong usage.
)help";
}

}  // namespace cudapy::command
