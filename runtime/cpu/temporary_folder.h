#pragma once

#include <string>
#include <string_view>

namespace cudapy::runtime {

// A private folder, which goes with all that is in it. A failure is a kEnvironment error.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(std::string_view name) const;
  // Makes a file, and gives its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace cudapy::runtime
