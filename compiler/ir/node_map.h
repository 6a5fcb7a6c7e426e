#pragma once

// Tables keyed by the nodes of one pool. Nodes are numbered as they are made, and passes meet them in about that order,
// so these keep neighbouring numbers together in memory. `std::unordered_map` scatters them, and its time for each node
// doubles once a kernel outgrows the processor's cache.

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "compiler/ir/expr.h"

namespace cudapy::ir {

/// A hash table from numbers. An entry stays at its address until it is erased.
template <class T>
class NumberTable {
 public:
  struct Entry {
    uint32_t number;
    uint32_t next;
    T second;
  };

  const Entry* find(uint32_t number) const {
    for (uint32_t at = heads_.empty() ? kNone : heads_[bucket_of(number)]; at != kNone;) {
      const Entry& entry = entries_[at];
      if (entry.number == number) return &entry;
      at = entry.next;
    }
    return nullptr;
  }
  Entry* find(uint32_t number) { return const_cast<Entry*>(std::as_const(*this).find(number)); }

  /// There must be no entry for `number`.
  Entry* add(uint32_t number, T value) {
    if (erased_ == kNone) {
      if (entries_.size() == heads_.size()) grow();
      erased_ = static_cast<uint32_t>(entries_.size());
      entries_.push_back({number, kNone, T()});
    }
    Entry& entry = entries_[erased_];
    const uint32_t at = std::exchange(erased_, entry.next);
    entry = {number, std::exchange(heads_[bucket_of(number)], at), std::move(value)};
    return &entry;
  }

  void erase(uint32_t number) {
    Entry* const entry = find(number);
    if (entry == nullptr) return;
    uint32_t* link = &heads_[bucket_of(number)];
    while (&entries_[*link] != entry) link = &entries_[*link].next;
    const uint32_t at = std::exchange(*link, entry->next);
    entry->next = std::exchange(erased_, at);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Adding the high bits spreads numbers that are a power of two apart.
  size_t bucket_of(uint32_t number) const { return (number + (number >> bits_)) & (heads_.size() - 1); }

  // Only when no entry is erased.
  void grow() {
    heads_.assign(size_t{2} << bits_, kNone);
    ++bits_;
    uint32_t at = 0;
    for (Entry& entry : entries_) entry.next = std::exchange(heads_[bucket_of(entry.number)], at++);
  }

  std::deque<Entry> entries_;
  std::vector<uint32_t> heads_;
  /// The first of a chain of entries that can be used again.
  uint32_t erased_ = kNone;
  int bits_ = 3;
};

/// Has those methods of `std::unordered_map<Expr, T>` that do not iterate.
template <class T>
class NodeMap {
 public:
  using Entry = typename NumberTable<T>::Entry;

  Entry* find(Expr e) { return table_.find(e->id); }
  const Entry* find(Expr e) const { return table_.find(e->id); }
  const Entry* end() const { return nullptr; }
  bool contains(Expr e) const { return find(e) != nullptr; }

  std::pair<Entry*, bool> try_emplace(Expr e, T value = T()) {
    if (Entry* const found = find(e)) return {found, false};
    return {table_.add(e->id, std::move(value)), true};
  }
  T& operator[](Expr e) { return try_emplace(e).first->second; }
  void erase(Expr e) { table_.erase(e->id); }

 private:
  NumberTable<T> table_;
};

using ExprMap = NodeMap<Expr>;

/// One bit for each node.
class ExprSet {
 public:
  /// Says whether `e` is new to it.
  bool insert(Expr e) {
    auto* word = words_.find(e->id / kWordBits);
    if (word == nullptr) word = words_.add(e->id / kWordBits, 0);
    return (std::exchange(word->second, word->second | bit_of(e)) & bit_of(e)) == 0;
  }

  bool contains(Expr e) const {
    const auto* word = words_.find(e->id / kWordBits);
    return word != nullptr && (word->second & bit_of(e)) != 0;
  }

  void erase(Expr e) {
    if (auto* word = words_.find(e->id / kWordBits)) word->second &= ~bit_of(e);
  }

 private:
  static constexpr uint32_t kWordBits = 64;
  static uint64_t bit_of(Expr e) { return uint64_t{1} << (e->id % kWordBits); }

  NumberTable<uint64_t> words_;
};

}  // namespace cudapy::ir
