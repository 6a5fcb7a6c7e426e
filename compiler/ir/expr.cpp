#include "compiler/ir/expr.h"

#include <array>

namespace cudapy::ir {

std::string_view name_of(Op op) {
  constexpr std::array kNames = {"constant",  "value",    "slot",    "special", "address",   "+",    "-",
                                 "*",         "neg",      "/",       "//",      "%",         "**",   "<<",
                                 ">>",        "&",        "|",       "^",       "not",       "min",  "max",
                                 "abs",       "fma",      "==",      "!=",      "<",         "<=",   "add_fits",
                                 "sub_fits",  "mul_fits", "select",  "convert", "bitcast",   "math", "wrap_index",
                                 "in_bounds", "axis",     "advance", "thread",  "enter_call"};
  static_assert(kNames.size() == static_cast<size_t>(Op::EnterCall) + 1);
  return kNames[static_cast<size_t>(op)];
}

std::string name_of(Type type) {
  if (type == kThread) return "thread";
  return std::string(cudapy::name_of(type.scalar)) + (type.is_pointer() ? "*" : "");
}

}  // namespace cudapy::ir
