#include "compiler/emit/statements.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/records.h"
#include "compiler/ir/operands.h"
#include "compiler/support/limits.h"

namespace cudapy::emit {
namespace {

static_assert(limits::kFaultValues == cpy::kMaxFaultValues);

using ir::Expr;
using ir::Stmt;
using ir::SyncOp;

std::string_view sync_function(SyncOp op) {
  switch (op) {
    case SyncOp::Barrier: return "__syncthreads";
    case SyncOp::BarrierCount: return "__syncthreads_count";
    case SyncOp::BarrierAnd: return "__syncthreads_and";
    case SyncOp::BarrierOr: return "__syncthreads_or";
    case SyncOp::WarpBarrier: return "__syncwarp";
    case SyncOp::Shuffle: return "__shfl_sync";
    case SyncOp::ShuffleUp: return "__shfl_up_sync";
    case SyncOp::ShuffleDown: return "__shfl_down_sync";
    case SyncOp::ShuffleXor: return "__shfl_xor_sync";
    case SyncOp::Ballot: return "__ballot_sync";
    case SyncOp::VoteAny: return "__any_sync";
    case SyncOp::VoteAll: return "__all_sync";
    case SyncOp::VoteEqual: return "__uni_sync";
    case SyncOp::MatchAny: return "__match_any_sync";
    case SyncOp::MatchAll: return "cpy::match_all";
    case SyncOp::ActiveMask: return "__activemask";
    case SyncOp::FenceBlock: return "__threadfence_block";
    case SyncOp::FenceDevice: return "__threadfence";
    case SyncOp::FenceSystem: return "__threadfence_system";
    case SyncOp::Sleep: return "__nanosleep";
    case SyncOp::TryLock: return "cpy::try_lock";
    case SyncOp::Unlock: return "cpy::unlock";
  }
  throw InternalError("unknown synchronisation");
}

}  // namespace

void SimpleStatements::define(Expr result, const Text& value) {
  expressions_.bind(result, expressions_.declare(result->type, result->name, value.code));
}

void SimpleStatements::finish(const Stmt& stmt, const Text& value) {
  if (!stmt.results.empty() && expressions_.is_used(stmt.results[0])) {
    define(stmt.results[0], value);
  } else {
    lines_.add(value.code + ";");
  }
}

Text SimpleStatements::address(const Stmt& stmt, size_t offset) {
  Text sum = expressions_.print(ir::Access(stmt).pointer());
  if (ir::as_integer(ir::Access(stmt).index()) != 0)
    sum = binary(sum, "+", Precedence::Sum, expressions_.print(ir::Access(stmt).index()));
  return offset == 0 ? sum : binary(sum, "+", Precedence::Sum, {std::to_string(offset)});
}

Text SimpleStatements::element(const Stmt& stmt) {
  const Text pointer = expressions_.print(ir::Access(stmt).pointer());
  return {
      fmt::format("{}[{}]", pointer.within(Precedence::Primary), expressions_.print(ir::Access(stmt).index()).code)};
}

void SimpleStatements::let(const Stmt& stmt) {
  define(ir::Let(stmt).name(), expressions_.print(ir::Let(stmt).value()));
}

void SimpleStatements::allocate(const Stmt& stmt) {
  const Expr array = stmt.results[0];
  const std::string name = names_.fresh(array->name);
  lines_.add(fmt::format("__align__(16) {} {}[{}];", element_name(array->type.scalar, prelude_), name,
                         std::max(stmt.count, 1U)));
  expressions_.bind(array, name);
}

void SimpleStatements::load(const Stmt& stmt) {
  const bool one_by_one = stmt.misaligned || stmt.is_volatile;
  const size_t count = stmt.results.size();
  std::string pack;
  if (one_by_one || count > 1) prelude_.need(Part::Memory);
  if (!one_by_one && count > 1) {
    const Text from = address(stmt);
    pack = names_.fresh("");
    lines_.add(fmt::format("const auto {} = cpy::load<{}>({});", pack, count, from.code));
  }
  for (size_t i = 0; i < count; ++i) {
    Text value;
    if (one_by_one) {
      value = call(fmt::format("cpy::load_{}{}", stmt.is_volatile ? "volatile" : "misaligned",
                               stmt.is_volatile && stmt.misaligned ? "_misaligned" : ""),
                   {address(stmt, i)});
    } else {
      value = count == 1 ? element(stmt) : Text{fmt::format("{}[{}]", pack, i)};
    }
    const Expr result = stmt.results[i];
    define(result, result->type.is_bool() ? convert(value, Scalar::UInt8, Scalar::Bool, prelude_) : value);
  }
}

void SimpleStatements::store(const Stmt& stmt) {
  std::vector<Text> values = expressions_.print(ir::Access(stmt).values());
  if (!stmt.misaligned && values.size() == 1) {
    lines_.add(fmt::format("{} = {};", element(stmt).code, values[0].code));
    return;
  }
  prelude_.need(Part::Memory);
  if (stmt.misaligned) {
    for (size_t i = 0; i < values.size(); ++i) {
      lines_.add(call("cpy::store_misaligned", {address(stmt, i), values[i]}).code + ";");
    }
    return;
  }
  values.insert(values.begin(), address(stmt));
  lines_.add(call("cpy::store", values).code + ";");
}

void SimpleStatements::atomic(const Stmt& stmt) {
  prelude_.need(Part::Atomics);
  std::vector<Text> arguments = expressions_.print(ir::Access(stmt).values());
  arguments.insert(arguments.begin(), address(stmt));
  const ir::Op root = ir::Access(stmt).root()->op;
  const bool may_be_local = context_.has_local_arrays && root != ir::Op::Slot && root != ir::Op::Address;
  finish(stmt,
         call(fmt::format("cpy::atomic{}<cpy::{}>", may_be_local ? "_or_local" : "", name_of(stmt.atomic)), arguments));
}

void SimpleStatements::sync(const Stmt& stmt) {
  const Text value = call(sync_function(stmt.sync), expressions_.print(stmt.operands));
  if (stmt.sync == SyncOp::MatchAll) prelude_.need(Part::Cooperation);
  if (stmt.sync == SyncOp::TryLock) prelude_.need(Part::Atomics);
  if (context_.reports_syncs && stmt.site != ir::kNoSite) {
    lines_.add(fmt::format("cpy::sync_site({});", stmt.site));
  }
  finish(stmt, value);
}

void SimpleStatements::call_helper(const Stmt& stmt) {
  const Text value = call(context_.helpers[stmt.callee].name, expressions_.print(stmt.operands));
  if (stmt.results.size() <= 1) return finish(stmt, value);
  const std::string results = names_.fresh("");
  lines_.add(fmt::format("const auto {} = {};", results, value.code));
  for (size_t i = 0; i < stmt.results.size(); ++i) {
    if (expressions_.is_used(stmt.results[i])) define(stmt.results[i], {fmt::format("{}.r{}", results, i)});
  }
}

std::string SimpleStatements::record(std::string_view function, const Stmt& stmt) {
  std::vector<Text> arguments = {expressions_.print(ir::Reporter(stmt).thread()), {std::to_string(stmt.site)}};
  for (const Expr e : ir::Reporter(stmt).values()) {
    const Scalar scalar = e->type.scalar;
    const Text value = expressions_.print(e);
    arguments.push_back(convert(value, scalar, is_half(scalar) ? Scalar::Float32 : scalar, prelude_));
  }
  return call(function, arguments).code + ";";
}

std::string SimpleStatements::failure(const Stmt& stmt) {
  if (ir::Reporter(stmt).values().size() > cpy::kMaxFaultValues) {
    throw InternalError("a fault has more values than its record holds");
  }
  prelude_.need(Part::Fault);
  return fmt::format("{}  // {}", record("cpy::fail", stmt), identifier(context_.module.sites[stmt.site].exception));
}

void SimpleStatements::check(const Stmt& stmt) {
  const Text violated = expressions_.print_negated(ir::Check(stmt).condition());
  lines_.add(fmt::format("if ({}) {}", violated.code, failure(stmt)));
}

void SimpleStatements::fail(const Stmt& stmt) { lines_.add(failure(stmt)); }

void SimpleStatements::check_stack(const Stmt& stmt) {
  prelude_.need(Part::Recursion);
  const Text thread = expressions_.print_named(ir::Reporter(stmt).thread());
  lines_.add(
      fmt::format("if (cpy::stack_is_full({}, {})) {}", thread.code, context_.stack_margin_bytes, failure(stmt)));
}

void SimpleStatements::print(const Stmt& stmt) {
  prelude_.need(Part::Print);
  lines_.add(record("cpy::print", stmt));
}

void SimpleStatements::poll(const Stmt& stmt, const std::string& counter) {
  prelude_.need(Part::Poll);
  std::vector<Text> arguments = {expressions_.print(ir::Reporter(stmt).thread())};
  if (!counter.empty()) arguments.push_back({counter});
  lines_.add(call("cpy::poll", arguments).code + ";");
}

}  // namespace cudapy::emit
