#include "runtime/cpu/temporary_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "runtime/error.h"
#include "runtime/system.h"

namespace cudapy::runtime {

TemporaryFolder::TemporaryFolder() {
  for (const std::string& base : {environment("TMPDIR"), std::string("/tmp"), std::string("/var/tmp")}) {
    path_ = real_path(base) + "/cudapy-XXXXXX";
    if (!base.empty() && access(base.c_str(), W_OK) == 0 && mkdtemp(path_.data())) return;
  }
  throw Error(
      ErrorKind::kEnvironment,
      fmt::format("no temporary folder can be made ({}); set TMPDIR to a folder that you can write", describe_errno()));
}

TemporaryFolder::~TemporaryFolder() {
  for (const std::string& file : matching_paths(path_, "*")) unlink(file.c_str());
  rmdir(path_.c_str());
}

std::string TemporaryFolder::path(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  const File file(open(path(name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
  if (file && file.write(bytes)) return path(name);
  throw Error(ErrorKind::kEnvironment,
              fmt::format("'{}' cannot be written ({}); make room there, or set TMPDIR", path(name), describe_errno()));
}

}  // namespace cudapy::runtime
