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

/// Calls that the checker may be inside at once, and the stack that it may use for them and for nested code.
constexpr size_t kCallDepth = 200;
constexpr size_t kCheckerStackBytes = size_t{4} << 20;
/// Versions of one function, each for its own types and constants.
constexpr size_t kSpecialisations = 256;
/// Expressions and statements lowered for one kernel, each copy made by inlining or unrolling included.
constexpr size_t kLoweringSteps = 2'000'000;
/// Items in a tuple, those of inner tuples included, and the depth of those.
constexpr size_t kTupleItems = 65'536;
constexpr int kTupleDepth = 64;
/// A record that is held in a variable, and not in an array.
constexpr int kRecordValueBytes = 4096;
/// CUDA's own limits: on a thread's local memory, and on a block's shared memory of fixed size.
constexpr int kLocalArrayBytes = 512 << 10;
constexpr int kSharedArrayBytes = 48 << 10;

}  // namespace cudapy::limits
