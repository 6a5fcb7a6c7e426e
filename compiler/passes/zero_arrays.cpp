#include "compiler/passes/lowering.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/first_reads.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kZeroedAtOnceBytes = 16;
/// A local array of up to so many elements may end in registers.
constexpr int64_t kMostZeroedOneByOne = 256;

Stmt zero_store(Pool& pool, Span span, Expr pointer, Expr index, int64_t lanes) {
  Stmt store{.kind = Kind::Store, .span = span, .operands = {pointer, index}};
  store.operands.resize(2 + lanes, pool.zero({pointer->type.scalar}));
  return store;
}

class LocalZeroing {
 public:
  LocalZeroing(Context& context, Block& body) : context_(context), body_(body) {
    walk(body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Allocate) allocations_[stmt.results[0]] = {stmt.count, stmt.span};
    });
  }

  void run(Block& block) {
    std::vector<Stmt>& statements = block.statements;
    for (size_t position = 0; position < statements.size();) {
      for (Block& inner : statements[position].blocks) run(inner);
      const Expr array = zeroed_by(statements[position]);
      if (array == nullptr) {
        ++position;
        continue;
      }
      const std::vector<Stmt> stores =
          is_needless(array, block, position) ? std::vector<Stmt>() : quicker(statements[position], array);
      statements.insert(statements.erase(statements.begin() + static_cast<ptrdiff_t>(position)), stores.begin(),
                        stores.end());
      position += stores.size();
    }
  }

 private:
  struct Allocation {
    int64_t count = 0;
    Span span;
  };

  // The local array that a loop gives its first zeros, or null. A loop of the user's own does not count, since by then
  // the array may have other names.
  Expr zeroed_by(const Stmt& loop) {
    if (loop.kind != Kind::For || !loop.results.empty() || loop.blocks[0].statements.size() != 1) return nullptr;
    const Stmt& store = loop.blocks[0].statements[0];
    if (store.kind != Kind::Store || !allocations_.contains(Access(store).pointer())) return nullptr;
    Pool& pool = context_.pool;
    const Expr array = Access(store).pointer();
    const Allocation made = allocations_[array];
    const bool fills = loop.span == made.span &&
                       loop.operands == std::vector{pool.integer(0), pool.integer(made.count), pool.integer(1)} &&
                       store.operands == std::vector{array, ForLoop(loop).counter(), pool.zero({array->type.scalar})};
    return fills ? array : nullptr;
  }

  // The back end would make narrow stores of the plain loop, and keep even a small array in memory for it.
  std::vector<Stmt> quicker(Stmt loop, Expr array) {
    Pool& pool = context_.pool;
    const auto [count, span] = allocations_[array];
    const int64_t lanes = kZeroedAtOnceBytes / size_bytes(array->type.scalar);
    const int64_t looped = count > kMostZeroedOneByOne ? count / lanes * lanes : 0;
    std::vector<Stmt> stores;
    if (looped > 0) {
      loop.operands = {pool.integer(0), pool.integer(looped), pool.integer(lanes)};
      loop.blocks[0].statements = {zero_store(pool, span, array, ForLoop(loop).counter(), lanes)};
      stores.push_back(std::move(loop));
    }
    for (int64_t k = looped; k < count; ++k) stores.push_back(zero_store(pool, span, array, pool.integer(k), 1));
    return stores;
  }

  bool is_needless(Expr array, const Block& block, size_t position) {
    if (!context_.switches.is_on("skip_zeroing")) return false;
    const bool used_elsewhere =
        count_uses(body_.statements, array) != count_uses(std::span(block.statements).subspan(position), array);
    return is_written_first({array, allocations_[array].count * size_bytes(array->type.scalar)}, block, position + 1,
                            used_elsewhere);
  }

  Context& context_;
  const Block& body_;
  NodeMap<Allocation> allocations_;
};

class SharedZeroing {
 public:
  explicit SharedZeroing(Context& context) : context_(context), pool_(context.pool), module_(context.module) {
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t known = context.facts.launch.block[axis];
      if (known != 1) place_ = pool_.add(place_, pool_.mul(pool_.special(Special::ThreadIndex, axis), threads_));
      threads_ = pool_.mul(threads_, known != 0 ? pool_.integer(known) : pool_.special(Special::BlockDim, axis));
    }
  }

  void run() {
    bool has_zeroed_at_launch = false;
    for (uint32_t index = 0; index < module_.globals.size(); ++index) {
      Global& global = module_.globals[index];
      const Expr array = pool_.address(index, global.element);
      if (global.space == Global::Space::SharedAtLaunch && !std::exchange(has_zeroed_at_launch, true)) {
        zero_sized_at_launch(array);
      } else if (global.space == Global::Space::Shared && !is_needless(array, global)) {
        // The next array is aligned too, so rounding up takes only what would be padding.
        const int64_t per_store = kZeroedAtOnceBytes / size_bytes(global.element);
        const int64_t stores = (global.count + per_store - 1) / per_store;
        global.count = stores * per_store;
        zero_wide(array, pool_.integer(stores));
      }
    }
    if (head_.statements.empty()) return;
    Function& kernel = module_.kernel();
    head_.statements.push_back(sync(kernel.span, SyncOp::Barrier));
    splice(head_, std::move(kernel.body));
    kernel.body = std::move(head_);
    context_.report.say({}, "each block zeroes shared memory, which it may read before it writes");
  }

 private:
  bool is_needless(Expr array, const Global& global) const {
    const auto uses = [&](const Function& helper) { return count_uses(helper.body.statements, array) > 0; };
    return context_.switches.is_on("skip_zeroing") &&
           std::none_of(module_.functions.begin() + 1, module_.functions.end(), uses) &&
           is_written_first({array, global.count * size_bytes(global.element)}, module_.kernel().body,
                            context_.facts.launch.block);
  }

  // The threads share the stores from `first` to before `last`, each of `lanes` elements.
  void zero(Expr pointer, Expr first, Expr last, int64_t lanes) {
    const Span span = module_.kernel().span;
    const Expr k = pool_.value(kInt64, "k");
    Stmt store = zero_store(pool_, span, pointer, pool_.mul(k, pool_.integer(lanes)), lanes);
    Stmt loop = for_loop(span, pool_.label(), k, pool_.add(first, place_), last, threads_, {{std::move(store)}});
    loop.proven = loop.no_unroll = true;
    head_.statements.push_back(std::move(loop));
  }

  void zero_wide(Expr array, Expr stores) {
    zero(pool_.bitcast(array, pointer_to(Scalar::UInt32)), pool_.integer(0), stores,
         kZeroedAtOnceBytes / size_bytes(Scalar::UInt32));
  }

  // All the arrays that are sized at launch are this one memory.
  void zero_sized_at_launch(Expr array) {
    const Expr bytes = pool_.slot(kSharedBytesSlot, kInt64);
    zero_wide(array, pool_.make(Op::FloorDiv, {bytes, pool_.integer(kZeroedAtOnceBytes)}, true));
    zero(pool_.bitcast(array, pointer_to(Scalar::UInt8)), pool_.both(bytes, pool_.integer(-kZeroedAtOnceBytes)), bytes,
         1);
  }

  Context& context_;
  Pool& pool_;
  Module& module_;
  /// The thread's number in its block, and how many the block has.
  Expr place_ = pool_.integer(0);
  Expr threads_ = pool_.integer(1);
  Block head_;
};

}  // namespace

void zero_arrays(Context& context) {
  for (Function& function : context.module.functions) {
    if (contains(function.body, Kind::Allocate)) LocalZeroing(context, function.body).run(function.body);
  }
  if (context.traits.cooperates) SharedZeroing(context).run();
}

}  // namespace cudapy::opt
