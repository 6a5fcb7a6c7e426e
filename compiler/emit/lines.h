#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "compiler/support/source.h"

namespace cudapy::emit {

/// Lines of C++, indented by their braces once they are all there.
class Lines {
 public:
  /// The user's code that the next lines stand for.
  void set_span(Span span) { span_ = span; }

  void add(std::string text) { lines_.push_back({std::move(text), span_}); }
  /// Adds the user's line at `span` as a comment, unless it is there already.
  void quote(Span span);
  /// Adds `head {`.
  void open(const std::string& head) { lines_.push_back({head.empty() ? "{" : head + " {", span_, false, true}); }
  /// Adds `} else {`.
  void otherwise() { lines_.push_back({"} else {", {}, true, true}); }
  void close() { lines_.push_back({"}", {}, true, false}); }

  size_t size() const { return lines_.size(); }
  /// Undoes the last line.
  void pop() { lines_.pop_back(); }
  /// Turns the `} else {` at `index` into `} else if (...) {` if the next line opens an `if`, and says whether it did.
  /// That `if` must be all that the `else` holds.
  bool chain_else(size_t index);

  /// Drops the braces of the `if` at `index`, which has just been closed, if each arm is one short statement.
  void drop_braces(size_t index);

  /// Breaks the long lines between their terms.
  void wrap() { wraps_ = true; }

  std::string text(bool line_directives) const;

 private:
  struct Line {
    std::string text;
    Span span;
    bool closes = false;
    bool opens = false;
  };

  std::vector<Line> lines_;
  Span span_;
  bool wraps_ = false;
  std::set<std::pair<const SourceFile*, int>> quoted_;
};

}  // namespace cudapy::emit
