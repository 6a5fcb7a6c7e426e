#pragma once

#include <string>
#include <vector>

#include "compiler/support/source.h"

namespace cudapy::opt {

/// What the optimiser did and declined, in the user's words.
class Report {
 public:
  /// The first line.
  void set_summary(std::string text) { summary_ = std::move(text); }
  /// About a line, or the whole kernel if `span` has no file. Saying a thing again adds nothing.
  void say(Span span, std::string text);
  std::string text() const;

 private:
  struct Remark {
    int line;
    const SourceFile* file;
    std::string text;
  };

  std::string summary_;
  std::vector<Remark> remarks_;
};

}  // namespace cudapy::opt
