// How a kernel reports to the host. Emitted code and the runtime both include this text, so it includes nothing.
#ifndef CUDAPY_RECORDS_H
#define CUDAPY_RECORDS_H

namespace cpy {

// A value travels as one word: an integer or bool extended to 64 bits, a float as the bits of a double.
using Word = unsigned long long;

constexpr int kMaxFaultValues = 16;

// In mapped host memory. The first thread of a launch to fault fills it in, and sets `ready` last.
struct FaultRecord {
  unsigned ready;
  unsigned site;
  Word tag;    // Chosen by the host at launch, to tell which kernel and which launch this was.
  Word calls;  // The innermost calls that led here, 12 bits each, the latest lowest.
  long long thread[3];
  Word values[kMaxFaultValues];
};

// In device memory, one for each host thread that launches.
struct Status {
  unsigned faulted;    // Elects each launch's reporting thread. Loops that may wait on another thread poll it.
  FaultRecord* fault;  // The first of the records.
  // Each print reserves words by adding to `print_used`, and writes them only if they all fit:
  // `site << 32 | number of values`, the tag, then the values. One that does not fit counts in `print_dropped`.
  Word print_used;
  Word print_dropped;
  Word print_capacity;
  Word* print_words;  // Zeroed by the host. Tags are never 0, so a zero tag marks the end.
};

}  // namespace cpy

#endif
