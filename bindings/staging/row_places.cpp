#include "bindings/staging/row_places.h"

namespace cudapy::bindings {

std::optional<std::vector<int64_t>> strides_through(const RowPlaces& rows, std::span<const int64_t> shape) {
  const size_t outer_axes = shape.size() - 1;
  std::vector<int64_t> strides(shape.size(), rows[0].stride_bytes);
  int64_t rows_per_step = 1;
  for (size_t axis = outer_axes; axis-- > 0; rows_per_step *= shape[axis]) {
    strides[axis] =
        shape[axis] > 1 ? rows[rows_per_step].offset_bytes - rows[0].offset_bytes : strides[axis + 1] * shape[axis + 1];
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    int64_t offset = rows[0].offset_bytes;
    auto rest = static_cast<int64_t>(row);
    for (size_t axis = outer_axes; axis-- > 0; rest /= shape[axis]) offset += rest % shape[axis] * strides[axis];
    if (rows[row].offset_bytes != offset || rows[row].stride_bytes != strides.back()) return std::nullopt;
  }
  return strides;
}

std::optional<int64_t> start_of_run(const RowPlaces& rows, int64_t element_bytes) {
  std::optional<int64_t> start;
  int64_t run_bytes = 0;
  for (const RowPlace& row : rows) {
    if (row.length == 0) continue;
    if (!start) start = row.offset_bytes;
    if (row.offset_bytes != *start + run_bytes || row.stride_bytes != element_bytes) return std::nullopt;
    run_bytes += row.length * element_bytes;
  }
  return start.value_or(0);
}

std::vector<int64_t> row_table(const RowPlaces& rows) {
  std::vector<int64_t> table;
  for (const RowPlace& row : rows) table.insert(table.end(), {row.offset_bytes, row.length, row.stride_bytes});
  return table;
}

}  // namespace cudapy::bindings
