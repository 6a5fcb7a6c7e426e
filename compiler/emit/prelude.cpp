#include "compiler/emit/prelude.h"

#include <array>
#include <vector>

namespace cudapy::emit {
namespace {

struct File {
  std::string_view name;
  std::string_view text;
};

constexpr size_t kParts = static_cast<size_t>(Part::HostLaunch) + 1;

constexpr std::array<File, kParts> kFiles = {{
    {
        "records.h",
#include "embedded/compiler/emit/prelude/records.h.inc"
    },
    {
        "base.h",
#include "embedded/compiler/emit/prelude/base.h.inc"
    },
    {
        "integers.h",
#include "embedded/compiler/emit/prelude/integers.h.inc"
    },
    {
        "floats.h",
#include "embedded/compiler/emit/prelude/floats.h.inc"
    },
    {
        "half.h",
#include "embedded/compiler/emit/prelude/half.h.inc"
    },
    {
        "memory.h",
#include "embedded/compiler/emit/prelude/memory.h.inc"
    },
    {
        "thread.h",
#include "embedded/compiler/emit/prelude/thread.h.inc"
    },
    {
        "fault.h",
#include "embedded/compiler/emit/prelude/fault.h.inc"
    },
    {
        "recursion.h",
#include "embedded/compiler/emit/prelude/recursion.h.inc"
    },
    {
        "waiting.h",
#include "embedded/compiler/emit/prelude/waiting.h.inc"
    },
    {
        "poll.h",
#include "embedded/compiler/emit/prelude/poll.h.inc"
    },
    {
        "print.h",
#include "embedded/compiler/emit/prelude/print.h.inc"
    },
    {
        "atomics.h",
#include "embedded/compiler/emit/prelude/atomics.h.inc"
    },
    {
        "cooperation.h",
#include "embedded/compiler/emit/prelude/cooperation.h.inc"
    },
    {
        "host_messages.h",
#include "embedded/compiler/emit/prelude/host_messages.h.inc"
    },
    {
        "host_launch.h",
#include "embedded/compiler/emit/prelude/host_launch.h.inc"
    },
}};

struct Header {
  /// Without its `#pragma once` and its includes of other parts.
  std::string body;
  /// One bit for each part that it includes, directly or not, and for itself.
  uint32_t parts = 0;
};

Header parse(std::string_view text, const std::vector<Header>& earlier) {
  constexpr std::string_view kInclude = "#include \"";
  Header header{.parts = 1U << earlier.size()};
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    if (line.starts_with(kInclude)) {
      for (size_t i = 0; i < earlier.size(); ++i) {
        if (line.substr(kInclude.size()).starts_with(kFiles[i].name)) header.parts |= earlier[i].parts;
      }
    } else if (line != "#pragma once\n" && !(line == "\n" && header.body.ends_with("\n\n"))) {
      header.body += line;
    }
  }
  return header;
}

const std::vector<Header>& headers() {
  static const std::vector<Header> parsed = [] {
    std::vector<Header> all;
    for (const File& file : kFiles) all.push_back(parse(file.text, all));
    return all;
  }();
  return parsed;
}

}  // namespace

std::string Prelude::text() const {
  uint32_t parts = 0;
  for (size_t i = 0; i < kParts; ++i) {
    if ((needed_ >> i & 1) != 0) parts |= headers()[i].parts;
  }
  std::string result;
  for (size_t i = 0; i < kParts; ++i) {
    if ((parts >> i & 1) != 0) result += headers()[i].body + "\n";
  }
  return result;
}

}  // namespace cudapy::emit
