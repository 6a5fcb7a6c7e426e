#include <fmt/core.h>

#include <functional>
#include <unordered_set>

#include "bindings/staging/staged.h"
#include "bindings/support/errors.h"

namespace cudapy::bindings {
namespace {

// The widest type of the higher of their kinds.
Scalar holder_of(Scalar first, Scalar second) {
  if (is_complex(first) || is_complex(second)) return Scalar::Complex128;
  if (is_float(first) || is_float(second)) return Scalar::Float64;
  return first == Scalar::UInt64 || second == Scalar::UInt64 ? Scalar::UInt64 : Scalar::Int64;
}

size_t count_filled(const std::vector<HostList::Row>& rows) {
  return std::count_if(rows.begin(), rows.end(), [](const HostList::Row& row) { return row.length > 0; });
}

// False if it has no items, or they are all in rows that `StagedArrays` copies.
bool needs_own_bytes(const HostList& list, const StagedArgument& argument) {
  return count_filled(list.rows()) > argument.array_rows.size();
}

// Such a list gets new rows, so each place in it has a copy of its own, whichever rows it shared.
bool replaces_rows(const StagedArgument& argument) {
  return argument.replaced && argument.type.element.record == nullptr;
}

// One way of reading must serve for all the rows.
ViewPlace access_to_rows(const HostList& list, const StagedArgument& argument) {
  const std::vector<ViewPlace>& rows = argument.array_rows;
  const auto swapped = static_cast<size_t>(std::count_if(rows.begin(), rows.end(), std::mem_fn(&ViewPlace::swapped)));
  if (swapped > 0 && swapped < count_filled(list.rows())) {
    raise_error(PyExc_TypeError, argument.subject +
                                     " has rows in both byte orders, and shares memory that the kernel writes with "
                                     "elements of another type; copy its rows");
  }
  return {.in_bytes = std::any_of(rows.begin(), rows.end(), std::mem_fn(&ViewPlace::in_bytes)), .swapped = swapped > 0};
}

// The strides in bytes of the array of that shape which has these rows; empty if there is none.
std::vector<int64_t> strides_through(const std::vector<RowPlace>& rows, std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), rows[0].stride_bytes);
  const auto other_stride = [&](const RowPlace& row) { return row.stride_bytes != strides.back(); };
  if (std::any_of(rows.begin(), rows.end(), other_stride)) return {};
  for (size_t axis = shape.size() - 1, step = 1; axis-- > 0; step *= shape[axis]) {
    strides[axis] =
        shape[axis] > 1 ? rows[step].offset_bytes - rows[0].offset_bytes : strides[axis + 1] * shape[axis + 1];
    for (size_t row = step; row < rows.size(); row += step) {
      const bool follows_another = row / step % shape[axis] != 0;
      if (follows_another && rows[row].offset_bytes - rows[row - step].offset_bytes != strides[axis]) return {};
    }
  }
  return strides;
}

}  // namespace

const HostList& StagedLists::add(StagedArgument& argument, PyObject* list) {
  ListOptions options{.subject = argument.subject, .numbers = argument.numbers};
  if (const std::optional<DataType>& declared = argument.declared) {
    options.element = declared->element;
    options.rank_if_empty = declared->rank;
  }
  entries_.push_back({&argument, HostList(list, std::move(options))});
  const HostList& added = entries_.back().list;
  argument.view = added.layout();
  argument.view.read_only = added.read_only();
  argument.storage.is_list = added.has_python_numbers();
  argument.storage.keeps_values = added.keeps_values();
  argument.storage.list_depth = static_cast<uint8_t>(added.list_depth());
  return added;
}

void StagedLists::lay_out(BlockLayout& block) {
  used_.clear();
  for (Entry& entry : entries_) {
    if (entry.argument->used) used_.push_back(&entry);
  }
  // A list that is part of another must find its rows already placed in that one.
  std::stable_sort(used_.begin(), used_.end(),
                   [](const Entry* a, const Entry* b) { return a->list.rows().size() > b->list.rows().size(); });
  for (const Entry* entry : used_) {
    if (entry->argument->replaced) require_own_rows(*entry);
  }
  Homes homes = find_written_rows();
  while (widen_a_shared_row(homes)) continue;
  for (Entry* entry : used_) {
    if (needs_own_bytes(entry->list, *entry->argument)) entry->bytes_offset = block.reserve(entry->list.bytes().size());
    arrange(*entry, place_rows(*entry, homes), block);
  }
}

StagedLists::Homes StagedLists::find_written_rows() const {
  Homes homes;
  for (const Entry* entry : used_) {
    if (!entry->argument->written || replaces_rows(*entry->argument)) continue;
    const Element& element = entry->argument->type.element;
    for (const HostList::Row& row : entry->list.rows()) {
      if (row.length == 0) continue;
      Home& home = homes[row.object.get()];
      home.kind = std::max(home.kind, kind_of(element.scalar));
      home.in_place = !entry->argument->replaced && element.record != nullptr && is_sequence(row.object.get());
    }
  }
  return homes;
}

// What is replaced in one list and changed through another would have to be two objects.
void StagedLists::require_own_rows(const Entry& replaced) const {
  std::unordered_set<PyObject*> rows;
  for (const HostList::Row& row : replaced.list.rows()) {
    if (row.length > 0) rows.insert(row.object.get());
  }
  const auto is_shared = [&](const HostList::Row& row) { return rows.contains(row.object.get()); };
  for (const Entry* other : used_) {
    const bool matters = other->argument->changed || (other != &replaced && replaces_rows(*replaced.argument));
    if (!matters || std::none_of(other->list.rows().begin(), other->list.rows().end(), is_shared)) continue;
    raise_error(
        PyExc_TypeError,
        fmt::format("the kernel replaces items of {}, which another argument shares; pass a deep copy as one of them",
                    replaced.list.subject()));
  }
  if (replaced.list.has_array_rows()) {
    raise_error(PyExc_TypeError, fmt::format("the kernel replaces items of {}, which has rows that are NumPy arrays; "
                                             "pass one array, or lists throughout",
                                             replaced.list.subject()));
  }
}

// Finds two lists of different elements that have a written row in common, and holds both in a type that serves both.
bool StagedLists::widen_a_shared_row(const Homes& homes) {
  const auto differ = [](const Entry* a, const Entry* b) {
    return !same_layout(a->list.layout().type.element, b->list.layout().type.element);
  };
  if (std::adjacent_find(used_.begin(), used_.end(), differ) == used_.end()) return false;
  std::unordered_map<PyObject*, Entry*> first_with;
  for (Entry* entry : used_) {
    for (const HostList::Row& row : entry->list.rows()) {
      if (!homes.contains(row.object.get())) continue;
      Entry* other = first_with.try_emplace(row.object.get(), entry).first->second;
      if (!differ(other, entry)) continue;
      const Element& first = other->list.layout().type.element;
      const Element& second = entry->list.layout().type.element;
      if (first.record || second.record || other->list.has_array_rows() || entry->list.has_array_rows()) {
        raise_error(PyExc_TypeError,
                    fmt::format("{} and {} share a list that the kernel writes, but one holds {} and the other {}, and "
                                "structs and NumPy rows are never converted; pass a copy as one of them",
                                other->list.subject(), entry->list.subject(), name_of(first), name_of(second)));
      }
      const Scalar holder = holder_of(first.scalar, second.scalar);
      hold_as(*other, holder);
      hold_as(*entry, holder);
      return true;
    }
  }
  return false;
}

void StagedLists::hold_as(Entry& entry, Scalar scalar) {
  if (entry.list.layout().type.element.scalar == scalar) return;
  HostList wider(entry.argument->object.get(), {entry.argument->subject, Element{scalar}});
  if (wider.offsets() != entry.list.offsets() || wider.layout().shape != entry.list.layout().shape) {
    raise_error(PyExc_RuntimeError, entry.argument->subject + " changed size during the launch");
  }
  entry.list = std::move(wider);
  entry.held_as = scalar;
}

std::vector<RowPlace> StagedLists::place_rows(Entry& entry, Homes& homes) {
  const int64_t element_bytes = size_bytes(entry.list.layout().type.element);
  const std::vector<ViewPlace>& array_rows = entry.argument->array_rows;
  auto array_row = array_rows.begin();
  entry.written_rows.clear();
  std::vector<RowPlace> places;
  places.reserve(entry.list.rows().size());
  for (const HostList::Row& row : entry.list.rows()) {
    RowPlace& place =
        places.emplace_back(RowPlace{entry.bytes_offset + (row.first * element_bytes), row.length, element_bytes});
    if (array_row != array_rows.end() && row.is_array()) {
      place.offset_bytes = array_row->offset_bytes;
      if (row.length > 1) place.stride_bytes = array_row->strides_bytes[0];
      ++array_row;
    } else if (const auto found = homes.find(row.object.get()); found != homes.end()) {
      Home& home = found->second;
      if (home.row == nullptr)
        home = entry.written_rows.emplace_back(Home{home.kind, home.in_place, &row, place.offset_bytes});
      place.offset_bytes = home.offset_bytes;
    }
  }
  return places;
}

// Passes the list by strides if those reach its rows, or by offsets if its rows are its own; else by a table.
void StagedLists::arrange(Entry& entry, const std::vector<RowPlace>& rows, BlockLayout& block) {
  StagedArgument& argument = *entry.argument;
  const ArrayView& layout = entry.list.layout();
  const int64_t element_bytes = size_bytes(layout.type.element);
  ViewPlace place = access_to_rows(entry.list, argument);
  entry.ragged = nullptr;
  if (!layout.is_ragged()) {
    if (entry.list.bytes().empty()) return;
    place.offset_bytes = rows[0].offset_bytes;
    const std::vector<int64_t>& strides = place.strides_bytes = strides_through(rows, layout.extents());
    const auto is_whole = [&](int64_t stride) { return place.in_bytes || stride % element_bytes == 0; };
    if (!strides.empty() && std::all_of(strides.begin(), strides.end(), is_whole))
      return argument.lie_at(place, entry.held_as);
  }
  const auto is_own = [&](const RowPlace& at, const HostList::Row& row) {
    return at.offset_bytes == entry.bytes_offset + (row.first * element_bytes);
  };
  const bool by_table =
      !argument.array_rows.empty() || !std::equal(rows.begin(), rows.end(), entry.list.rows().begin(), is_own);
  argument.keep_as(
      {.held_as = entry.held_as, .in_bytes = place.in_bytes, .swapped = place.swapped, .row_table = by_table});
  argument.offset_bytes = by_table ? 0 : entry.bytes_offset;
  argument.view.rows = entry.ragged = std::make_shared<RaggedRows>();
  entry.ragged->offsets = entry.list.offsets();
  std::vector<int64_t>& innermost = entry.ragged->offsets.back();
  entry.ragged->element_count = innermost.back();
  if (by_table) {
    innermost.clear();
    for (const RowPlace& row : rows)
      innermost.insert(innermost.end(), {row.offset_bytes, row.length, row.stride_bytes});
    // Its rows may be anywhere in the block so far.
    entry.ragged->element_count = static_cast<int64_t>(block.size_bytes()) / size_bytes(argument.view.type.element) + 1;
  }
  entry.offsets_offset = block.reserve(offsets_size_bytes(*entry.ragged));
}

void StagedLists::upload(std::byte* block, runtime::Stream* stream) {
  for (Entry* entry : used_) {
    if (entry->ragged) place_offsets(*entry->ragged, block + entry->offsets_offset, stream);
    if (stream == nullptr || !needs_own_bytes(entry->list, *entry->argument)) continue;
    const std::vector<std::byte>& bytes = entry->list.bytes();
    stream->device().copy_from_host(block + entry->bytes_offset, bytes.data(), bytes.size(), *stream);
  }
}

void StagedLists::download(const std::byte* block, runtime::Stream& stream) {
  for (Entry* entry : used_) {
    if (entry->written_rows.empty() && !replaces_rows(*entry->argument)) continue;
    entry->changed.resize(entry->list.bytes().size());
    stream.device().copy_to_host(entry->changed.data(), block + entry->bytes_offset, entry->changed.size(), stream);
  }
}

void StagedLists::write_back() const {
  change_records();
  for (const Entry* entry : used_) {
    const std::vector<HostList::Row>& rows = entry->list.rows();
    for (size_t index = 0; replaces_rows(*entry->argument) && index < rows.size(); ++index) {
      if (const Ref row = entry->list.changed_row(rows[index], entry->changed.data()))
        checked(PySequence_SetItem(entry->argument->object.get(), static_cast<Py_ssize_t>(index), row.get()));
    }
    for (const Home& written : entry->written_rows) {
      if (!written.in_place) entry->list.write_back(*written.row, entry->changed.data(), written.kind);
    }
  }
}

void StagedLists::change_records() const {
  const Ref changes = checked(PyList_New(0));
  for (const Entry* entry : used_) {
    for (const Home& written : entry->written_rows) {
      if (written.in_place) entry->list.find_changed_records(*written.row, entry->changed.data(), changes);
    }
  }
  if (PyList_GET_SIZE(changes.get()) == 0) return;
  const Ref rows = checked(PyList_New(0));
  for (const Entry* entry : used_) {
    if (entry->argument->type.element.record == nullptr) continue;
    for (const HostList::Row& row : entry->list.rows()) append(rows, python_tuple(row.object, entry->list.subject()));
  }
  call_back("change_in_place", changes, rows);
}

}  // namespace cudapy::bindings
