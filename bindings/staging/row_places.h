#pragma once

// How a kernel finds the rows of a list, once each has its place on the device.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace cudapy::bindings {

struct RowPlace {
  int64_t offset_bytes = 0;
  int64_t length = 0;
  int64_t stride_bytes = 0;
};

/// Of the innermost rows, in order.
using RowPlaces = std::vector<RowPlace>;

/// The strides in bytes of the array of that shape which has these rows, if there is one.
std::optional<std::vector<int64_t>> strides_through(const RowPlaces& rows, std::span<const int64_t> shape);
/// The offset from which all the elements follow one another with no gap, if they do.
std::optional<int64_t> start_of_run(const RowPlaces& rows, int64_t element_bytes);
/// See `check::host::Storage::row_table`.
std::vector<int64_t> row_table(const RowPlaces& rows);

}  // namespace cudapy::bindings
