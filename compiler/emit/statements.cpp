#include "compiler/emit/body.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/records.h"
#include "compiler/ir/operands.h"
#include "compiler/support/limits.h"

namespace cudapy::emit {
namespace {

static_assert(limits::kFaultValues == cpy::kMaxFaultValues);

using ir::Expr;
using ir::Kind;
using ir::Stmt;
using ir::SyncOp;

// In the order of `SyncOp`.
constexpr std::array kSyncFunctions = {
    "__syncthreads",       "__syncthreads_count",   "__syncthreads_and",   "__syncthreads_or",
    "__syncwarp",          "__shfl_sync",           "__shfl_up_sync",      "__shfl_down_sync",
    "__shfl_xor_sync",     "__ballot_sync",         "__any_sync",          "__all_sync",
    "__uni_sync",          "cpy::match_any",        "cpy::match_all",      "__activemask",
    "cpy::multiply_tiles", "cpy::has_matrix_units", "cpy::copy_ahead",     "cpy::end_copies",
    "cpy::await_copies",   "cpy::multiply_narrow",  "cpy::await_products", "__threadfence_block",
    "__threadfence",       "__threadfence_system",  "cpy::pause",          "cpy::try_lock",
    "cpy::unlock"};
static_assert(kSyncFunctions.size() == static_cast<size_t>(SyncOp::Unlock) + 1);

class SimpleWriter {
 public:
  SimpleWriter(const Context& context, Expressions& expressions, Names& names, Lines& lines)
      : context_(context), prelude_(context.prelude), expressions_(expressions), names_(names), lines_(lines) {}

  void write(const Stmt& stmt, const std::string& counter) {
    switch (stmt.kind) {
      case Kind::Let: return define(ir::Let(stmt).name(), expressions_.print_loosely(ir::Let(stmt).value()));
      case Kind::Allocate: return allocate(stmt);
      case Kind::Load: return load(stmt);
      case Kind::Store: return store(stmt);
      case Kind::Atomic: return atomic(stmt);
      case Kind::Sync: return sync(stmt);
      case Kind::Call: return call_helper(stmt);
      case Kind::Check: return check(stmt);
      case Kind::Fail: return lines_.add(failure(stmt));
      case Kind::CheckStack: return check_stack(stmt);
      case Kind::Print: return print(stmt);
      case Kind::Poll: return poll(stmt, counter);
      default: throw InternalError("a kind of statement is not written");
    }
  }

 private:
  void define(Expr result, const Text& value) {
    expressions_.bind(result, expressions_.declare(result->type, result->name, value.code));
  }

  /// Defines the statement's one result as `value`, or only evaluates that if there is none.
  void finish(const Stmt& stmt, const Text& value) {
    if (!stmt.results.empty() && expressions_.is_used(stmt.results[0])) {
      define(stmt.results[0], value);
    } else {
      lines_.add(value.code + ";");
    }
  }

  /// Of the element that an access names, or of the one `offset` further on.
  Text address(const Stmt& stmt, size_t offset = 0) {
    Text sum = expressions_.print(ir::Access(stmt).pointer());
    if (ir::as_integer(ir::Access(stmt).index()) != 0)
      sum = binary(sum, "+", Precedence::Sum, expressions_.print_loosely(ir::Access(stmt).index()));
    return offset == 0 ? sum : binary(sum, "+", Precedence::Sum, {std::to_string(offset)});
  }

  Text element(const Stmt& stmt) {
    const Text pointer = expressions_.print(ir::Access(stmt).pointer());
    return {fmt::format("{}[{}]", pointer.within(Precedence::Primary),
                        expressions_.print_loosely(ir::Access(stmt).index()).code)};
  }

  void allocate(const Stmt& stmt) {
    const Expr array = stmt.results[0];
    const std::string name = names_.fresh(array->name);
    lines_.add(fmt::format("__align__(16) {} {}[{}];", element_name(array->type.scalar, prelude_), name,
                           std::max(stmt.count, 1U)));
    expressions_.bind(array, name);
  }

  void load(const Stmt& stmt) {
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
      if (result->type.is_bool()) value = convert(value, Scalar::UInt8, Scalar::Bool, prelude_);
      !one_by_one&& expressions_.may_defer(result) ? expressions_.bind(result, value) : define(result, value);
    }
  }

  void store(const Stmt& stmt) {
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

  void atomic(const Stmt& stmt) {
    std::vector<Text> arguments = expressions_.print(ir::Access(stmt).values());
    arguments.insert(arguments.begin(), address(stmt));
    const ir::Op root = ir::Access(stmt).root()->op;
    const bool may_be_local = context_.has_local_arrays && root != ir::Op::Slot && root != ir::Op::Address;
    const ir::Type type = ir::Access(stmt).value()->type;
    const bool is_cudas = stmt.atomic == ir::AtomicOp::Add && type.scalar == ir::Access(stmt).element() &&
                          (type.bits() == 32 || type == ir::kUInt64);
    if (context_.for_reading && is_cudas && !may_be_local) return finish(stmt, call("atomicAdd", arguments));
    prelude_.need(Part::Atomics);
    finish(stmt, call(fmt::format("cpy::atomic{}<cpy::{}>", may_be_local ? "_or_local" : "", name_of(stmt.atomic)),
                      arguments));
  }

  void sync(const Stmt& stmt) {
    std::string function = kSyncFunctions[static_cast<size_t>(stmt.sync)];
    std::span<const Expr> operands = stmt.operands;
    if (stmt.sync >= SyncOp::CopyAhead && stmt.sync <= SyncOp::AwaitProducts) {
      prelude_.need(Part::Matrix);
      std::vector<std::string> constants;
      for (; !operands.empty() && operands[0]->op == ir::Op::Constant; operands = operands.subspan(1))
        constants.push_back(expressions_.print(operands[0]).code);
      if (!constants.empty()) function += fmt::format("<{}>", join(constants));
    }
    const Text value = call(function, expressions_.print(operands));
    if (stmt.sync == SyncOp::MatchAny || stmt.sync == SyncOp::MatchAll || stmt.sync == SyncOp::Sleep ||
        stmt.sync == SyncOp::HasMatrixUnits)
      prelude_.need(Part::Cooperation);
    if (stmt.sync == SyncOp::TryLock) prelude_.need(Part::Atomics);
    if (context_.reports_syncs && stmt.site != ir::kNoSite) {
      lines_.add(fmt::format("cpy::sync_site({});", stmt.site));
    }
    if (stmt.results.size() <= 1) return finish(stmt, value);
    const std::string all = names_.fresh("");
    lines_.add(fmt::format("const auto {} = {};", all, value.code));
    for (size_t i = 0; i < stmt.results.size(); ++i) define(stmt.results[i], {fmt::format("{}.at[{}]", all, i)});
  }

  void call_helper(const Stmt& stmt) {
    const Text value = call(context_.helpers[stmt.callee].name, expressions_.print(stmt.operands));
    if (stmt.results.size() <= 1) return finish(stmt, value);
    const std::string results = names_.fresh("");
    lines_.add(fmt::format("const auto {} = {};", results, value.code));
    for (size_t i = 0; i < stmt.results.size(); ++i) {
      if (expressions_.is_used(stmt.results[i])) define(stmt.results[i], {fmt::format("{}.r{}", results, i)});
    }
  }

  /// A call of the prelude's `function` with the thread, the site and the values that follow the thread.
  std::string record(std::string_view function, const Stmt& stmt) {
    std::vector<Text> arguments = {expressions_.print(ir::Reporter(stmt).thread()), {std::to_string(stmt.site)}};
    for (const Expr e : ir::Reporter(stmt).values()) {
      const Scalar scalar = e->type.scalar;
      const Text value = expressions_.print_loosely(e);
      arguments.push_back(convert(value, scalar, is_half(scalar) ? Scalar::Float32 : scalar, prelude_));
    }
    return call(function, arguments).code + ";";
  }

  std::string failure(const Stmt& stmt) {
    if (ir::Reporter(stmt).values().size() > cpy::kMaxFaultValues) {
      throw InternalError("a fault has more values than its record holds");
    }
    prelude_.need(Part::Fault);
    return fmt::format("{}  // {}", record("cpy::fail", stmt), identifier(context_.module.sites[stmt.site].exception));
  }

  void check(const Stmt& stmt) {
    const Text violated = expressions_.print_negated(ir::Check(stmt).condition());
    lines_.add(fmt::format("if ({}) {}", violated.code, failure(stmt)));
  }

  void check_stack(const Stmt& stmt) {
    prelude_.need(Part::Recursion);
    const Text thread = expressions_.print_named(ir::Reporter(stmt).thread());
    lines_.add(
        fmt::format("if (cpy::stack_is_full({}, {})) {}", thread.code, context_.stack_margin_bytes, failure(stmt)));
  }

  void print(const Stmt& stmt) {
    prelude_.need(Part::Print);
    lines_.add(record("cpy::print", stmt));
  }

  void poll(const Stmt& stmt, const std::string& counter) {
    prelude_.need(Part::Poll);
    std::vector<Text> arguments = {expressions_.print(ir::Reporter(stmt).thread())};
    if (!counter.empty()) arguments.push_back({counter});
    lines_.add(call("cpy::poll", arguments).code + ";");
  }

  const Context& context_;
  Prelude& prelude_;
  Expressions& expressions_;
  Names& names_;
  Lines& lines_;
};

}  // namespace

void write_simple(const Stmt& stmt, const std::string& counter, const Context& context, Expressions& expressions,
                  Names& names, Lines& lines) {
  SimpleWriter(context, expressions, names, lines).write(stmt, counter);
}

}  // namespace cudapy::emit
