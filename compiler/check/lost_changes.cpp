// A variable or a tuple holds its own copy of a record, where Python would share it. A change to such a copy is
// reported if nothing reads the copy again and the original may yet be read: it was surely meant for the original.
// A copy that is read again gets a warning only if it was not written as one, and the original is then read too.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/checker.h"

namespace cudapy::check {
namespace {

/// Of the originals along a chain of copies, and of a function's divergences.
constexpr size_t kMostRemembered = 16;

const Symbol& symbol_of(Variable variable) { return variable.frame->scope->symbols[variable.symbol]; }

bool is_parameter(Variable variable) {
  const Definition* definition = variable.frame->definition;
  return definition != nullptr && variable.symbol < definition->formals.size();
}

// The first of them that may be read after the current expression, here or by a caller.
const Variable* first_in_use(const Checker& c, const std::vector<Variable>& variables) {
  const auto found = std::find_if(variables.begin(), variables.end(), [&](Variable variable) {
    return variable.frame != c.frame || (is_parameter(variable) && !c.frame->is_kernel) ||
           symbol_of(variable).is_live_at(c.b.span.end);
  });
  return found != variables.end() ? &*found : nullptr;
}

bool is_never_read_again(const Checker& c, Variable variable) {
  return variable.frame == c.frame && c.frame->statement_end &&
         !symbol_of(variable).is_live_at(*c.frame->statement_end);
}

void note_divergence(Checker& c, Variable copy, const std::vector<Variable>& originals) {
  std::vector<Frame::Divergence>& known = c.frame->divergences;
  for (const Variable original : originals) {
    const auto same = [&](const Frame::Divergence& each) { return each.copy == copy && each.original == original; };
    if (known.size() < kMostRemembered && std::none_of(known.begin(), known.end(), same))
      known.push_back({copy, original, c.b.span});
  }
}

void report(Checker& c, Span copy, std::string_view subject, Variable original, bool as_error) {
  const std::string_view name = symbol_of(original).name;
  std::string message =
      fmt::format("this change is lost: {} is a copy of a record, or a part of one, in `{}`", subject, name);
  std::string fix = fmt::format("change it through `{}` itself, or assign the changed copy back to it", name);
  if (as_error) c.b.fail(c.b.span, std::move(message), std::move(fix), {{copy, "the copy is made here"}});
  c.b.warn(c.b.span, std::move(message), std::move(fix));
}

}  // namespace

const Frame::Copy* copy_in(Variable variable) {
  const auto found = variable.frame->copies.find(variable.symbol);
  return found != variable.frame->copies.end() ? &found->second : nullptr;
}

void note_copy(Variable variable, const Operand& value) {
  Home all = copy_of(value.home);
  std::vector<Variable>& originals = all.copied_from;
  if (std::find(originals.begin(), originals.end(), variable) != originals.end()) return;
  for (const Variable original : value.home.variables) {
    if (const Frame::Copy* copy = copy_in(original)) add_copied(all, {.copied_from = copy->originals});
  }
  std::erase(originals, variable);
  originals.resize(std::min(originals.size(), kMostRemembered));
  variable.frame->copies.erase(variable.symbol);
  std::erase_if(variable.frame->divergences, [&](const Frame::Divergence& each) { return each.original == variable; });
  if (originals.empty() || !holds_changeable(value.value)) return;
  const bool is_plain = value.node != nullptr && !value.node->is<syntax::Call>();
  variable.frame->copies[variable.symbol] = {std::move(originals), value.span, is_plain};
}

void note_returned_copy(Checker& c, const Home& result) {
  for (const Frame::Divergence& each : std::vector(c.frame->divergences)) {
    if (is_parameter(each.original) && !c.frame->is_kernel) warn_if_diverged(c, each.original);
  }
  Home all{.copied_from = result.copied_from};
  for (const Variable variable : result.variables) {
    const Frame::Copy* copy = copy_in(variable);
    if (variable.frame != c.frame) add_copied(all, {.copied_from = {variable}});
    if (copy != nullptr && !copy->is_plain) add_copied(all, {.copied_from = copy->originals});
  }
  std::erase_if(all.copied_from, [&](Variable each) { return each.frame == c.frame && !is_parameter(each); });
  if (!all.copied_from.empty()) add_copied(c.returned_copies[c.frame->definition], all);
}

void add_returned_copies(Checker& c, Home& home, const Definition& callee, const std::vector<Operand>& arguments) {
  const auto found = c.returned_copies.find(&callee);
  if (found == c.returned_copies.end()) return;
  for (const Variable variable : found->second.copied_from) {
    const bool is_argument = variable.frame->definition == &callee;
    add_copied(home, is_argument ? arguments[variable.symbol].home : Home{.copied_from = {variable}});
  }
}

void warn_if_diverged(Checker& c, Variable read) {
  std::erase_if(c.frame->divergences, [&](const Frame::Divergence& each) {
    if (each.original != read) return false;
    c.b.warn(each.change,
             fmt::format("`{}` is a copy, so this change does not reach `{}` as it would in Python",
                         symbol_of(each.copy).name, symbol_of(read).name),
             "change the record where it is; if a copy is meant, make it with a plain assignment, as in `r = q`");
    return true;
  });
}

void forget_divergence(Checker& c, const Home& assigned) {
  std::erase_if(c.frame->divergences, [&](const Frame::Divergence& each) {
    return std::find(assigned.variables.begin(), assigned.variables.end(), each.copy) != assigned.variables.end();
  });
}

void report_lost_change(Checker& c, const Operand& place, Change change) {
  const Home& home = place.home;
  const bool assigns = change == Change::ByAssignment;
  if (const Variable* original = first_in_use(c, home.copied_from)) {
    report(c, place.span, quoted(place.span), *original, assigns && home.variables.empty());
  } else if (assigns && home.variables.empty()) {
    c.b.warn(c.b.span, fmt::format("this change is lost: no variable holds {}", quoted(place.span, "the record")),
             "assign the record to a variable, and change that");
  }
  for (const Variable variable : home.variables) {
    const Frame::Copy* copy = copy_in(variable);
    // `r = q` is the way to get a copy for a method to work on.
    if (copy == nullptr || (copy->is_plain && !assigns)) continue;
    const Variable* original = first_in_use(c, copy->originals);
    if (original == nullptr) continue;
    if (is_never_read_again(c, variable)) {
      report(c, copy->span, fmt::format("`{}`", symbol_of(variable).name), *original,
             assigns && !copy->is_plain && home.variables.size() == 1);
    } else if (!copy->is_plain) {
      note_divergence(c, variable, copy->originals);
    }
  }
}

}  // namespace cudapy::check
