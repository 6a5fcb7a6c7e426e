#pragma once

// Host arguments can share memory in ways that no plain array describes. A launch then keeps them in one of these
// forms, and has the kernel checked again. The kernel's code sees the array that it would have seen.

#include <cstdint>
#include <optional>

#include "compiler/support/types.h"

namespace cudapy::check::host {

struct Storage {
  /// Each number is kept as this type, which is at least as wide: a list has been passed under two types.
  std::optional<Scalar> held_as;
  /// The strides count bytes, and nothing is aligned.
  bool in_bytes = false;
  /// Numbers are in the other byte order. Only with `in_bytes`.
  bool swapped = false;
  /// It is passed as a ragged array. In place of the last level of offsets, each row has three numbers: its offset in
  /// bytes, its length, and its stride in bytes.
  bool row_table = false;
  /// It is a list with no declared type, or a part of one, so its numbers are Python's. This is no form of storage.
  bool is_list = false;
  /// It is a list with no declared type, or a part of one, so a store must not change the number that it stores.
  bool keeps_values = false;
  /// So many of its first axes are lists, whether a type is declared or not. Neither is a form of storage either.
  uint8_t list_depth = 0;

  bool is_ordinary() const { return !held_as && !in_bytes && !row_table; }
  bool operator==(const Storage&) const = default;
};

/// The type of the input that passes such an array, and so tells the optimiser which memory it covers. An array that
/// is `in_bytes` and has no table is one of uint8, with a last axis for the bytes of an element.
inline DataType passed_type(DataType seen, const Storage& storage) {
  if (storage.held_as) seen.element = {*storage.held_as};
  if (storage.in_bytes) seen.element = {Scalar::UInt8};
  if (storage.row_table) seen.kind = DataType::Kind::Ragged;
  if (storage.in_bytes && seen.kind == DataType::Kind::Array) ++seen.rank;
  return seen;
}

}  // namespace cudapy::check::host
