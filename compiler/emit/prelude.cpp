#include "compiler/emit/prelude.h"

#include <array>
#include <mutex>

#include "compiler/emit/excerpt.h"

namespace cudapy::emit {
namespace {

constexpr size_t kParts = static_cast<size_t>(Part::Launch) + 1;

// Both are in the order of `Part`.
constexpr auto kFileNames = std::to_array<std::string_view>(
    {"base.h", "common/records.h", "integers.h", "floats.h", "division.h", "half.h", "memory.h", "thread.h", "fault.h",
     "recursion.h", "waiting.h", "poll.h", "print.h", "atomics.h", "cooperation.h", "matrix.h", "launch.h"});
constexpr auto kTexts = std::to_array<std::string_view>({
#include "embedded/compiler/emit/prelude/base.h.inc"
    ,
#include "embedded/common/records.h.inc"
    ,
#include "embedded/compiler/emit/prelude/integers.h.inc"
    ,
#include "embedded/compiler/emit/prelude/floats.h.inc"
    ,
#include "embedded/compiler/emit/prelude/division.h.inc"
    ,
#include "embedded/compiler/emit/prelude/half.h.inc"
    ,
#include "embedded/compiler/emit/prelude/memory.h.inc"
    ,
#include "embedded/compiler/emit/prelude/thread.h.inc"
    ,
#include "embedded/compiler/emit/prelude/fault.h.inc"
    ,
#include "embedded/compiler/emit/prelude/recursion.h.inc"
    ,
#include "embedded/compiler/emit/prelude/waiting.h.inc"
    ,
#include "embedded/compiler/emit/prelude/poll.h.inc"
    ,
#include "embedded/compiler/emit/prelude/print.h.inc"
    ,
#include "embedded/compiler/emit/prelude/atomics.h.inc"
    ,
#include "embedded/compiler/emit/prelude/cooperation.h.inc"
    ,
#include "embedded/compiler/emit/prelude/matrix.h.inc"
    ,
#include "embedded/compiler/emit/prelude/launch.h.inc"
});
static_assert(kFileNames.size() == kParts && kTexts.size() == kParts);

struct Header {
  /// Without its `#pragma once` and its includes of other parts.
  std::string body;
  /// One bit for each part that it includes.
  uint32_t includes = 0;
};

Header parse(std::string_view text) {
  constexpr std::string_view kInclude = "#include \"";
  Header header;
  header.body.reserve(text.size());
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    if (line.starts_with(kInclude)) {
      for (size_t i = 0; i < kParts; ++i) {
        if (line.substr(kInclude.size()).starts_with(kFileNames[i])) header.includes |= 1U << i;
      }
    } else if (line != "#pragma once\n" && !(line == "\n" && header.body.ends_with("\n\n"))) {
      header.body += line;
    }
  }
  return header;
}

// Most processes need only a few of them.
const Header& header_of(size_t part) {
  static std::array<Header, kParts> headers;
  static std::array<std::once_flag, kParts> parsed;
  std::call_once(parsed[part], [part] { headers[part] = parse(kTexts[part]); });
  return headers[part];
}

}  // namespace

std::string Prelude::text() const {
  uint32_t parts = needed_;
  for (size_t i = kParts; i-- > 0;) {
    if ((parts >> i & 1) != 0) parts |= header_of(i).includes;
  }
  std::string result;
  for (size_t i = 0; i < kParts; ++i) {
    if ((parts >> i & 1) != 0) result.append(header_of(i).body).push_back('\n');
  }
  return result;
}

std::string Prelude::text_for(std::string_view code) const {
  const std::string whole = text();
  return excerpt(std::array<std::string_view, 1>{whole}, code).declarations;
}

}  // namespace cudapy::emit
