#pragma once

#include <string_view>

namespace cudapy::fuzz {

/// Takes a text through every stage, to the plain, tuned and standalone forms of each kernel. Returns false where the
/// user would see a CompileError; any other exception is a bug.
bool compile_every_form(std::string_view text);

}  // namespace cudapy::fuzz
