#include <fmt/core.h>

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

// Its records stay the objects that they are.
bool changes_records(const StagedArgument& argument) {
  return !argument.replaced && argument.type.element.record != nullptr;
}

// One way of reading must serve for all the rows.
ViewPlace access_to_rows(const HostList& list, const StagedArgument& argument) {
  ViewPlace access;
  size_t swapped = 0;
  for (const ViewPlace& row : argument.array_rows) {
    access.in_bytes = access.in_bytes || row.in_bytes;
    swapped += row.swapped ? 1 : 0;
  }
  access.swapped = swapped > 0;
  if (access.swapped && swapped < count_filled(list.rows())) {
    raise_error(PyExc_TypeError, argument.subject +
                                     " has rows in both byte orders, and shares memory that the kernel writes with "
                                     "elements of another type; copy its rows");
  }
  return access;
}

}  // namespace

const HostList& StagedLists::add(StagedArgument& argument, PyObject* list, const DataType* declared, Builtins numbers) {
  ListOptions options{.subject = argument.subject, .numbers = numbers};
  if (declared != nullptr) {
    options.element = declared->element;
    options.rank_if_empty = declared->rank;
  }
  entries_.push_back({&argument, Ref::borrow(list), HostList(list, std::move(options))});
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
    const NumberKind kind = kind_of(entry->argument->type.element.scalar);
    for (const HostList::Row& row : entry->list.rows()) {
      if (row.length == 0) continue;
      Home& home = homes[row.object.get()];
      home.written_kind = std::max(home.written_kind, kind);
      home.in_place = changes_records(*entry->argument) && is_sequence(row.object.get());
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
  HostList wider(entry.object.get(), {entry.argument->subject, Element{scalar}});
  if (wider.offsets() != entry.list.offsets() || wider.layout().shape != entry.list.layout().shape) {
    raise_error(PyExc_RuntimeError, entry.argument->subject + " changed size during the launch");
  }
  entry.list = std::move(wider);
  entry.held_as = scalar;
}

// A written row has one copy on the device, however often it is passed: in `[row] * 3`, or in both `m` and `m[0]`.
RowPlaces StagedLists::place_rows(Entry& entry, Homes& homes) {
  const int64_t element_bytes = size_bytes(entry.list.layout().type.element);
  const std::vector<ViewPlace>& array_rows = entry.argument->array_rows;
  auto array_row = array_rows.begin();
  entry.written_rows.clear();
  RowPlaces places;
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
      if (!home.offset_bytes) {
        home.offset_bytes = place.offset_bytes;
        entry.written_rows.push_back({&row, home.written_kind, home.in_place});
      }
      place.offset_bytes = *home.offset_bytes;
    }
  }
  return places;
}

// Passes the list by strides or by offsets, as its type has it, where those reach its rows; else by a table.
void StagedLists::arrange(Entry& entry, const RowPlaces& places, BlockLayout& block) {
  StagedArgument& argument = *entry.argument;
  const ArrayView& layout = entry.list.layout();
  const int64_t element_bytes = size_bytes(layout.type.element);
  ViewPlace place = access_to_rows(entry.list, argument);
  entry.ragged = nullptr;
  if (!layout.is_ragged()) {
    if (entry.list.bytes().empty()) return;
    const std::optional<std::vector<int64_t>> strides = strides_through(places, layout.extents());
    const auto is_whole = [&](int64_t stride) { return place.in_bytes || stride % element_bytes == 0; };
    if (strides && std::all_of(strides->begin(), strides->end(), is_whole)) {
      place.offset_bytes = places[0].offset_bytes;
      place.strides_bytes = *strides;
      return argument.lie_at(place, entry.held_as);
    }
  }
  const std::optional<int64_t> start =
      layout.is_ragged() && !place.in_bytes ? start_of_run(places, element_bytes) : std::nullopt;
  argument.keep_as(
      {.held_as = entry.held_as, .in_bytes = place.in_bytes, .swapped = place.swapped, .row_table = !start});
  argument.offset_bytes = start.value_or(0);
  argument.view.rows = entry.ragged = std::make_shared<RaggedRows>();
  entry.ragged->offsets = entry.list.offsets();
  entry.ragged->element_count = entry.ragged->offsets.back().back();
  if (!start) {
    // Its rows may be anywhere in the block so far.
    entry.ragged->offsets.back() = row_table(places);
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
        checked(PySequence_SetItem(entry->object.get(), static_cast<Py_ssize_t>(index), row.get()));
    }
    for (const WrittenRow& written : entry->written_rows) {
      if (!written.in_place) entry->list.write_back(*written.row, entry->changed.data(), written.kind);
    }
  }
}

void StagedLists::change_records() const {
  Ref changes;
  for (const Entry* entry : used_) {
    for (const WrittenRow& written : entry->written_rows) {
      if (!written.in_place) continue;
      if (!changes) changes = checked(PyList_New(0));
      entry->list.find_changed_records(*written.row, entry->changed.data(), changes);
    }
  }
  if (!changes) return;
  const Ref rows = checked(PyList_New(0));
  for (const Entry* entry : used_) {
    if (entry->argument->type.element.record == nullptr) continue;
    for (const HostList::Row& row : entry->list.rows())
      append(rows, make_tuple({row.object.get(), make_text(entry->list.subject()).get()}));
  }
  call_back("change_in_place", {changes.get(), rows.get()});
}

}  // namespace cudapy::bindings
