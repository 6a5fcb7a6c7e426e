#pragma once

// A list, flattened into the bytes of an array.

#include <optional>
#include <string>
#include <vector>

#include "bindings/array/elements.h"
#include "bindings/array/view.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {

struct ListOptions {
  /// What messages call the list: "argument `x`".
  std::string subject;
  /// Judged on all the items if absent.
  std::optional<Element> element;
  /// How it is judged: to keep every number whole, or to suit `int*` and `float*` where that ruins none.
  Builtins numbers = Builtins::Python;
  /// A list with no items at all gets at least this many dimensions.
  int rank_if_empty = 1;
  /// Converts as NumPy does, where otherwise no value may change kind and no array its dtype.
  bool cast = false;
};

class HostList {
 public:
  /// An innermost list, tuple or NumPy array.
  struct Row {
    Ref object;
    int64_t first = 0;  ///< The place of its first item among all the items.
    int64_t length = 0;

    /// Whether it is a NumPy array that has elements.
    bool is_array() const { return length > 0 && !is_sequence(object.get()); }
  };

  /// Of a list or tuple, whose rows may also be NumPy arrays. Raises TypeError, ValueError or OverflowError.
  HostList(PyObject* list, ListOptions options);

  const std::string& subject() const { return options_.subject; }
  /// With no memory. A ragged one has no `rows` yet: they come from `offsets`.
  const ArrayView& layout() const { return layout_; }
  const std::vector<std::vector<int64_t>>& offsets() const { return offsets_; }
  const std::vector<Row>& rows() const { return rows_; }
  const std::vector<std::byte>& bytes() const { return bytes_; }
  bool read_only() const { return read_only_; }
  bool has_array_rows() const;
  /// How many levels are lists or tuples, and not the axes of NumPy arrays.
  int list_depth() const { return list_depth_; }
  /// Whether its element was judged, to keep whole the numbers of rows that are lists.
  bool keeps_values() const;
  /// Whether, besides, they compute as Python's numbers do, and not as NumPy's.
  bool has_python_numbers() const { return keeps_values() && !has_numpy_numbers_; }

  /// Replaces the items of a row whose bytes differ in `changed`, which stands for all of `bytes()`. Numbers
  /// come back as `kind`, which may be lower than the element's.
  void write_back(const Row& row, const std::byte* changed, NumberKind kind) const;
  /// For records: adds to a Python list each that differs in `changed`, with its old and new bytes and their dtype.
  void find_changed_records(const Row& row, const std::byte* changed, const Ref& found) const;
  /// A new list of the row's items in `changed`; null if none differs.
  Ref changed_row(const Row& row, const std::byte* changed) const;

 private:
  void find_rows(PyObject* list);
  Element judge_element();
  void lay_out(const Element& element, int64_t outer_length);
  void store_row(const Row& row);
  void store_item(PyObject* item, std::byte* to) const;
  void require_whole(PyObject* item, const std::byte* stored) const;

  ListOptions options_;
  ArrayView layout_;
  std::vector<std::vector<int64_t>> offsets_;
  std::vector<Row> rows_;
  std::vector<std::byte> bytes_;
  bool read_only_ = false;
  bool has_numpy_numbers_ = false;
  int list_depth_ = 0;
};

}  // namespace cudapy::bindings
