#include "compiler/passes/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace cudapy::opt {

void Report::say(Span span, std::string text) { remarks_.push_back({span.line(), span.file, std::move(text)}); }

std::string Report::text() const {
  std::vector<Remark> remarks = remarks_;
  std::stable_sort(remarks.begin(), remarks.end(), [](const Remark& a, const Remark& b) { return a.line < b.line; });
  std::set<std::string> files;
  for (const Remark& remark : remarks) {
    if (remark.file != nullptr) files.insert(remark.file->name());
  }
  std::string text = summary_ + "\n";
  std::set<std::string> said;
  for (const Remark& remark : remarks) {
    std::string line = remark.text + "\n";
    if (remark.file != nullptr) {
      line = fmt::format("{}line {}: {}", files.size() > 1 ? remark.file->name() + ", " : "", remark.line, line);
    }
    if (said.insert(line).second) text += line;
  }
  return text;
}

}  // namespace cudapy::opt
