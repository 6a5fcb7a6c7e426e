#include "compiler/schedule/apply/merge_accesses.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {
namespace {

using namespace ir;

/// What a statement does, at any depth, that an access may not be moved past.
struct Obstacle {
  struct Touch {
    Address address;
    bool writes;
    uint8_t tile_thread;
  };

  std::vector<Touch> touches;
  bool checks = false;
  bool blocks_all = false;
};

struct Member {
  size_t position;
  int64_t offset_bytes;
  /// The farthest position that it may move to.
  size_t limit;
};

/// Merges the loads, or the stores, that lie directly in one block.
class BlockMerger {
 public:
  BlockMerger(Context& context, Addresses& addresses, const Givens& givens, Block& block, Kind kind)
      : context_(context),
        addresses_(addresses),
        givens_(givens),
        statements_(block.statements),
        loads_(kind == Kind::Load) {
    for (size_t position = 0; position < statements_.size(); ++position) {
      const Stmt& stmt = statements_[position];
      Obstacle& obstacle = obstacles_.emplace_back();
      note(stmt, obstacle);
      obstacle.blocks_all |= jumps_out(stmt);
      if (stmt.kind != kind || stmt.misaligned || stmt.is_volatile) continue;
      const Address& address = obstacle.touches[0].address;
      const Scalar element = Access(stmt).element();
      if (address.symbolic == nullptr || address.size_bytes != size_bytes(element) ||
          context.facts.array_at(address.root) == nullptr)
        continue;
      groups_[{address.root->id, address.symbolic->id, element}].push_back({position, address.offset_bytes, 0});
    }
  }

  void run() {
    for (auto& [key, members] : groups_) {
      if (members.size() > 1) merge_group(members);
    }
    std::erase_if(statements_, [](const Stmt& stmt) { return is_access(stmt) && stmt.operands.empty(); });
  }

 private:
  void note(const Stmt& stmt, Obstacle& obstacle) {
    if (is_access(stmt)) obstacle.touches.push_back({addresses_.of(stmt), effects_of(stmt).writes, stmt.tile_thread});
    obstacle.checks |= effects_of(stmt).faults;
    obstacle.blocks_all |= is_memory_barrier(stmt) || stmt.kind == Kind::Loop;
    for (const Block& block : stmt.blocks) {
      for (const Stmt& inner : block.statements) note(inner, obstacle);
    }
  }

  bool may_pass(size_t moving, size_t other) const {
    const Obstacle& obstacle = obstacles_[other];
    if (obstacle.blocks_all || (obstacle.checks && !(loads_ && statements_[moving].in_range))) return false;
    const Obstacle::Touch& ours = obstacles_[moving].touches[0];
    return std::ranges::none_of(obstacle.touches, [&](const Obstacle::Touch& theirs) {
      const bool other_thread =
          ours.tile_thread != 0 && theirs.tile_thread != 0 && ours.tile_thread != theirs.tile_thread;
      return (ours.writes || theirs.writes) && !other_thread && addresses_.may_meet(ours.address, theirs.address);
    });
  }

  void merge_group(std::vector<Member>& members) {
    const Stmt& sample = statements_[members[0].position];
    const Facts::Array& array = *context_.facts.array_at(Access(sample).root());
    const int64_t window = std::min({kWidestBytes, int64_t{array.alignment_bytes},
                                     givens_.multiple_of(addresses_.distance(sample).without_constant())});
    element_bytes_ = size_bytes(Access(sample).element());
    whole_windows_ = array.whole_windows;
    if (window <= element_bytes_) return;
    const size_t farthest = loads_ ? members.front().position : members.back().position;
    for (Member& member : members) {
      const auto next = [this](size_t position) { return loads_ ? position - 1 : position + 1; };
      for (member.limit = member.position; member.limit != farthest && may_pass(member.position, next(member.limit));)
        member.limit = next(member.limit);
    }
    std::ranges::stable_sort(members, {}, &Member::offset_bytes);
    for (std::span<const Member> rest = members; !rest.empty();) {
      const int64_t start = rest[0].offset_bytes & -window;
      const size_t count = count_before(rest, start + window);
      merge_window(rest.first(count), start, window);
      rest = rest.subspan(count);
    }
  }

  static size_t count_before(std::span<const Member> members, int64_t end) {
    return std::ranges::count_if(members, [end](const Member& member) { return member.offset_bytes < end; });
  }

  bool fills(std::span<const Member> members, int64_t start, int64_t size) const {
    for (size_t i = 0; i < members.size(); ++i) {
      const bool repeated = i > 0 && members[i].offset_bytes == members[i - 1].offset_bytes;
      if (repeated || members[i].offset_bytes % element_bytes_ != 0) return false;
    }
    if (!loads_) return std::ssize(members) * element_bytes_ == size;
    const bool both_halves =
        members.front().offset_bytes < start + size / 2 && members.back().offset_bytes >= start + size / 2;
    const bool both_ends =
        members.front().offset_bytes == start && members.back().offset_bytes + element_bytes_ == start + size;
    return both_ends || (both_halves && whole_windows_);
  }

  void merge_window(std::span<const Member> members, int64_t start, int64_t size) {
    if (members.size() < 2 || size <= element_bytes_) return;
    const Member& place = *(loads_ ? std::ranges::min_element(members, {}, &Member::position)
                                   : std::ranges::max_element(members, {}, &Member::position));
    const auto reaches = [&](const Member& member) {
      return loads_ ? member.limit <= place.position : member.limit >= place.position;
    };
    if (fills(members, start, size) && std::ranges::all_of(members, reaches))
      return replace(members, place, start, size);
    const size_t lower = count_before(members, start + size / 2);
    merge_window(members.first(lower), start, size / 2);
    merge_window(members.subspan(lower), start + size / 2, size / 2);
  }

  void replace(std::span<const Member> members, const Member& place, int64_t start, int64_t size) {
    Pool& pool = context_.pool;
    Stmt wide = statements_[place.position];
    std::vector<Expr> lanes(size / element_bytes_);
    for (const Member& member : members) {
      Stmt& narrow = statements_[member.position];
      lanes[(member.offset_bytes - start) / element_bytes_] = loads_ ? narrow.results[0] : Access(narrow).value();
      narrow.operands.clear();
    }
    for (Expr& lane : lanes) {
      if (lane == nullptr) lane = pool.value({Access(wide).element()});
    }
    const Expr index = Access(wide).index();
    wide.operands = {Access(wide).pointer(),
                     pool.add(index, pool.integer((start - place.offset_bytes) / element_bytes_, index->type))};
    wide.tile_thread = 0;
    if (loads_) {
      wide.results = lanes;
    } else {
      wide.operands.insert(wide.operands.end(), lanes.begin(), lanes.end());
    }
    statements_[place.position] = std::move(wide);
  }

  Context& context_;
  Addresses& addresses_;
  const Givens& givens_;
  std::vector<Stmt>& statements_;
  bool loads_;
  std::vector<Obstacle> obstacles_;
  /// Accesses that lie a constant distance apart, in order of position.
  std::map<std::tuple<uint32_t, uint32_t, Scalar>, std::vector<Member>> groups_;
  int64_t element_bytes_ = 1;
  bool whole_windows_ = false;
};

void merge_in(Context& context, Addresses& addresses, Givens& givens, Block& block) {
  std::array<int, 2> counts{};
  for (Stmt& stmt : block.statements) {
    if (stmt.kind == Kind::For)
      givens.multiples[ForLoop(stmt).counter()] =
          std::min(givens.multiple_of(ForLoop(stmt).start()), givens.multiple_of(ForLoop(stmt).step()));
    for (Block& inner : stmt.blocks) merge_in(context, addresses, givens, inner);
    if (is_access(stmt)) ++counts[stmt.kind == Kind::Load ? 0 : 1];
  }
  // One kind after the other, so that a load moving up and a store moving down cannot pass each other.
  if (counts[0] > 1) BlockMerger(context, addresses, givens, block, Kind::Load).run();
  if (counts[1] > 1) BlockMerger(context, addresses, givens, block, Kind::Store).run();
}

}  // namespace

void merge_accesses(Context& context, Block& body) {
  Addresses addresses(context.module, context.facts, body);
  Givens givens{{}, context.givens.multiples};
  merge_in(context, addresses, givens, body);
}

}  // namespace cudapy::opt
