#pragma once

// The bounds that keep any input from exhausting the stack, the memory or the user's patience.

#include <cstddef>

namespace cudapy::limits {

constexpr size_t kSourceBytes = size_t{8} << 20;
/// Open brackets, and levels of indentation. Both are Python's own limits.
constexpr int kBrackets = 200;
constexpr int kIndents = 100;
/// Expressions that the parser may be inside at once.
constexpr int kParserDepth = 400;
/// Levels of an expression, such as the terms of a sum; also the branches of one `if`. Later walks recurse on them.
constexpr int kTreeDepth = 1000;
/// Dimensions of an array, and stars of a pointer.
constexpr int kRank = 32;
/// In a file that is read without being run: the items of all its constants, and the numbers in one struct.
constexpr size_t kConstantItems = 500'000;
constexpr size_t kStructNumbers = 1024;

}  // namespace cudapy::limits
