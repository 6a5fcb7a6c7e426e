#include "compiler/check/values/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/ir/module.h"
#include "compiler/ir/rewrite.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

/// So much text costs as much as one item of a tuple, or one operation.
constexpr size_t kTextBytes = 16;

struct Advice {
  const char* cause;
  const char* fix;
};

Advice advice_for(Work work) {
  switch (work) {
    case Work::Code: break;
    case Work::Data:
      return {"its tuples, records or strings are copied too often for their size",
              "keep large tables in arrays, and strings short"};
    case Work::Paths:
      return {"too many variables are carried along too many branches and jumps",
              "keep the values in an array, or move parts of the code into top-level functions"};
    case Work::Types:
      return {"the types of a loop's variables take too many rounds to settle",
              "start each variable with the type that it ends with, as in `s = 0.0` or `s = cp.float32(0)`"};
    case Work::Messages:
      return {"a message has too many combinations of strings and None that are chosen at run time",
              "print them in separate calls, or print numbers"};
  }
  return {"its code is copied too many times",
          "a loop over a tuple, and a call of a nested function, copy their code: loop over a range or an array, and "
          "move functions to the top level"};
}

size_t text_size(const ir::Site& site) {
  size_t size = 0;
  for (const ir::MessagePart& part : site.message) size += part.text.size() / kTextBytes;
  return size;
}

}  // namespace

size_t Budget::most_steps() const {
  return std::min(limits::kBaseSteps + limits::kStepsPerNode * syntax_nodes_, limits::kMostSteps);
}

bool Budget::spend(Work work, size_t steps) {
  steps_by_work_[static_cast<size_t>(purpose.value_or(work))] += steps;
  steps_ += steps;
  return steps_ <= limits::kBaseSteps || steps_ <= most_steps();
}

Diagnostic Budget::overrun(Span at) const {
  const auto costliest = std::max_element(steps_by_work_.begin(), steps_by_work_.end()) - steps_by_work_.begin();
  const bool merely_long = steps_ < limits::kStepsPerNode * syntax_nodes_;
  const Advice advice = merely_long ? Advice{"with its helpers, it is too long", "split it into several kernels"}
                                    : advice_for(static_cast<Work>(costliest));
  return {Problem::KernelTooLarge, at,
          fmt::format("this kernel is too large to compile in {} steps: {}", most_steps(), advice.cause), advice.fix};
}

std::optional<Diagnostic> Budget::oversize(const ir::Module& module) const {
  struct Expansion {
    Span span;
    size_t operations = 0;
  };
  std::map<const char*, Expansion> expansions;
  Expansion largest{module.kernel().span};
  size_t total = 0;
  for (const ir::Function& function : module.functions) {
    ir::ExprSet seen;
    ir::walk(function.body, [&](const ir::Stmt& stmt) {
      size_t operations = 1 + stmt.results.size() + (ir::has_site(stmt.kind) ? text_size(module.sites[stmt.site]) : 0);
      for (const ir::Expr operand : stmt.operands) {
        ++operations;
        ir::visit_once(operand, seen, [&](ir::Expr e) { operations += e->depth > 0 ? 1 : 0; });
      }
      total += operations;
      if (stmt.span.file == nullptr || stmt.span.file->name() == ir::kLibraryFile) return;
      Expansion& here = expansions.try_emplace(stmt.span.text().data(), Expansion{stmt.span}).first->second;
      here.operations += operations;
      if (here.operations > largest.operations) largest = here;
    });
  }
  const size_t most = limits::kBaseOperations + limits::kOperationsPerNode * syntax_nodes_;
  if (total <= most) return std::nullopt;
  return Diagnostic{Problem::KernelTooLarge, largest.span,
                    fmt::format("this kernel is too large: it expands to {} operations, {} of them here, and the limit "
                                "is {} for code of its length",
                                total, largest.operations, most),
                    "tuples and records are written out item by item, and a nested function at each call: keep the "
                    "data in arrays, loop over ranges, and move functions to the top level"};
}

size_t own_weight(const Value& value) {
  size_t steps = 1;
  const auto add_strings = [&](const std::vector<std::string>& strings) {
    for (const std::string& each : strings) steps += 1 + each.size() / kTextBytes;
  };
  if (const auto* text = value.get_if<Text>()) {
    for (const Text::Piece& piece : text->pieces) steps += (piece.text.size() + piece.spec.size()) / kTextBytes;
  } else if (const auto* word = value.get_if<Word>()) {
    add_strings(word->choices);
  } else if (const auto* tuple = value.get_if<Tuple>()) {
    add_strings(tuple->names);
  } else if (const auto* array = value.get_if<Array>()) {
    steps += array->axes.size();
  }
  return steps;
}

size_t weight(const Value& value) {
  size_t steps = own_weight(value);
  for (const Value& item : value.items) steps += weight(item);
  return steps;
}

}  // namespace cudapy::check
