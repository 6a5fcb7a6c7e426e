#include "compiler/emit/prelude.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace cudapy::emit {
namespace {

struct File {
  Part part;
  std::string_view name;
  std::string_view text;
};

constexpr size_t kParts = static_cast<size_t>(Part::HostLaunch) + 1;

constexpr std::array<File, kParts> kFiles = {{
    {
        Part::Records,
        "common/records.h",
#include "embedded/common/records.h.inc"
    },
    {
        Part::Base,
        "base.h",
#include "embedded/compiler/emit/prelude/base.h.inc"
    },
    {
        Part::Integers,
        "integers.h",
#include "embedded/compiler/emit/prelude/integers.h.inc"
    },
    {
        Part::Floats,
        "floats.h",
#include "embedded/compiler/emit/prelude/floats.h.inc"
    },
    {
        Part::Half,
        "half.h",
#include "embedded/compiler/emit/prelude/half.h.inc"
    },
    {
        Part::Memory,
        "memory.h",
#include "embedded/compiler/emit/prelude/memory.h.inc"
    },
    {
        Part::Thread,
        "thread.h",
#include "embedded/compiler/emit/prelude/thread.h.inc"
    },
    {
        Part::Fault,
        "fault.h",
#include "embedded/compiler/emit/prelude/fault.h.inc"
    },
    {
        Part::Recursion,
        "recursion.h",
#include "embedded/compiler/emit/prelude/recursion.h.inc"
    },
    {
        Part::Waiting,
        "waiting.h",
#include "embedded/compiler/emit/prelude/waiting.h.inc"
    },
    {
        Part::Poll,
        "poll.h",
#include "embedded/compiler/emit/prelude/poll.h.inc"
    },
    {
        Part::Print,
        "print.h",
#include "embedded/compiler/emit/prelude/print.h.inc"
    },
    {
        Part::Atomics,
        "atomics.h",
#include "embedded/compiler/emit/prelude/atomics.h.inc"
    },
    {
        Part::Cooperation,
        "cooperation.h",
#include "embedded/compiler/emit/prelude/cooperation.h.inc"
    },
    {
        Part::HostMessages,
        "host_messages.h",
#include "embedded/compiler/emit/prelude/host_messages.h.inc"
    },
    {
        Part::HostLaunch,
        "host_launch.h",
#include "embedded/compiler/emit/prelude/host_launch.h.inc"
    },
}};
static_assert(std::is_sorted(kFiles.begin(), kFiles.end(),
                             [](const File& a, const File& b) { return a.part < b.part; }));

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
        if (line.substr(kInclude.size()).starts_with(kFiles[i].name)) header.includes |= 1U << i;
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
  std::call_once(parsed[part], [part] { headers[part] = parse(kFiles[part].text); });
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

}  // namespace cudapy::emit
