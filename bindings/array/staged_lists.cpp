#include <fmt/core.h>

#include "bindings/array/staged.h"
#include "bindings/support/errors.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

// Gives the outer axes the strides that put each row at its offset, if there are such strides.
bool fit_strides(ArrayView& view, const std::vector<int64_t>& row_offsets) {
  const int64_t element_bytes = size_bytes(view.type.element);
  const int outer_axes = view.type.rank - 1;
  int64_t rows_per_step = 1;
  for (int axis = outer_axes; axis-- > 0; rows_per_step *= view.shape[axis]) {
    if (view.shape[axis] > 1) view.strides[axis] = (row_offsets[rows_per_step] - row_offsets[0]) / element_bytes;
  }
  for (size_t row = 0; row < row_offsets.size(); ++row) {
    int64_t offset = row_offsets[0];
    auto rest = static_cast<int64_t>(row);
    for (int axis = outer_axes; axis-- > 0; rest /= view.shape[axis]) {
      offset += rest % view.shape[axis] * view.strides[axis] * element_bytes;
    }
    if (offset != row_offsets[row]) return false;
  }
  return true;
}

bool has_array_rows(const HostList& list) {
  return std::any_of(list.rows().begin(), list.rows().end(),
                     [](const HostList::Row& row) { return row.length > 0 && !is_sequence(row.object.get()); });
}

// As `_List` in cudapy/_staging/shared_rows.py.
Ref describe(const HostList& list, const StagedArgument& argument) {
  const Ref rows = checked(PyList_New(0));
  for (const HostList::Row& row : list.rows()) {
    if (row.length > 0) append(rows, row.object);
  }
  const Ref shape = argument.view.is_ragged() ? none() : make_tuple(argument.view.extents());
  return make_tuple({rows.get(), shape.get(), make_bool(argument.written).get(), make_text(argument.subject).get()});
}

}  // namespace

void StagedLists::add(StagedArgument& argument, PyObject* list, const DataType* declared) {
  ListOptions options{argument.subject};
  if (declared != nullptr) {
    options.element = declared->element;
    options.rank_if_empty = declared->rank;
  }
  entries_.push_back({&argument, HostList(list, std::move(options))});
  argument.view = entries_.back().list.layout();
  argument.view.read_only = entries_.back().list.read_only();
}

void StagedLists::join_shared_rows(StagedArrays& arrays) {
  std::vector<Entry*> candidates;
  for (Entry& entry : entries_) {
    if (!entry.is_joined && has_array_rows(entry.list)) candidates.push_back(&entry);
  }
  if (candidates.empty()) return;
  const Ref lists = checked(PyList_New(0));
  for (const Entry* entry : candidates) append(lists, describe(entry->list, *entry->argument));
  const Ref joined = call("cudapy._staging.shared_rows", "join", {lists.get(), arrays.listed().get()});
  for (size_t index = 0; index < candidates.size(); ++index) {
    PyObject* array = items_of(joined.get())[index];
    if (array == Py_None) continue;
    arrays.add_elements(*candidates[index]->argument, array);
    candidates[index]->is_joined = true;
  }
}

void StagedLists::lay_out(BlockLayout& block) {
  Homes homes;
  std::vector<Entry*> largest_first;
  for (Entry& entry : entries_) {
    entry.written_rows.clear();
    if (entry.argument->view.is_ragged()) {
      entry.ragged = std::make_shared<RaggedRows>();
      entry.ragged->offsets = entry.list.offsets();
      entry.ragged->element_count = entry.ragged->offsets.back().back();
      entry.offsets_offset = block.reserve(offsets_size_bytes(*entry.ragged));
      entry.argument->view.rows = entry.ragged;
    }
    if (entry.is_joined) continue;
    entry.bytes_offset = entry.argument->offset_bytes = block.reserve(entry.list.bytes().size());
    if (entry.list.bytes().empty()) continue;
    largest_first.push_back(&entry);
    if (!entry.argument->written) continue;
    for (const HostList::Row& row : entry.list.rows()) homes.try_emplace(row.object.get());
  }
  // A list that is part of another must find its rows already placed in that one.
  std::stable_sort(largest_first.begin(), largest_first.end(),
                   [](const Entry* a, const Entry* b) { return a->list.rows().size() > b->list.rows().size(); });
  for (Entry* entry : largest_first) share_rows(*entry, homes);
}

// A written row has one copy on the device, however often it is passed: in `[row] * 3`, or in both `m` and `m[0]`.
void StagedLists::share_rows(Entry& entry, Homes& homes) {
  StagedArgument& argument = *entry.argument;
  const Element& element = argument.view.type.element;
  std::vector<int64_t> row_offsets;
  bool consecutive = true;
  for (const HostList::Row& row : entry.list.rows()) {
    if (row.length == 0) continue;
    const int64_t skipped_bytes = row.first * size_bytes(element);
    int64_t offset = entry.bytes_offset + skipped_bytes;
    if (const auto found = homes.find(row.object.get()); found != homes.end()) {
      Home& home = found->second;
      if (home.entry == nullptr) {
        home = {&entry, offset};
        entry.written_rows.push_back(&row);
      }
      const StagedArgument& other = *home.entry->argument;
      if (other.view.type.element != element) {
        raise_error(
            PyExc_TypeError,
            fmt::format("{} and {} share a list that the kernel writes, but one holds {} and the other {}; pass "
                        "a copy as one of them",
                        other.subject, argument.subject, name_of(other.view.type.element), name_of(element)));
      }
      offset = home.offset_bytes;
    }
    row_offsets.push_back(offset);
    consecutive = consecutive && offset == row_offsets[0] + skipped_bytes;
  }
  argument.offset_bytes = row_offsets[0];
  if (consecutive || (!argument.view.is_ragged() && fit_strides(argument.view, row_offsets))) return;
  raise_error(PyExc_TypeError,
              argument.subject +
                  " has rows that the kernel writes and that also appear elsewhere in the arguments, "
                  "in an order that no array can share; copy them, as in `[list(row) for row in rows]`");
}

void StagedLists::upload(std::byte* block, runtime::Stream* stream) {
  for (Entry& entry : entries_) {
    if (entry.ragged) place_offsets(*entry.ragged, block + entry.offsets_offset, stream);
    if (stream == nullptr || entry.is_joined) continue;
    const std::vector<std::byte>& bytes = entry.list.bytes();
    stream->device().copy_from_host(block + entry.bytes_offset, bytes.data(), bytes.size(), *stream);
  }
}

void StagedLists::download(const std::byte* block, runtime::Stream& stream) {
  for (Entry& entry : entries_) {
    if (entry.written_rows.empty()) continue;
    entry.changed.resize(entry.list.bytes().size());
    stream.device().copy_to_host(entry.changed.data(), block + entry.bytes_offset, entry.changed.size(), stream);
  }
}

void StagedLists::write_back() const {
  for (const Entry& entry : entries_) {
    for (const HostList::Row* row : entry.written_rows) entry.list.write_back(*row, entry.changed.data());
  }
}

}  // namespace cudapy::bindings
