#include "compiler/emit/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/ir/operands.h"
#include "compiler/ir/print.h"

namespace cudapy::emit {
namespace {

int width_bytes(ir::Type type) { return type.is_pointer() ? 8 : size_bytes(type.scalar); }

Scalar unsigned_of(int size) {
  if (size <= 2) return size == 1 ? Scalar::UInt8 : Scalar::UInt16;
  return size == 4 ? Scalar::UInt32 : Scalar::UInt64;
}

/// A type from which a slot can be read both as `a` and as `b`.
ir::Type covering(ir::Type a, ir::Type b) {
  if (a == b || a.is_pointer()) return a;
  if (b.is_pointer()) return b;
  if (a.is_integer() && b.is_integer()) return width_bytes(b) > width_bytes(a) ? b : a;
  return {unsigned_of(std::max(width_bytes(a), width_bytes(b)))};
}

std::string launch_member(uint32_t slot) {
  if (slot >= ir::kStepSlot) throw InternalError("a form for reading has steps");
  if (slot < ir::kExtentSlot) return std::array{"status", "tag", "stack_bytes", "shared_bytes"}[slot];
  const uint32_t place = slot - ir::kExtentSlot;
  return fmt::format("{}[{}]", std::array{"threads", "block", "origin"}[place / 3], place % 3);
}

}  // namespace

std::string readable_slot_name(const ir::Module& module, uint32_t slot) {
  for (const ir::Input& input : module.inputs) {
    if (input.type.kind == DataType::Kind::Array && input.type.rank == 1 && slot == input.extent_slot(0))
      return input.name + "_size";
  }
  std::string name = ir::slot_name(module, slot);
  if (const size_t bracket = name.rfind('['); bracket != std::string::npos && name.find('.') < bracket)
    name.erase(bracket, 1);
  return name;
}

Parameters::Parameters(const Context& context, std::string reports, Names& names)
    : prelude_(context.prelude), reports_(std::move(reports)) {
  const ir::Module& module = context.module;
  if (context.reports_syncs) {
    note_read(ir::kStatusSlot, ir::pointer_to(Scalar::UInt8));
    note_read(ir::kTagSlot, ir::kUInt64);
  }
  scan(module.kernel().body);
  if (!reports_.empty()) by_slot_.erase(ir::kStatusSlot);
  if (context.for_reading) {
    prelude_.need(Part::Launch);
    launch_ = names.fresh("launch");
    by_slot_.erase(by_slot_.begin(), by_slot_.lower_bound(ir::kScratchSlot));  // A grid's counter stays a parameter.
  }
  for (auto& [slot, parameter] : by_slot_)
    parameter.name = names.fresh(context.for_reading ? readable_slot_name(module, slot) : ir::slot_name(module, slot));
  // `__restrict__` lets a compiler keep written memory in registers across a barrier, where other threads change it.
  const bool communicates = threads_communicate(module);
  for (const uint32_t slot : module.restricted_slots) {
    const auto found = by_slot_.find(slot);
    if (found == by_slot_.end() || !found->second.type.is_pointer()) continue;
    found->second.restricted = found->second.only_loaded || !communicates;
  }
}

void Parameters::scan(const ir::Block& block) {
  for (const ir::Stmt& stmt : block.statements) {
    const bool plain_load = stmt.kind == ir::Kind::Load && !stmt.is_volatile;
    if (plain_load) scan_loaded_address(ir::Access(stmt).pointer());
    for (size_t i = plain_load ? 1 : 0; i < stmt.operands.size(); ++i) scan_value(stmt.operands[i]);
    for (const ir::Block& inner : stmt.blocks) scan(inner);
  }
  for (const ir::Expr yielded : block.yields) scan_value(yielded);
}

void Parameters::scan_value(ir::Expr e) {
  if (!scanned_.insert(e)) return;
  if (e->op == ir::Op::Slot) note_read(static_cast<uint32_t>(e->payload), e->type).only_loaded = false;
  for (const ir::Expr operand : e->operands) scan_value(operand);
}

void Parameters::scan_loaded_address(ir::Expr pointer) {
  for (; derives_pointer(pointer); pointer = (*pointer)[0]) {
    if (pointer->op == ir::Op::Advance) scan_value((*pointer)[1]);
  }
  if (pointer->op == ir::Op::Slot) {
    note_read(static_cast<uint32_t>(pointer->payload), pointer->type);
  } else {
    scan_value(pointer);
  }
}

Parameters::Parameter& Parameters::note_read(uint32_t slot, ir::Type type) {
  Parameter& parameter = by_slot_.try_emplace(slot, Parameter{.type = type}).first->second;
  parameter.type = covering(parameter.type, type);
  return parameter;
}

std::vector<KernelParameter> Parameters::layout() const {
  std::vector<KernelParameter> result;
  for (const auto& [slot, parameter] : by_slot_) {
    result.push_back({slot, static_cast<uint32_t>(width_bytes(parameter.type))});
  }
  return result;
}

std::vector<std::string> Parameters::declarations() const {
  std::vector<std::string> result;
  if (!launch_.empty()) result.push_back("cpy::Launch " + launch_);
  for (const auto& [slot, parameter] : by_slot_) {
    result.push_back(fmt::format("{}{}{} {}", parameter.is_const() ? "const " : "", type_name(parameter.type, prelude_),
                                 parameter.restricted ? " __restrict__" : "", parameter.name));
  }
  return result;
}

std::string Parameters::status() const {
  if (reports_.empty()) return launch_ + ".status";
  return fmt::format("&{}[{} - 1].status", reports_, read(ir::kTagSlot, ir::kUInt64).code);
}

Text Parameters::read(uint32_t slot, ir::Type type) const {
  if (slot == ir::kStatusSlot && !by_slot_.contains(slot)) return {"(u8*)" + status(), Precedence::Unary};
  if (slot < ir::kScratchSlot && !launch_.empty()) {
    const Text member{launch_ + "." + launch_member(slot)};
    return slot == ir::kTagSlot || type == ir::kInt64 ? member : call(type_name(type, prelude_), {member});
  }
  const Parameter& parameter = by_slot_.at(slot);
  Text value{parameter.name};
  if (type == parameter.type) return value;
  const std::string name = type_name(type, prelude_);
  if (type.is_pointer()) {
    return {fmt::format("({}{}){}", parameter.is_const() ? "const " : "", name, value.code), Precedence::Unary};
  }
  if (parameter.type.is_pointer()) value = call("u64", {value});
  if (type.is_integer()) return call(name, {value});
  const Scalar bits = unsigned_of(width_bytes(type));
  value = call(type_name({bits}, prelude_), {value});
  if (type.is_bool()) return convert(value, bits, Scalar::Bool, prelude_);
  return call(fmt::format("cpy::bit_cast<{}>", name), {value});
}

bool Parameters::points_to_const(ir::Expr pointer) const {
  const ir::Expr root = root_of(pointer);
  return root->op == ir::Op::Slot && by_slot_.at(static_cast<uint32_t>(root->payload)).is_const();
}

}  // namespace cudapy::emit
