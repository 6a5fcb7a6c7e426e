#include "compiler/check/check.h"

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/overflow.h"
#include "compiler/check/numpy/small_arrays.h"
#include "compiler/check/records/records.h"
#include "compiler/check/relayed_host.h"
#include "compiler/check/staging/staging.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

static_assert(limits::kCheckerStackBytes < kTreeStackBytes, "the rest is for walks that take no steps");

// Moves the entries of a table that are asked for into a new one.
template <class T>
class Renumbering {
 public:
  explicit Renumbering(std::vector<T>& table) : table_(table), old_(std::exchange(table, {})), numbers_(old_.size()) {
    table_.reserve(old_.size());
  }

  uint32_t operator()(uint32_t old) {
    if (!numbers_[old]) {
      numbers_[old] = static_cast<uint32_t>(table_.size());
      table_.push_back(std::move(old_[old]));
    }
    return *numbers_[old];
  }

 private:
  std::vector<T>& table_;
  std::vector<T> old_;
  std::vector<std::optional<uint32_t>> numbers_;
};

// Early rounds over loops and recursive functions leave functions and sites that nothing uses.
void drop_unused(ir::Module& module) {
  Renumbering functions(module.functions);
  Renumbering sites(module.sites);
  Renumbering call_sites(module.call_sites);
  for (size_t next = functions(0); next < module.functions.size(); ++next) {
    ir::walk(module.functions[next].body, [&](ir::Stmt& stmt) {
      if (stmt.kind == ir::Kind::Call) {
        stmt.callee = functions(stmt.callee);
        stmt.call_site = call_sites(stmt.call_site - 1) + 1;
      } else if (ir::has_site(stmt.kind)) {
        stmt.site = sites(stmt.site);
      }
    });
  }
}

void prepend(ir::Block& body, ir::Block opening) {
  const auto is_allocation = [](const ir::Stmt& stmt) { return stmt.kind == ir::Kind::Allocate; };
  body.statements.insert(std::find_if_not(body.statements.begin(), body.statements.end(), is_allocation),
                         std::move_iterator(opening.statements.begin()), std::move_iterator(opening.statements.end()));
}

// Where views meet, it is lost which extents theirs came from. So this asks for all, and says whether it learnt any.
bool learn_every_extent(Checker& c, Choices& choices) {
  bool has_learnt = false;
  for (const ir::Input& input : c.b.module.inputs) {
    for (int axis = 0; input.type.kind == DataType::Kind::Array && axis < input.type.rank; ++axis) {
      if (choices.extents.contains(input.extent_slot(axis))) continue;
      if (const std::optional<int64_t> extent = c.host.extent(input, axis)) {
        choices.extents[input.extent_slot(axis)] = extent;
        has_learnt = true;
      }
    }
  }
  return has_learnt;
}

// Throws Retry if other choices may cure the error.
void reconsider(Checker& c, const CompileError& error) {
  const Builder& b = c.b;
  Choices choices = b.choices;
  if (b.has_rolled_tuple || b.has_deferred_slice) {
    (b.has_rolled_tuple ? choices.unrolls_tuples : choices.slices_are_small) = true;
    throw Retry{std::move(choices)};
  }
  const Problem kind = error.diagnostic().kind;
  const bool may_need_extents =
      kind == Problem::NeedsTemporary || (kind == Problem::TypesDiffer && !b.array_marks.empty());
  if (may_need_extents && learn_every_extent(c, choices)) throw Retry{std::move(choices)};
  const bool may_be_cause =
      kind == Problem::NeedsTemporary || kind == Problem::TypesDiffer || kind == Problem::NotConstant;
  if (!may_be_cause || std::ranges::all_of(choices.extents, [](const auto& asked) { return asked.second.has_value(); }))
    return;
  Diagnostic diagnostic = error.diagnostic();
  diagnostic.kind = Problem::ExtentsNotKnown;
  diagnostic.fix = "the extents of arguments are not known without a launch: give them in a slice, as in `pos[i, :3]`";
  throw CompileError(std::move(diagnostic));
}

template <class Body>
auto run_checker(Host& host, Handle function, const Choices& choices, const Body& body) {
  Checker c(host);
  c.b.choices = choices;
  // Annotations are evaluated outside any function. They need no statements, but a mistaken one may make some.
  ir::Block block;
  std::vector<ir::Stmt> allocations;
  c.b.block = &block;
  c.b.allocations = &allocations;
  try {
    c.b.span = host.source(function).definition->span;
    return body(c, definition_of(c, Function{function}));
  } catch (const LimitExceeded& limit) {
    throw CompileError(limit.diagnostic);
  } catch (const CompileError& error) {
    reconsider(c, error);
    throw;
  }
}

template <class Body>
auto with_checker(Host& host, Handle function, const Body& body) {
  std::optional<decltype(run_checker(host, function, {}, body))> result;
  run_with_stack(kTreeStackBytes, [&](Caller& caller) {
    RelayedHost relayed(host, caller);
    for (Choices choices; !result;) {
      try {
        result.emplace(run_checker(relayed, function, choices, body));
      } catch (const Retry& retry) {
        choices = retry.choices;
        for (const auto& [array, axis] : retry.wanted)
          choices.extents[array.extent_slot(axis)] = relayed.extent(array, axis);
      }
    }
  });
  return std::move(*result);
}

}  // namespace

Checker::Checker(Host& program) : host(program), stack_base_(stack_position()) {}

void Checker::step() {
  b.spend(Work::Code, Budget::kNodeSteps);
  if (stack_base_ - stack_position() > limits::kCheckerStackBytes) {
    b.exceed(Problem::NestedTooDeeply, "this code, with the calls that lead to it, is nested too deeply",
             "assign parts of long expressions to variables, and shorten chains of `elif`");
  }
}

Frame& Checker::open_frame(const syntax::Node& node, Frame* parent, Function owner) {
  Frame& opened = frames.emplace_back(Frame{&scopes.of(node), flow.variable_count(), parent, owner});
  b.budget.admit(scopes.nodes_scanned());
  const bool is_generator = dynamic_cast<const syntax::Comprehension*>(&node) != nullptr;
  for (const Symbol& symbol : opened.scope->symbols) {
    b.spend(Work::Code, 2);
    flow.declare(&symbol, is_generator ? Flow::Life::OneIteration : Flow::Life::AsSymbol);
  }
  return opened;
}

Declaration declare(Host& host, Handle function, size_t overload) {
  return with_checker(host, function, [&](Checker& c, const Definition& definition) {
    const Typing& typing = definition.typings.at(overload);
    Declaration declaration{std::string(definition.name())};
    for (size_t i = definition.receiver ? 1 : 0; i < definition.formals.size(); ++i) {
      const Formal& formal = definition.formals[i];
      declaration.parameters.push_back({std::string(formal.name), formal.kind, typing.parameters[i], formal.optional});
    }
    declaration.returns_value =
        typing.result ? typing.result->kind != DataType::Kind::Void : c.scopes.of(*definition.node).returns_value;
    return declaration;
  });
}

ir::Module check_kernel(Host& host, Handle kernel, const std::vector<HostValue>& arguments, const Options& options,
                        size_t overload) {
  return with_checker(host, kernel, [&](Checker& c, const Definition& definition) {
    c.b.checked = options.checked;
    c.b.numba = definition.numba;
    c.b.module.fastmath = options.fastmath;
    c.b.module.reorder = options.reorder || options.fastmath || options.regroup;
    c.b.module.fuses_any = options.reorder || options.fastmath || definition.numba;
    c.b.module.checked = options.checked;
    const std::vector<syntax::Parameter>& parameters = parameters_of(*definition.node);
    const size_t first = definition.receiver ? 1 : 0;
    if (first + arguments.size() != parameters.size()) throw InternalError("a kernel is given the wrong arguments");
    std::vector<Value> values(first);
    for (const HostValue& argument : arguments)
      values.push_back(from_host(c, argument, parameters[values.size()].name.span));
    if (definition.receiver) values[0] = from_host(c, *definition.receiver, parameters[0].name.span);
    const Typing& typing = definition.typings.at(overload);
    // What is emitted outside `lower_kernel` opens the kernel.
    c.b.block->statements.clear();
    c.b.function = definition.name();
    for (size_t i = first; i < values.size(); ++i) {
      const std::optional<DataType>& type = typing.parameters[i];
      if (type && type->kind == DataType::Kind::Value && is_scalar_array(values[i]))
        values[i] = read_as_declared(c, {values[i], parameters[i].name.span}, *type);
    }
    lower_kernel(c, definition, typing, values);
    check_array_copies(c, values);
    check_list_copies(c);
    require_records_apart(c, values);
    prepend(c.b.module.kernel().body, std::move(*c.b.block));
    if (c.record_changes > 0) c.host.note_changed_record();
    drop_unused(c.b.module);
    check_overflows(c.b);
    keep_in_registers(c.b);
    if (const std::optional<Diagnostic> refusal = c.b.budget.oversize(c.b.module)) throw CompileError(*refusal);
    check_local_memory(c.b);
    return std::move(c.b.module);
  });
}

}  // namespace cudapy::check
