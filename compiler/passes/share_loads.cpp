#include "compiler/passes/memory.h"

#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Each store is compared with all that it may overwrite, so their number is capped to keep time linear.
constexpr size_t kMostWritable = 96;

class LoadSharer {
 public:
  LoadSharer(Context& context, const Block& body)
      : context_(context), addresses_(context.module, context.facts, body), shared_(context.pool) {}

  void run(Block& block) {
    const size_t mark = added_.size();
    std::vector<Stmt> kept;
    kept.reserve(block.statements.size());
    for (Stmt& stmt : block.statements) {
      stmt.operands = shared_(std::move(stmt.operands));
      if (is_needed(stmt)) kept.push_back(std::move(stmt));
    }
    block.statements = std::move(kept);
    block.yields = shared_(std::move(block.yields));
    for (; added_.size() > mark; added_.pop_back()) known_.erase(added_.back());
  }

 private:
  using Key = std::tuple<Expr, Expr, int64_t, Scalar>;

  static Key key_of(const Address& address, const Stmt& access) {
    return {address.root, address.symbolic, address.offset_bytes, Access(access).element()};
  }

  void remember(const Address& address, const Stmt& access, Expr value) {
    if (address.symbolic == nullptr) return;
    const Key key = key_of(address, access);
    known_[key] = value;
    added_.push_back(key);
    if (addresses_.is_read_only(address.root)) return;
    writable_.emplace_back(address, key);
    if (writable_.size() <= kMostWritable) return;
    known_.erase(writable_.front().second);
    writable_.erase(writable_.begin());
  }

  void forget_what_changes(const Stmt& stmt) {
    const bool everything = is_memory_barrier(stmt);
    if (writable_.empty() || (!everything && !effects_of(stmt).writes)) return;
    const Address written = everything ? Address() : addresses_.of(stmt);
    std::erase_if(writable_, [&](const auto& entry) {
      const bool changes = everything || addresses_.may_meet(entry.first, written);
      if (changes) known_.erase(entry.second);
      return changes;
    });
  }

  // Null unless the load reads an integer at a fixed place in a constant table. Floats are left to the back end, so
  // that no form computes with them sooner than another.
  Expr table_entry(const Address& address, Type type) {
    if (address.root->op != Op::Address || !type.is_integer() || address.symbolic != context_.pool.integer(0))
      return nullptr;
    const std::string& bytes = context_.module.globals[address.root->payload].bytes;
    if (address.offset_bytes < 0 || address.offset_bytes > std::ssize(bytes) - address.size_bytes) return nullptr;
    int64_t bits = 0;
    std::memcpy(&bits, bytes.data() + address.offset_bytes, address.size_bytes);
    return context_.pool.integer(bits, type);
  }

  bool is_needed(Stmt& stmt) {
    forget_what_changes(stmt);
    if (is_loop(stmt)) walk(stmt.blocks[0], [this](const Stmt& inner) { forget_what_changes(inner); });
    for (Block& inner : stmt.blocks) run(inner);
    if (stmt.kind == Kind::Store && Access(stmt).lanes() == 1)
      remember(addresses_.of(stmt), stmt, Access(stmt).value());
    if (stmt.kind != Kind::Load || stmt.is_volatile || stmt.results.size() != 1) return true;
    const Address address = addresses_.of(stmt);
    if (const Expr entry = table_entry(address, stmt.results[0]->type)) {
      shared_.bind(stmt.results[0], entry);
      return false;
    }
    const auto found = known_.find(key_of(address, stmt));
    if (found == known_.end()) {
      remember(address, stmt, stmt.results[0]);
    } else if (found->second->depth == 0) {
      shared_.bind(stmt.results[0], found->second);
      return false;
    } else {
      stmt = let(stmt.span, stmt.results[0], found->second);
    }
    return true;
  }

  Context& context_;
  Addresses addresses_;
  Substitution shared_;
  std::map<Key, Expr> known_;
  std::vector<Key> added_;
  std::vector<std::pair<Address, Key>> writable_;
};

}  // namespace

void share_loads(Context& context, Block& body) { LoadSharer(context, body).run(body); }

}  // namespace cudapy::opt
