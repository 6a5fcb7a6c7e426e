#include "compiler/ir/print.h"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <unordered_map>

#include "common/stack.h"
#include "compiler/ir/node_map.h"

namespace cudapy::ir {
namespace {

constexpr std::array kSpecials = {"index",          "gridsize",      "threadIdx",     "blockIdx",
                                  "blockDim",       "gridDim",       "laneid",        "current_thread",
                                  "real.threadIdx", "real.blockIdx", "real.blockDim", "real.gridDim"};
constexpr std::array kKinds = {"let",   "allocate", "load",        "store",    "atomic", "sync", "call",
                               "check", "fail",     "check_stack", "print",    "poll",   "if",   "scope",
                               "for",   "loop",     "exit",        "continue", "return"};
constexpr std::array kSyncs = {"barrier",      "barrier_count",   "barrier_and",      "barrier_or",  "warp_barrier",
                               "shuffle",      "shuffle_up",      "shuffle_down",     "shuffle_xor", "ballot",
                               "vote_any",     "vote_all",        "vote_equal",       "match_any",   "match_all",
                               "active_mask",  "multiply_tiles",  "has_matrix_units", "copy_ahead",  "end_copies",
                               "await_copies", "multiply_narrow", "await_products",   "fence_block", "fence_device",
                               "fence_system", "sleep",           "try_lock",         "unlock"};
static_assert(kSpecials.size() == static_cast<size_t>(Special::RealGridDim) + 1);
static_assert(kKinds.size() == static_cast<size_t>(Kind::Return) + 1);
static_assert(kSyncs.size() == static_cast<size_t>(SyncOp::Unlock) + 1);

// A shared expression is spelled out at each use, unless that would make the text grow exponentially.
constexpr size_t kLongestRepeated = 240;

class Printer {
 public:
  explicit Printer(const Module& module) : module_(module) {}

  std::string run(std::span<const Function> functions) {
    for (const uint32_t slot : module_.restricted_slots) line(0, "restricted " + slot_name(module_, slot));
    for (const Function& function : functions) {
      text_ += fmt::format("{}function {}({})\n", text_.empty() ? "" : "\n", function.name, define(function.params));
      block(function.body, 1);
    }
    return std::move(text_);
  }

 private:
  std::string define(const std::vector<Expr>& values) {
    std::string text;
    for (const Expr value : values) {
      const std::string& name = spelled_[value] = fmt::format("{}%{}", value->name, value_count_++);
      text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", name, name_of(value->type));
    }
    return text;
  }

  std::string list(const std::vector<Expr>& exprs) {
    std::string text;
    for (const Expr e : exprs) text += (text.empty() ? "" : ", ") + expr(e);
    return text;
  }

  static std::string constant(Expr e) {
    if (const auto real = as_real(e)) {
      return e->type == kFloat32 ? fmt::format("{:#}f", static_cast<float>(*real)) : fmt::format("{:#}", *real);
    }
    if (e->type.is_bool()) return e->payload != 0 ? "true" : "false";
    if (is_signed(e->type.scalar)) return std::to_string(static_cast<int64_t>(e->payload));
    return std::to_string(e->payload) + "u";
  }

  std::string spell(Expr e) {
    const std::string_view proof = e->proven ? "!" : "";
    switch (e->op) {
      case Op::Constant: return constant(e);
      case Op::Value: return e->name + "%undefined";
      case Op::Slot: return slot_name(module_, static_cast<uint32_t>(e->payload));
      case Op::Address: return "@" + module_.globals[e->payload].name;
      case Op::Special: {
        const std::string name = kSpecials[static_cast<size_t>(e->special())];
        return e->special() == Special::Lane || e->special() == Special::Thread ? name : name + "." + "xyz"[e->axis()];
      }
      case Op::Convert: return fmt::format("{}({})", name_of(e->type), list(e->operands));
      case Op::Bitcast: return fmt::format("bitcast<{}>({})", name_of(e->type), list(e->operands));
      case Op::Math: return fmt::format("{}({})", describe(e->math()).name, list(e->operands));
      case Op::MakeThread: return fmt::format("thread({})", list({e->operands.begin() + 3, e->operands.end()}));
      default: break;
    }
    const std::string_view name = name_of(e->op);
    if (std::isalpha(name[0]) != 0) return fmt::format("{}{}({})", name, proof, list(e->operands));
    const std::string left = expr((*e)[0]);
    return fmt::format("({} {}{} {})", left, name, proof, expr((*e)[1]));
  }

  std::string expr(Expr e) {
    if (const auto found = spelled_.find(e); found != spelled_.end()) return found->second;
    std::string text = spell(e);
    if (text.size() <= kLongestRepeated) return spelled_[e] = text;
    const std::string& name = spelled_[e] = fmt::format("#{}", value_count_++);
    return fmt::format("({} := {})", name, text);
  }

  std::string detail(const Stmt& stmt) {
    switch (stmt.kind) {
      case Kind::Allocate: return fmt::format(" {}", stmt.count);
      case Kind::Load:
      case Kind::Store:
        return fmt::format("{}{}", stmt.misaligned ? ".misaligned" : "", stmt.is_volatile ? ".volatile" : "");
      case Kind::Atomic: return fmt::format(".{}", name_of(stmt.atomic));
      case Kind::Sync:
        return fmt::format(".{}{}", kSyncs[static_cast<size_t>(stmt.sync)], stmt.site != kNoSite ? ".with_site" : "");
      case Kind::Call: return " " + module_.functions[stmt.callee].name;
      case Kind::Check:
      case Kind::Fail: return "." + module_.sites[stmt.site].exception;
      case Kind::If:
        return stmt.update == 0              ? ""
               : stmt.update == kThreadsMeet ? ".update"
                                             : fmt::format(".update({})", stmt.update);
      case Kind::Scope:
      case Kind::For:
      case Kind::Loop:
      case Kind::Exit:
      case Kind::Continue:
        return fmt::format("{}{} L{}", stmt.proven ? "!" : "", stmt.no_unroll ? ".no_unroll" : "",
                           labels_.try_emplace(stmt.label, labels_.size()).first->second);
      default: return "";
    }
  }

  void line(size_t depth, const std::string& text) { text_ += std::string(2 * depth, ' ') + text + "\n"; }

  void block(const Block& body, size_t depth) {
    for (const Stmt& stmt : body.statements) {
      std::string text = kKinds[static_cast<size_t>(stmt.kind)] + detail(stmt);
      if (!stmt.operands.empty()) text += " " + list(stmt.operands);
      if (!stmt.params.empty()) text += " with " + define(stmt.params);
      line(depth, stmt.results.empty() ? text : define(stmt.results) + " = " + text);
      for (const Block& inner : stmt.blocks) {
        if (&inner != stmt.blocks.data() && inner.statements.size() + inner.yields.size() > 0) line(depth, "else");
        block(inner, depth + 1);
      }
    }
    if (!body.yields.empty()) line(depth, "yield " + list(body.yields));
  }

  const Module& module_;
  std::string text_;
  NodeMap<std::string> spelled_;
  std::unordered_map<Label, size_t> labels_;
  int value_count_ = 0;
};

std::string input_slot_name(const Input& input, uint32_t slot) {
  const int part = static_cast<int>(slot - input.slot);
  const int rank = input.type.rank;
  if (part == 0) return input.name;
  if (input.type.kind == DataType::Kind::Array) {
    return fmt::format("{}.{}[{}]", input.name, part <= rank ? "shape" : "strides", (part - 1) % rank);
  }
  if (input.type.kind == DataType::Kind::Ragged) {
    return part < 3 ? input.name + (part == 1 ? ".size" : ".rows")
                    : fmt::format("{}.offsets[{}]", input.name, part - 3);
  }
  return input.type.element.record != nullptr ? fmt::format("{}.word[{}]", input.name, part) : input.name + ".imag";
}

}  // namespace

std::string print(const Module& module, std::span<const Function> functions) {
  return with_stack(stack_bytes_for(module), [&] { return Printer(module).run(functions); });
}

std::string slot_name(const Module& module, uint32_t slot) {
  constexpr std::array<std::string_view, kFirstInputSlot> kReserved = {
      "status",  "tag",     "stack_bytes", "shared_bytes", "threads.x", "threads.y", "threads.z", "block.x",
      "block.y", "block.z", "origin.x",    "origin.y",     "origin.z",  "step",      "scratch"};
  if (slot < kFirstInputSlot) return std::string(kReserved[slot]);
  for (const Input& input : module.inputs) {
    if (slot >= input.slot && slot - input.slot < slot_count(input.type)) return input_slot_name(input, slot);
  }
  return fmt::format("slot{}", slot);
}

}  // namespace cudapy::ir
