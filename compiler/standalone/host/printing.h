// A kernel that prints has one buffer, and so one tag, for all streams.
#pragma once

#include <vector>

#include "launching.h"

namespace cudapy::host {

inline int finish_printing(cudaStream_t stream, const void* all, Describe* describe) {
  const auto copy = cudaMemcpyDefault;
  cpy::Status status;
  if (const int error = waited(stream, cudaMemcpyFromSymbolAsync(&status, all, sizeof status, 0, copy, stream)))
    return error;
  std::vector<cpy::Word> words(std::min(status.print_used, status.print_capacity));
  const size_t bytes = words.size() * sizeof(cpy::Word);
  if (bytes == 0) return report_fault(stream, all, 1, describe);
  if (const int error = waited(stream, cudaMemcpyAsync(words.data(), status.print_words, bytes, copy, stream)))
    return error;
  for (size_t at = 0; at + 1 < words.size() && words[at + 1] != 0; at += 2 + uint32_t(words[at])) {
    const std::string text = describe(unsigned(words[at] >> 32), words.data() + at + 2);
    fwrite(text.data(), 1, text.size(), stdout);
  }
  fflush(stdout);
  if (status.print_dropped != 0)
    fprintf(stderr, "%llu prints were dropped: the buffer was full\n", status.print_dropped);
  status.print_used = status.print_dropped = 0;
  if (const int error = cudaMemsetAsync(status.print_words, 0, bytes, stream)) return error;
  const int error = waited(stream, cudaMemcpyToSymbolAsync(all, &status, sizeof status, 0, copy, stream));
  return error ? error : report_fault(stream, all, 1, describe);
}

}  // namespace cudapy::host
