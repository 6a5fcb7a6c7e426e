#include "bindings/array/host_list.h"

#include <fmt/core.h>

#include <cstring>
#include <unordered_set>

#include "bindings/array/element_judge.h"
#include "bindings/support/buffer.h"
#include "bindings/support/errors.h"

namespace cudapy::bindings {
namespace {

// The number of dimensions of a NumPy array, and 0 for any other object.
int64_t array_rank(PyObject* object) {
  return PyObject_TypeCheck(object, numpy_array_type()) ? int_of(attribute(object, "ndim").get()) : 0;
}

bool is_row(PyObject* object) { return is_sequence(object) || array_rank(object) > 0; }

int64_t length_of(PyObject* row) {
  const Py_ssize_t length = PyObject_Length(row);
  if (length < 0) throw PythonError();
  return length;
}

// Checks the bounds, because another thread may change a list whenever Python code runs.
Ref item_of(PyObject* row, int64_t index) {
  if (PyList_CheckExact(row) && index < PyList_GET_SIZE(row)) return Ref::borrow(PyList_GET_ITEM(row, index));
  return checked(PySequence_GetItem(row, index));
}

bool holds_rows(PyObject* row) {
  if (!is_sequence(row)) return array_rank(row) > 1;
  return length_of(row) > 0 && is_row(item_of(row, 0).get());
}

bool is_writable(PyObject* row) {
  return is_sequence(row) ? PyList_Check(row) : Buffer(row, PyBUF_STRIDES)->readonly == 0;
}

[[noreturn]] void refuse_item(const std::string& subject, PyObject* item) {
  if (is_row(item) || number_kind(item)) {
    raise_error(PyExc_TypeError, subject + " mixes numbers and rows; nest all its numbers equally deep");
  }
  raise_error(PyExc_TypeError,
              fmt::format("{} holds a `{}`, but an array can hold only numbers and structs", subject, type_name(item)));
}

// The length of each row of a level, if they all have the same.
std::optional<int64_t> common_length(const std::vector<int64_t>& offsets) {
  const int64_t length = offsets.size() > 1 ? offsets[1] : 0;
  for (size_t row = 1; row < offsets.size(); ++row) {
    if (offsets[row] - offsets[row - 1] != length) return std::nullopt;
  }
  return length;
}

// What NumPy would make of a number of a higher kind than `scalar`; null where it would lose an imaginary part.
Ref cast_down(PyObject* number, Scalar scalar) {
  if (scalar == Scalar::Bool) return to_python(truth_of(number));
  return number_kind(number) == NumberKind::Float ? checked(PyNumber_Long(number)) : Ref();
}

// For a number that came from one of that kind, and so loses nothing.
Ref as_kind(const Ref& number, NumberKind kind) {
  if (kind == NumberKind::Bool) return to_python(truth_of(number.get()));
  Ref real = attribute(number.get(), "real");
  return kind == NumberKind::Integer ? checked(PyNumber_Long(real.get())) : std::move(real);
}

}  // namespace

HostList::HostList(PyObject* list, ListOptions options) : options_(std::move(options)) {
  find_rows(list);
  const int64_t outer_length = offsets_.front().back();
  offsets_.erase(offsets_.begin());
  lay_out(options_.element ? *options_.element : judge_element(), outer_length);
  for (const Row& row : rows_) store_row(row);
}

// Goes down a level at a time. Leaves in `offsets_` a first level for the list itself.
void HostList::find_rows(PyObject* list) {
  std::vector<Ref> level;
  level.push_back(Ref::borrow(list));
  std::unordered_set<PyObject*> outer_lists;
  while (true) {
    std::vector<int64_t>& offsets = offsets_.emplace_back(1, 0);
    for (const Ref& row : level) offsets.push_back(offsets.back() + length_of(row.get()));
    if (std::any_of(level.begin(), level.end(), [](const Ref& row) { return is_sequence(row.get()); })) ++list_depth_;
    if (std::none_of(level.begin(), level.end(), [](const Ref& row) { return holds_rows(row.get()); })) break;
    if (offsets_.size() == limits::kRank) {
      raise_error(PyExc_ValueError, fmt::format("{} is nested more than {} deep", subject(), limits::kRank));
    }
    for (const Ref& row : level) {
      if (PyList_Check(row.get()) && holds_rows(row.get())) outer_lists.insert(row.get());
    }
    std::vector<Ref> next;
    for (size_t row = 0; row < level.size(); ++row) {
      for (int64_t index = 0; index < offsets[row + 1] - offsets[row]; ++index) {
        PyObject* item = next.emplace_back(item_of(level[row].get(), index)).get();
        if (!is_row(item)) refuse_item(subject(), item);
        if (outer_lists.contains(item)) raise_error(PyExc_ValueError, subject() + " contains itself");
      }
    }
    level = std::move(next);
  }
  const std::vector<int64_t>& offsets = offsets_.back();
  for (size_t row = 0; row < level.size(); ++row) {
    const int64_t length = offsets[row + 1] - offsets[row];
    if (length > 0 && !is_writable(level[row].get())) read_only_ = true;
    rows_.push_back({std::move(level[row]), offsets[row], length});
  }
}

Element HostList::judge_element() {
  ElementJudge judge(options_.numbers);
  for (const Row& row : rows_) {
    if (is_sequence(row.object.get())) {
      for (int64_t index = 0; index < row.length; ++index) {
        const Ref item = item_of(row.object.get(), index);
        if (!judge.see_item(item.get())) refuse_item(subject(), item.get());
      }
    } else if (row.length > 0) {
      judge.see_array(row.object.get());
    }
  }
  has_numpy_numbers_ = judge.saw_numpy_numbers();
  return judge.element();
}

void HostList::lay_out(const Element& element, int64_t outer_length) {
  const int64_t count = offsets_.empty() ? outer_length : offsets_.back().back();
  while (count == 0 && static_cast<int>(offsets_.size()) + 1 < options_.rank_if_empty) offsets_.emplace_back(1, 0);
  bytes_.resize(count * size_bytes(element));

  std::vector<int64_t> shape{outer_length};
  for (const auto& level : offsets_) {
    const std::optional<int64_t> length = common_length(level);
    if (!length) {
      layout_.type = {DataType::Kind::Ragged, element, static_cast<int>(offsets_.size()) + 1};
      layout_.shape[0] = outer_length;
      return;
    }
    shape.push_back(*length);
  }
  layout_ = contiguous_view(element, shape);
}

void HostList::store_row(const Row& row) {
  if (row.length == 0) return;
  const Element& element = layout_.type.element;
  const int64_t element_bytes = size_bytes(element);
  std::byte* to = bytes_.data() + row.first * element_bytes;
  PyObject* object = row.object.get();
  if (is_sequence(object)) {
    for (int64_t index = 0; index < row.length; ++index) {
      store_item(item_of(object, index).get(), to + index * element_bytes);
    }
    return;
  }
  const Element found = element_of_type(attribute(object, "dtype").get());
  if (!options_.cast && found != element) {
    raise_error(PyExc_TypeError, fmt::format("{} has a row of {} where {} is needed; convert it with `astype`",
                                             subject(), name_of(found), name_of(element)));
  }
  const Ref stored = call_back("pack_row", object, element_object(element));
  const Buffer buffer(stored.get(), PyBUF_C_CONTIGUOUS);
  std::memcpy(to, buffer.data(), std::min<size_t>(buffer.size_bytes(), row.length * element_bytes));
}

void HostList::store_item(PyObject* item, std::byte* to) const {
  const Element& element = layout_.type.element;
  Stored stored = store_value(item, element, to);
  if (stored == Stored::WrongKind && options_.cast && element.record == nullptr && number_kind(item)) {
    if (const Ref lower = cast_down(item, element.scalar)) stored = store_value(lower.get(), element, to);
  }
  if (stored == Stored::Ok) return require_whole(item, to);
  if (stored == Stored::WrongKind && (is_row(item) || !(number_kind(item) || element_of_value(item)))) {
    refuse_item(subject(), item);
  }
  const Ref shown = call_back("brief_repr", item);
  if (stored == Stored::OutOfRange) {
    raise_error(PyExc_OverflowError, fmt::format("{} holds {}, which does not fit {}; use a wider type", subject(),
                                                 text_of(shown.get()), name_of(element)));
  }
  raise_error(PyExc_TypeError, fmt::format("{} holds the {} {}, but its items must be {}; convert them first",
                                           subject(), type_name(item), text_of(shown.get()), name_of(element)));
}

void HostList::require_whole(PyObject* item, const std::byte* stored) const {
  const Element& element = layout_.type.element;
  if (!keeps_values() || kind_of(element.scalar) < NumberKind::Float) return;
  if (element.scalar == Scalar::Float64 && PyFloat_Check(item)) return;
  // As Python's own, since NumPy would round an int before comparing it.
  const Ref given = PyObject_TypeCheck(item, numpy_scalar_type()) ? call(attribute(item, "item")) : Ref::borrow(item);
  const auto equal = [](const Ref& x, const Ref& y) {
    return truth_of(checked(PyObject_RichCompare(x.get(), y.get(), Py_EQ)).get());
  };
  if (equal(given, load_value(element, stored)) || !equal(given, given)) return;
  const Ref shown = call_back("brief_repr", item);
  raise_error(
      PyExc_TypeError,
      fmt::format("{} holds {}, which would be rounded, since its other items make it {}; give them all one type",
                  subject(), text_of(shown.get()), name_of(element)));
}

bool HostList::keeps_values() const {
  return !options_.element && options_.numbers == Builtins::Python && layout_.type.element.record == nullptr &&
         list_depth_ == layout_.type.rank;
}

bool HostList::has_array_rows() const {
  return std::any_of(rows_.begin(), rows_.end(), [](const Row& row) { return row.is_array(); });
}

void HostList::write_back(const Row& row, const std::byte* changed, NumberKind kind) const {
  const Element& element = layout_.type.element;
  const int64_t element_bytes = size_bytes(element);
  const std::byte* before = bytes_.data() + row.first * element_bytes;
  const std::byte* after = changed + row.first * element_bytes;
  if (row.length == 0 || std::memcmp(before, after, row.length * element_bytes) == 0) return;
  if (!is_sequence(row.object.get())) {
    call_back("unpack_row", row.object, make_bytes(after, row.length * element_bytes));
    return;
  }
  const bool is_lower = kind < kind_of(element.scalar);
  for (int64_t index = 0; index < row.length; ++index, before += element_bytes, after += element_bytes) {
    if (std::memcmp(before, after, element_bytes) == 0) continue;
    const Ref item = load_value(element, after);
    checked(PySequence_SetItem(row.object.get(), index, is_lower ? as_kind(item, kind).get() : item.get()));
  }
}

void HostList::find_changed_records(const Row& row, const std::byte* changed, const Ref& found) const {
  const Element& element = layout_.type.element;
  const int64_t element_bytes = size_bytes(element);
  for (int64_t index = 0; index < row.length; ++index) {
    const int64_t at = (row.first + index) * element_bytes;
    if (std::memcmp(&bytes_[at], changed + at, element_bytes) == 0) continue;
    append(found, python_tuple(item_of(row.object.get(), index), make_bytes(&bytes_[at], element_bytes),
                               make_bytes(changed + at, element_bytes), element_object(element)));
  }
}

Ref HostList::changed_row(const Row& row, const std::byte* changed) const {
  const Element& element = layout_.type.element;
  const int64_t element_bytes = size_bytes(element);
  const int64_t start = row.first * element_bytes;
  if (row.length == 0 || std::memcmp(&bytes_[start], changed + start, row.length * element_bytes) == 0) return {};
  Ref items = checked(PyList_New(0));
  for (int64_t index = 0; index < row.length; ++index)
    append(items, load_value(element, changed + start + (index * element_bytes)));
  return items;
}

}  // namespace cudapy::bindings
