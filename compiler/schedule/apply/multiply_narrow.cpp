#include "compiler/schedule/apply/multiply_narrow.h"

#include <algorithm>

#include "compiler/schedule/apply/finish_run.h"
#include "compiler/schedule/apply/table_block.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kSide = NarrowTiles::kSlabRows;
// A piece is what one copy moves.
constexpr int64_t kPiecesInLine = 8;
constexpr int64_t kLineBytesOfStage = kPiecesInLine * kWidestBytes;
constexpr int64_t kStageAlignment = 1024;
// The threads that finish together.
constexpr int64_t kFinishedAtOnce = 4;

int64_t lines_in_stage(const NarrowTiles& tiles) { return tiles.covered(0) + tiles.covered(1); }

// The padding puts neighbouring rows in different banks.
int64_t pitch_of_sums(const NarrowTiles& tiles) { return tiles.columns + 8; }

int64_t shared_bytes_of(const NarrowTiles& tiles) {
  return kStageAlignment + std::max(tiles.stages * lines_in_stage(tiles) * kLineBytesOfStage,
                                    4 * tiles.covered(0) * pitch_of_sums(tiles));
}

class NarrowMultiplier {
 public:
  NarrowMultiplier(Draft& draft, const MainPath& path, const Reuse& reuse, const NarrowProduct& product,
                   const NarrowTiles& tiles, Partials* partials)
      : draft_(draft),
        pool_(draft.pool),
        path_(path),
        phase_(path.phases[0]),
        reuse_(reuse),
        product_(product),
        tiles_(tiles),
        partials_(partials),
        bits_(product.factors[0]->type),
        sum_type_(phase_.carried[0]->type),
        piece_(kWidestBytes / size_bytes(bits_.scalar)),
        line_(kPiecesInLine * piece_),
        thread_(draft.real_thread(tiles.block_threads())),
        block_(draft, path, reuse, {tiles.covered(0), tiles.covered(1)}, partials) {}

  Mapping run() {
    const Expr memory = draft_.shared_at_launch(Type{Scalar::UInt8}, shared_bytes_of(tiles_));
    const Expr gap = draft_.digit(pool_.make(Op::Neg, {pool_.bitcast(memory, kInt64)}), 1, kStageAlignment);
    memory_ = pool_.make(Op::Advance, {memory, draft_.name_up_to(kStageAlignment - 1, gap, "gap")});
    stretch_ = block_.iterations(phase_, block_.any(is_needed()), line_);
    sums_ = draft_.local_array("sums", sum_type_, sum_count());
    for (int64_t i = 0; i < sum_count(); ++i) draft_.store(sums_, draft_.number(i), {pool_.zero(sum_type_)});
    chunks_ = draft_.name(draft_.ceil_div(stretch_.count, line_), "chunks");
    // The back end lets products overlap only if no way round the loop leads to the last wait.
    draft_.when(pool_.less(draft_.number(0), chunks_), [&] { run_loop(); });
    hand_over_sums();
    finish();
    return block_.mapping(tiles_.block_threads());
  }

 private:
  int64_t sum_count() const { return tiles_.slabs * tiles_.columns / 2; }
  Expr small(int64_t value) { return pool_.integer(value, kInt32); }
  Expr memory_as(Type type) { return pool_.bitcast(memory_, pointer_to(type.scalar)); }

  // A sample nearly always shows that some thread of the tile is on the path.
  Expr is_needed() {
    const auto is_on_path = [&](Expr row, Expr column) {
      PathThread thread = block_.thread_at(row, column);
      return pool_.both(all_of(pool_, thread.inside()), thread(all_of(pool_, path_.conditions)));
    };
    const Expr sample =
        is_on_path(draft_.digit(thread_, 1, tiles_.covered(0)), draft_.digit(thread_, 2, tiles_.columns));
    const Expr found = draft_.sync(SyncOp::BarrierOr, {sample}, kBool);
    const Expr items = pool_.select(found, draft_.number(0), draft_.number(tiles_.covered(0) * tiles_.columns));
    return draft_.loop(thread_, items, tiles_.block_threads(), Draft::Unroll::Never, {found},
                       [&](Expr item, const Exprs& any) {
                         const Expr row = draft_.digit(item, tiles_.columns, tiles_.covered(0));
                         return Exprs{pool_.either(any[0], is_on_path(row, draft_.digit(item, 1, tiles_.columns)))};
                       })[0];
  }

  bool inner_loop_has_whole_pieces() const {
    return phase_.outer == nullptr || draft_.context.givens.multiple_of(phase_.inner_length) >= piece_;
  }

  // The units take bytes only in lines along the loop.
  bool has_lines_along_loop(int side) const { return reuse_.sides[side].along_loop || !product_.has_floats(); }

  struct Copied {
    const Cell* cell;
    /// If false, the piece is zeros.
    Expr when;
  };

  /// The element that a side's factor is, if whole pieces of it can be copied as they lie.
  std::optional<Copied> copied(int side) const {
    Expr factor = product_.factors[side];
    Expr when = pool_.boolean(true);
    while (factor->op == Op::Select && (as_integer((*factor)[1]) == 0 || as_integer((*factor)[2]) == 0)) {
      const bool is_first = as_integer((*factor)[2]) == 0;
      when = pool_.both(when, is_first ? (*factor)[0] : pool_.logical_not((*factor)[0]));
      factor = (*factor)[is_first ? 1 : 2];
    }
    const auto* read = path_.reads.find(factor->op == Op::Bitcast ? (*factor)[0] : factor);
    if (read == nullptr || has_lines_along_loop(side) != reuse_.sides[side].along_loop) return std::nullopt;
    const Cell& cell = read->second;
    const Reuse::Side& each = reuse_.sides[side];
    if (!cell.array->whole_windows || cell.array->alignment_bytes < kWidestBytes ||
        (each.along_loop ? !inner_loop_has_whole_pieces() : each.axes.size() > 1))
      return std::nullopt;
    const Expr moving = each.along_loop ? phase_.inner : path_.axes[each.axes[0]].spellings[0];
    // The outer loops of a nest stand still for a whole piece.
    Substitution still(pool_);
    if (each.along_loop && phase_.outer != nullptr) still.bind(phase_.outer, draft_.number(0));
    const auto moves = [&](Expr e) { return (path_.sources_of(still(e)) & path_.sources_of(moving)) != 0; };
    const Polynomial start = Polynomials()(cell.offset) - Polynomial::of_atom(moving);
    const bool is_aligned = start.valid() && draft_.context.givens.multiple_of(start) >= piece_;
    if (!is_aligned || start.find_atom(moves) != nullptr || moves(when)) return std::nullopt;
    return Copied{&cell, when};
  }

  // A line holds the iterations of one thread, or 64 threads at one iteration. Where the loads lie the other way, a
  // real thread takes the pieces of neighbouring lines, which share them.
  void fetch_piece(int side, Expr round, int64_t within, Expr first_iteration, Expr stage) {
    const bool along_loop = has_lines_along_loop(side);
    const int64_t across = along_loop ? kPiecesInLine : tiles_.covered(side) / piece_;
    const int64_t at_once = tiles_.block_threads() / across;
    const int64_t together = fetched_together(side);
    Expr fast = draft_.digit(thread_, 1, across);
    Expr slow = pool_.add(draft_.digit(thread_, across, at_once),
                          draft_.times(draft_.plus(draft_.times(round, together), within), at_once));
    if (along_loop != reuse_.sides[side].along_loop) {
      const int64_t lanes = tiles_.covered(side) / together;
      const int64_t pieces = tiles_.block_threads() / lanes;
      slow = draft_.plus(draft_.times(draft_.digit(thread_, 1, lanes), together), within);
      fast = pool_.add(draft_.digit(thread_, lanes, pieces), draft_.times(round, pieces));
    }
    const Expr line =
        along_loop ? slow
                   : pool_.add(slow, draft_.times(draft_.digit(fast, kPiecesInLine, across / kPiecesInLine), kSide));
    const Expr swizzled =
        pool_.make(Op::Xor, {draft_.digit(fast, 1, kPiecesInLine), draft_.digit(slow, 1, kPiecesInLine)});
    const Expr index = pool_.add(draft_.plus(stage, side == 0 ? 0 : tiles_.covered(0) * line_),
                                 pool_.add(draft_.times(line, line_), draft_.times(swizzled, piece_)));
    const auto iteration_of = [&](int64_t i) {
      return pool_.add(first_iteration, along_loop ? draft_.plus(draft_.times(fast, piece_), i) : slow);
    };
    const auto thread_of = [&](int64_t i) {
      PathThread thread = block_.thread_along(side, along_loop ? slow : draft_.plus(draft_.times(fast, piece_), i));
      thread.bind(phase_.counter, pool_.add(stretch_.first, iteration_of(i)));
      return thread;
    };
    const Expr left = pool_.sub(stretch_.count, iteration_of(0));
    if (const std::optional<Copied> piece = copied(side)) {
      PathThread thread = thread_of(0);
      const Expr most = pool_.select(thread(piece->when), draft_.number(along_loop ? piece_ : 1), draft_.number(0));
      const Expr some = pool_.make(Op::Min, {pool_.make(Op::Max, {left, draft_.number(0)}), most});
      const Expr from = draft_.address_of(*piece->cell, thread(piece->cell->offset), piece_);
      return draft_.call(
          SyncOp::CopyAhead,
          {pool_.make(Op::Advance, {memory_as(bits_), index}), from,
           pool_.convert(draft_.times(some, along_loop ? size_bytes(bits_.scalar) : kWidestBytes), kInt32)});
    }
    Exprs values;
    for (int64_t i = 0; i < piece_; ++i) {
      const Expr is_real = pool_.less(draft_.number(along_loop ? i : 0), left);
      values.push_back(pool_.select(is_real, thread_of(i)(product_.factors[side]), pool_.zero(bits_)));
    }
    stores_.emplace_back(index, std::move(values));
  }

  Expr stage_of(Expr chunk) {
    return draft_.times(pool_.make(Op::FloorMod, {chunk, draft_.number(tiles_.stages)}),
                        lines_in_stage(tiles_) * line_);
  }

  int64_t pieces_of(int side) const { return tiles_.covered(side) * kPiecesInLine / tiles_.block_threads(); }

  int64_t fetched_together(int side) const {
    return copied(side) ? pieces_of(side)
                        : std::min<int64_t>(pieces_of(side),
                                            has_lines_along_loop(side) != reuse_.sides[side].along_loop ? 4 : 2);
  }

  void fetch(Expr chunk) {
    const Expr first = draft_.times(chunk, line_);
    draft_.when(pool_.less(chunk, chunks_), [&] {
      const Expr stage = draft_.name(stage_of(chunk), "stage");
      for (const int side : {0, 1}) {
        draft_.repeat(pieces_of(side) / fetched_together(side), [&](Expr round) {
          for (int64_t i = 0; i < fetched_together(side); ++i) fetch_piece(side, round, i, first, stage);
          for (const auto& [index, values] : std::exchange(stores_, {})) draft_.store(memory_as(bits_), index, values);
        });
      }
    });
    draft_.call(SyncOp::EndCopies, {});
  }

  // As prelude/matrix.h numbers them.
  int format() const {
    const auto is = [&](int side, Scalar type) { return product_.types[side] == type ? 1 : 0; };
    return product_.has_floats() ? is(0, Scalar::BFloat16) : 2 + 2 * is(0, Scalar::UInt8) + is(1, Scalar::UInt8);
  }

  // One stage is being multiplied. Where that goes on after its instructions, the one before may be too.
  void run_loop() {
    const int64_t pending = tiles_.by_groups && tiles_.stages > 2 ? 1 : 0;
    const int64_t ahead = tiles_.stages - 1 - pending;
    const auto await_products = [&](int64_t left) {
      draft_.call(SyncOp::AwaitProducts, {small(left), small(sum_count()), sums_});
    };
    draft_.repeat(ahead, [&](Expr chunk) { fetch(chunk); });
    draft_.loop(draft_.number(0), chunks_, 1, Draft::Unroll::Never, {}, [&](Expr chunk, const Exprs& none) {
      draft_.call(SyncOp::AwaitCopies, {small(ahead - 1)});
      draft_.barrier();
      const auto in_stage = [&](Expr offset) {
        return pool_.make(Op::Advance, {memory_as(bits_), pool_.add(stage_of(chunk), offset)});
      };
      const Expr group = draft_.digit(thread_, NarrowTiles::kGroupThreads, tiles_.groups);
      if (!tiles_.by_groups) fetch(draft_.plus(chunk, ahead));
      draft_.call(SyncOp::MultiplyNarrow,
                  {small(format()), pool_.boolean(has_lines_along_loop(0)), pool_.boolean(has_lines_along_loop(1)),
                   small(tiles_.slabs), small(tiles_.columns), sums_,
                   in_stage(draft_.times(group, tiles_.slabs * kSide * line_)),
                   in_stage(draft_.number(tiles_.covered(0) * line_))});
      if (tiles_.by_groups) fetch(draft_.plus(chunk, ahead));
      await_products(pending);
      return none;
    });
    await_products(0);
    draft_.barrier();
  }

  void hand_over_sums() {
    const Expr warp = draft_.digit(thread_, kWarp, NarrowTiles::kGroupThreads / kWarp);
    const Expr group = draft_.digit(thread_, NarrowTiles::kGroupThreads, tiles_.groups);
    const Expr row = pool_.add(pool_.add(draft_.times(group, tiles_.slabs * kSide), draft_.times(warp, 16)),
                               draft_.digit(thread_, 4, 8));
    const Expr first =
        pool_.add(draft_.times(row, pitch_of_sums(tiles_)), draft_.times(draft_.digit(thread_, 1, 4), 2));
    for (int64_t i = 0; i < sum_count(); i += 2) {
      const int64_t in_slab = i % (tiles_.columns / 2);
      const int64_t down = i / (tiles_.columns / 2) * kSide + in_slab % 4 * 4;
      const Exprs pair = {draft_.load(sums_, draft_.number(i), 1)[0], draft_.load(sums_, draft_.number(i + 1), 1)[0]};
      draft_.store(memory_as(sum_type_), draft_.plus(first, down * pitch_of_sums(tiles_) + in_slab / 4 * 8), pair);
    }
    draft_.barrier();
  }

  void finish() {
    const int64_t across = tiles_.columns / kFinishedAtOnce;
    const int64_t rows_at_once = tiles_.block_threads() / across;
    const Expr column = draft_.times(draft_.digit(thread_, 1, across), kFinishedAtOnce);
    draft_.repeat(tiles_.covered(0) / rows_at_once, [&](Expr round) {
      const Expr row = pool_.add(draft_.times(round, rows_at_once), draft_.digit(thread_, across, rows_at_once));
      const auto thread_at = [&](Expr copy) { return block_.thread_at(row, pool_.add(column, copy)); };
      const Exprs sums = draft_.load(memory_as(sum_type_), pool_.add(draft_.times(row, pitch_of_sums(tiles_)), column),
                                     kFinishedAtOnce);
      std::vector<Exprs> results;
      for (int64_t copy = 0; copy < kFinishedAtOnce; ++copy) {
        PathThread thread = thread_at(draft_.number(copy));
        const Expr start = pool_.select(pool_.equal(block_.part(), draft_.number(0)), thread(phase_.initial[0]),
                                        pool_.zero(sum_type_));
        results.push_back({pool_.make(product_.subtracts ? Op::Sub : Op::Add, {start, sums[copy]})});
        if (partials_ != nullptr) partials_->put(0, block_.part(), thread, results.back());
      }
      if (partials_ == nullptr) finish_run(draft_, path_, thread_at, results);
    });
  }

  Draft& draft_;
  Pool& pool_;
  const MainPath& path_;
  const Phase& phase_;
  const Reuse& reuse_;
  const NarrowProduct& product_;
  const NarrowTiles& tiles_;
  Partials* partials_;
  Type bits_;
  Type sum_type_;
  /// In elements. A stage has a line's worth of iterations.
  int64_t piece_;
  int64_t line_;
  Expr thread_;
  TableBlock block_;
  Partials::Stretch stretch_{};
  Expr chunks_ = nullptr;
  Expr memory_ = nullptr;
  Expr sums_ = nullptr;
  /// The pieces that have been loaded, with their places in shared memory.
  std::vector<std::pair<Expr, Exprs>> stores_;
};

}  // namespace

bool is_legal(const NarrowTiles& tiles, const Target& target) {
  constexpr int64_t kMostColumns = 256;
  constexpr int kHopper = 90;
  return tiles.columns >= kSide && tiles.slabs * tiles.columns <= kMostColumns && tiles.groups <= 2 &&
         tiles.stages >= 2 &&
         tiles.block_threads() * tiles.resident <= 512 * kMostColumns / (2 * tiles.slabs * tiles.columns) &&
         (!tiles.by_groups || target.architecture == kHopper) &&
         shared_bytes_of(tiles) + kSharedBytesOfLastStep <= target.shared_bytes;
}

Mapping multiply_narrow(Draft& draft, const MainPath& path, const Reuse& reuse, const NarrowProduct& product,
                        const NarrowTiles& tiles, Partials* partials) {
  return NarrowMultiplier(draft, path, reuse, product, tiles, partials).run();
}

}  // namespace cudapy::opt
