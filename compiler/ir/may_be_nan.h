#pragma once

#include <string_view>

namespace cudapy::ir {

/// The name of a Let of the compiler's own that is tested before it is used, so that making a NaN there is no mistake.
/// No variable of the user's can have it.
constexpr std::string_view kMayBeNan = "may be nan";

}  // namespace cudapy::ir
