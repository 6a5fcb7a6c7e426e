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

/// Calls that the checker may be inside at once, and the stack that the checker may use for them and for nested code.
constexpr size_t kCallDepth = 200;
constexpr size_t kCheckerStackBytes = size_t{4} << 20;
/// Versions of one function, each for its own types and constants.
constexpr size_t kSpecialisations = 256;
/// The checker's work on one kernel (see check/values/budget.h): for any kernel, for each expression and statement of
/// its source, and in all.
constexpr size_t kBaseSteps = 32'000'000;
constexpr size_t kStepsPerNode = 64;
constexpr size_t kMostSteps = 96'000'000;
/// Likewise the size of the IR that it leaves, in statements, operands and operators.
constexpr size_t kBaseOperations = 4'000'000;
constexpr size_t kOperationsPerNode = 16;
/// Items in a tuple, those of inner tuples included, and the depth of those.
constexpr size_t kTupleItems = 65'536;
constexpr int kTupleDepth = 64;
/// A string, with the tuple that holds it.
constexpr size_t kStringBytes = size_t{16} << 20;
/// Numbers in the message of one exception.
constexpr size_t kFaultValues = 16;
/// The elements of a small array, and the largest extent of an input that a kernel is specialised on for one.
constexpr int kSmallArrayElements = 256;
constexpr int kSmallExtent = 16;
/// A record that is held in a variable, and not in an array.
constexpr int kRecordValueBytes = 4096;
/// CUDA's own limits: on a thread's local memory, and on a block's shared memory of fixed size.
constexpr int kLocalArrayBytes = 512 << 10;
constexpr int kSharedArrayBytes = 48 << 10;
/// What the CPU device's stacks have room for: a worker's, and that of each thread of a kernel that cooperates.
constexpr int kCpuLocalArrayBytes = 31 << 20;
constexpr int kCpuFiberArrayBytes = 672 << 10;
/// A list of unknown length that has to be stored (see check/calls/streamed_lists.cpp); and one in a recursive
/// function.
constexpr int kStoredListBytes = 8 << 10;
constexpr int kRecursiveListBytes = 256;

}  // namespace cudapy::limits
