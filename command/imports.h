#pragma once

#include <map>
#include <string>
#include <vector>

#include "command/arguments.h"
#include "compiler/source_host/modules.h"

namespace cudapy::command {

/// Finds modules as Python would: beside the input, and then in the folders of `-I`.
class ImportedFiles final : public source_host::Modules {
 public:
  explicit ImportedFiles(const Arguments& arguments);

  std::optional<source_host::ModuleText> read(const std::string& dotted) override;

  /// The input first, unless it is standard input.
  const std::vector<std::string>& files_read() const { return files_read_; }

 private:
  /// Where to look for the modules of each package that has been found, and under "" for those of none.
  std::map<std::string, std::vector<std::string>> folders_;
  std::vector<std::string> files_read_;
};

/// In Make's syntax: `target` depends on `files`.
std::string make_rule(const std::string& target, const std::vector<std::string>& files);

}  // namespace cudapy::command
