#pragma once

#include <string>
#include <string_view>

#include "compiler/support/source.h"

namespace cudapy::command {

/// Reads a file's bytes by its byte-order mark or its coding line, and otherwise as UTF-8, which the lexer validates.
/// Throws CompileError.
SourceFile decode_source(const std::string& name, std::string_view bytes);

}  // namespace cudapy::command
