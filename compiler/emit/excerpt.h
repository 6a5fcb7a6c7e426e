#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cudapy::emit {

struct Excerpt {
  /// The system headers of the files that gave something, sorted.
  std::string includes;
  std::string declarations;
};

/// The declarations of `files` that `code` needs, directly or not, as a GPU's compiler sees them and without comments.
///
/// It goes by names, not by meaning, and relies on this project's formatting: a declaration starts a line, a block
/// ends at a `}` in the first column, and a namespace closes with a comment that says so. What is in a namespace counts
/// as used only where `code` qualifies it, so that a user's variable brings nothing.
Excerpt excerpt(std::span<const std::string_view> files, std::string_view code);

}  // namespace cudapy::emit
