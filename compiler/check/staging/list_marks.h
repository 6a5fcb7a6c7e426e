#pragma once

// What list_rules.cpp leaves in the IR for list_copies.cpp to follow.

#include <cstdint>

namespace cudapy::check {

/// The `index` of a Let that renames a pointer, to say what is reached through the new name.
enum class ListMark : uint8_t {
  None,
  Numbers,      ///< A slice of numbers, which Python would have copied.
  Items,        ///< A slice of rows or records, which Python would have put in a new list.
  Item,         ///< A row or a record, which in Python outlives its place in the list.
  Replacement,  ///< The target of an assignment that replaces rows or records.
  ReadAtOnce,   ///< The source of an assignment, all of which counts as read here.
};

}  // namespace cudapy::check
