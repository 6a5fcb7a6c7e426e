#pragma once

#include "compiler/check/checker.h"

namespace cudapy::check {

/// A slice, row or record of a list is a view here, where Python has an object of its own. This follows the marks of
/// list_rules.h through the finished module, fails wherever a later store could tell the two apart, and removes them.
/// Whether two lists share rows is known only at launch, so for those it emits checks, which must open the kernel.
/// It tells the host which lists have their rows or records replaced.
void check_list_copies(Checker& c);

}  // namespace cudapy::check
