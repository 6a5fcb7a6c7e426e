// cudapy-translate: Python kernels to CUDA C++, without running the Python.

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <new>
#include <string>

#include "command/arguments.h"
#include "command/encoding.h"
#include "command/files.h"
#include "command/imports.h"
#include "command/translate.h"
#include "compiler/support/diagnostic.h"
#include "runtime/error.h"

namespace cudapy::command {
namespace {

enum ExitStatus : int { kSuccess, kFailure, kWrongUsage };

void refuse_overwriting(const Arguments& arguments, std::vector<std::string> others) {
  const size_t inputs = others.size();
  for (const std::string& output : {arguments.output, arguments.header, arguments.depfile}) {
    for (size_t i = 0; i < others.size() && !output.empty(); ++i) {
      if (!is_same_file(output, others[i]) && (i < inputs || output != others[i])) continue;
      throw UsageError(i < inputs ? "the output would overwrite the input" : "two outputs would go to one file");
    }
    others.push_back(output);
  }
}

void run(const Arguments& arguments, std::string& warnings) {
  if (arguments.help) return write_output(std::string(kStandardStream), fmt::format("{}{}", usage(), help()));
  if (arguments.version) return write_output(std::string(kStandardStream), "cudapy-translate " CUDAPY_VERSION "\n");
  ImportedFiles imports(arguments);
  SourceFile source = decode_source(display_name(arguments.input), read_input(arguments.input));
  refuse_overwriting(arguments, imports.files_read());
  const Translation translation = translate(std::move(source), imports, arguments, warnings);
  refuse_overwriting(arguments, imports.files_read());
  // The output comes last, so that a build tool does not take it for done when another file could not be written.
  if (!arguments.header.empty()) write_output(arguments.header, translation.header);
  if (!arguments.depfile.empty()) write_output(arguments.depfile, make_rule(arguments.output, imports.files_read()));
  write_output(arguments.output, translation.text);
}

int run_and_report(int argc, char** argv) {
  std::string input;
  std::string error;
  std::string warnings;
  ExitStatus status = kFailure;
  const auto at_input = [&](std::string_view cause) { return fmt::format("{}:1:1: error: {}\n", input, cause); };
  const auto as_bug = [&](const char* cause) {
    return at_input(fmt::format("a bug in cudapy; please report it: {}", cause));
  };
  try {
    const Arguments arguments = parse_arguments(argc, argv);
    input = display_name(arguments.input);
    run(arguments, warnings);
    status = kSuccess;
  } catch (const UsageError& wrong) {
    error = fmt::format("cudapy-translate: error: {}\n{}", wrong.what(), usage());
    status = kWrongUsage;
  } catch (const CompileError& mistake) {
    error = fmt::format("{}\n", mistake.what());
  } catch (const runtime::Error& failure) {
    error = failure.kind() == runtime::ErrorKind::kRejected ? as_bug(failure.what()) : at_input(failure.what());
  } catch (const std::bad_alloc&) {
    error = at_input("out of memory");
  } catch (const std::exception& bug) {
    error = as_bug(bug.what());
  }
  std::fputs((error + warnings).c_str(), stderr);
  return status;
}

}  // namespace
}  // namespace cudapy::command

int main(int argc, char** argv) {
  // Past a limit on file size, a write should fail, so that the temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  return cudapy::command::run_and_report(argc, argv);
}
