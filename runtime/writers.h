// Whose faults could have spoiled some memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cudapy::runtime {

class Status;

// For each thread's Status, the number of its latest launch that could write the memory, or memory that it was computed
// from. An earlier launch counts too, since its fault can cut the later ones short. Takes no lock.
class Writers {
 public:
  bool has_other_than(const Status& status) const {
    return (first_.status != &status && first_.status != nullptr) || !others_.empty();
  }

  void add(const Status& status, std::uint64_t launch) {
    Writer* writer = &first_;
    if (first_.status != &status && first_.status != nullptr) {
      const auto found = std::ranges::find(others_, &status, &Writer::status);
      writer = found != others_.end() ? &*found : &others_.emplace_back();
    }
    *writer = {&status, std::max(writer->launch, launch)};
  }

  void add(const Writers& more) {
    if (more.first_.status != nullptr) add(*more.first_.status, more.first_.launch);
    for (const Writer& writer : more.others_) add(*writer.status, writer.launch);
  }

  // 0 if there is none.
  std::uint64_t latest_launch(const Status& status) const {
    for (const Writer& writer : others_) {
      if (writer.status == &status) return writer.launch;
    }
    return first_.status == &status ? first_.launch : 0;
  }

 private:
  struct Writer {
    const Status* status = nullptr;
    std::uint64_t launch = 0;
  };

  Writer first_;  // Apart, so that a program with one thread allocates nothing.
  std::vector<Writer> others_;
};

}  // namespace cudapy::runtime
