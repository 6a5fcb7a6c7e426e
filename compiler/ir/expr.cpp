#include "compiler/ir/expr.h"

#include "compiler/support/diagnostic.h"

namespace cudapy::ir {

std::string_view name_of(Op op) {
  switch (op) {
    case Op::Constant: return "constant";
    case Op::Value: return "value";
    case Op::Slot: return "slot";
    case Op::Special: return "special";
    case Op::Address: return "address";
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Neg: return "neg";
    case Op::Div: return "/";
    case Op::FloorDiv: return "//";
    case Op::FloorMod: return "%";
    case Op::Power: return "**";
    case Op::ShiftLeft: return "<<";
    case Op::ShiftRight: return ">>";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Not: return "not";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::Abs: return "abs";
    case Op::Fma: return "fma";
    case Op::Equal: return "==";
    case Op::NotEqual: return "!=";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    case Op::AddFits: return "add_fits";
    case Op::SubFits: return "sub_fits";
    case Op::MulFits: return "mul_fits";
    case Op::Select: return "select";
    case Op::Convert: return "convert";
    case Op::Bitcast: return "bitcast";
    case Op::Math: return "math";
    case Op::WrapIndex: return "wrap_index";
    case Op::InBounds: return "in_bounds";
    case Op::Axis: return "axis";
    case Op::Advance: return "advance";
    case Op::MakeThread: return "thread";
    case Op::EnterCall: return "enter_call";
  }
  throw InternalError("unknown operation");
}

std::string name_of(Type type) {
  if (type == kThread) return "thread";
  return std::string(cudapy::name_of(type.scalar)) + (type.is_pointer() ? "*" : "");
}

}  // namespace cudapy::ir
