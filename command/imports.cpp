#include "command/imports.h"

#include <filesystem>

#include "command/encoding.h"
#include "command/files.h"

namespace cudapy::command {
namespace {

std::string escaped_for_make(const std::string& path) {
  if (path.find('\n') != std::string::npos)
    throw UsageError("--depfile cannot list a file with a line end in its name");
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '\t' || c == '#' || c == ':') text += '\\';
    text.append(c == '$' ? 2 : 1, c);
  }
  return text;
}

}  // namespace

ImportedFiles::ImportedFiles(const Arguments& arguments) {
  std::vector<std::string>& roots = folders_[""];
  if (arguments.input != kStandardStream) {
    files_read_.push_back(arguments.input);
    roots.push_back(std::filesystem::path(arguments.input).parent_path());
  }
  roots.insert(roots.end(), arguments.import_folders.begin(), arguments.import_folders.end());
}

std::optional<source_host::ModuleText> ImportedFiles::read(const std::string& dotted) {
  const size_t dot = dotted.rfind('.');
  const std::string name = dotted.substr(dot + 1);
  std::error_code error;
  std::vector<std::string> bare_folders;
  for (const std::string& folder : folders_[dot == std::string::npos ? "" : dotted.substr(0, dot)]) {
    const std::filesystem::path inner = std::filesystem::path(folder) / name;
    const bool is_package = is_regular_file(inner / "__init__.py", error);
    const std::string path = is_package ? (inner / "__init__.py").string() : inner.string() + ".py";
    if (is_package) folders_[dotted] = {inner};
    if (std::filesystem::is_regular_file(path, error)) {
      files_read_.push_back(path);
      return source_host::ModuleText{decode_source(path, read_input(path)), is_package};
    }
    if (is_directory(inner, error)) bare_folders.push_back(inner);
  }
  if (bare_folders.empty()) return std::nullopt;
  folders_[dotted] = bare_folders;
  return source_host::ModuleText{SourceFile(bare_folders[0], ""), true};
}

std::string make_rule(const std::string& target, const std::vector<std::string>& files) {
  std::string rule = escaped_for_make(target) + ":";
  for (const std::string& file : files) rule += " " + escaped_for_make(file);
  return rule + "\n";
}

}  // namespace cudapy::command
