// A print is a record of its values, which the host formats.
#pragma once

#include "thread.h"

namespace cpy {

template <class... Values> CPY_INLINE void print(const Thread& thread, u32 site, Values... values) {
  constexpr Word kWords = 2 + sizeof...(Values);
  Status* const status = thread.status;
  const Word first = atomicAdd(&status->print_used, kWords);
  if (first + kWords > status->print_capacity) {
    atomicAdd(&status->print_dropped, Word(1));
    return;
  }
  Word* next = status->print_words + first;
  *next++ = Word(site) << 32 | sizeof...(Values);
  *next++ = thread.tag;
  ((*next++ = to_word(values)), ...);
}

}  // namespace cpy
