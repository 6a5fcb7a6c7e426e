#include "compiler/schedule/apply/tile_loop.h"

#include <algorithm>
#include <map>
#include <utility>

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kMatrixDepth = 4;

// The lanes of a warp, by side. They read each side's terms without a conflict of banks.
std::array<int64_t, 2> warp_shape(const StagedTiles& tiles) {
  return tiles.on_matrix_units ? std::array<int64_t, 2>{8, 4} : std::array<int64_t, 2>{4, 8};
}

int64_t slots_of(const StagedTiles& tiles) { return std::max<int64_t>(tiles.stages, 2) * tiles.depth; }

// Whether a line of shared memory has one thread's iterations, as its array does, and not one iteration's threads. Wide
// copies can then fill it, but a real thread loads the term of each of its copies apart.
bool lies_along_loop(const StagedTiles& tiles, const Reuse& reuse, int side) {
  return tiles.stages > 1 && tiles.depth >= 4 && reuse.sides[side].along_loop &&
         (tiles.on_matrix_units || tiles.each[side] <= 2);
}

// The padding puts neighbouring lines in different banks.
int64_t pitch_of(const StagedTiles& tiles, const Reuse& reuse, int side) {
  if (!lies_along_loop(tiles, reuse, side)) return tiles.covered(side) + 4;
  const bool has_wide_terms = reuse.sides[side].terms.size() == 1 && bytes_of(reuse.sides[side].terms) == 8;
  return slots_of(tiles) + (has_wide_terms && !(tiles.on_matrix_units && side == kColumns) ? 2 : 4);
}

int64_t elements_of_term(const StagedTiles& tiles, const Reuse& reuse, int side) {
  return (lies_along_loop(tiles, reuse, side) ? tiles.covered(side) : slots_of(tiles)) * pitch_of(tiles, reuse, side);
}

}  // namespace

int64_t staged_bytes_of(const StagedTiles& tiles, const Reuse& reuse) {
  int64_t bytes = 0;
  for (const int side : {kRows, kColumns})
    bytes += elements_of_term(tiles, reuse, side) * bytes_of(reuse.sides[side].terms);
  return bytes;
}

std::array<int64_t, 2> runs_of_copies(const StagedTiles& tiles, const Reuse& reuse) {
  std::array<int64_t, 2> runs{};
  for (const int side : {kRows, kColumns}) {
    runs[side] = lies_along_loop(tiles, reuse, side) && !tiles.on_matrix_units ? 1 : tiles.each[side];
    for (const Term& term : reuse.sides[side].terms)
      runs[side] = std::min<int64_t>(runs[side], kWidestBytes / size_bytes(term.name->type.scalar));
  }
  return runs;
}

bool can_loop(const StagedTiles& tiles, const Reuse& reuse) {
  for (const int side : {kRows, kColumns}) {
    if (tiles.lanes[side] < warp_shape(tiles)[side]) return false;
    if (tiles.on_matrix_units && (!reuse.suits_matrix_units || tiles.each[side] < 2 || tiles.unroll < kMatrixDepth))
      return false;
  }
  return tiles.block_threads() * tiles.resident <= kMaxBlockThreads &&
         tiles.each[kRows] * tiles.each[kColumns] <= TileLoop::kMostCopies && tiles.unroll <= tiles.depth;
}

TileLoop::TileLoop(Draft& draft, const MainPath& path, const Reuse& reuse, const StagedTiles& tiles, TableBlock& block,
                   bool is_large)
    : draft_(draft),
      pool_(draft.pool),
      path_(path),
      phase_(path.phases[0]),
      reuse_(reuse),
      tiles_(tiles),
      block_(block),
      copies_(tiles.each[kRows] * tiles.each[kColumns]),
      thread_(draft.real_thread(tiles.block_threads())),
      run_(runs_of_copies(tiles, reuse)) {
  place_lanes();
  place_terms(is_large);
  share_carried();
}

void TileLoop::place_lanes() {
  const std::array<int64_t, 2> shape = warp_shape(tiles_);
  const int64_t warps_across = tiles_.lanes[kColumns] / shape[kColumns];
  for (const int side : {kRows, kColumns}) {
    const Expr in_warp = draft_.digit(thread_, side == kRows ? shape[kColumns] : 1, shape[side]);
    const Expr warp =
        draft_.digit(thread_, side == kRows ? kWarp * warps_across : kWarp, tiles_.lanes[side] / shape[side]);
    lane_[side] =
        draft_.name_up_to(tiles_.lanes[side] - 1, pool_.add(in_warp, draft_.times(warp, shape[side])), "lane");
  }
}

// A side's terms of one type share an array, so that one address serves them all.
void TileLoop::place_terms(bool is_large) {
  for (const int side : {kRows, kColumns}) {
    const std::vector<Term>& terms = reuse_.sides[side].terms;
    const int64_t count = elements_of_term(tiles_, reuse_, side);
    std::map<Scalar, Staged> next;
    for (const Term& term : terms) {
      const Type type = term.name->type;
      Staged& staged = next[type.scalar];
      if (staged.array == nullptr) {
        const int64_t all = count * std::ranges::count(terms, type, [](const Term& each) { return each.name->type; });
        staged.array = is_large ? draft_.shared_at_launch(type, all) : draft_.shared_array("staged", type, all);
      }
      staged_[side].push_back(staged);
      staged.start += count;
    }
  }
}

void TileLoop::share_carried() {
  const int64_t columns = tiles_.each[kColumns];
  const size_t count = phase_.carried.size();
  for (int64_t copy = 0; copy < copies_; ++copy) {
    for (size_t i = 0; i < count; ++i) {
      const int64_t owner = (reuse_.sides[kRows].varies[i] ? copy / columns * columns : 0) +
                            (reuse_.sides[kColumns].varies[i] ? copy % columns : 0);
      places_.push_back(owner == copy ? held_++ : places_[owner * count + i]);
    }
  }
}

Expr TileLoop::index_of(int side, size_t term, Expr slot, Expr place) {
  if (lies_along_loop(tiles_, reuse_, side)) std::swap(slot, place);
  return draft_.plus(pool_.add(draft_.times(slot, pitch_of(tiles_, reuse_, side)), place), staged_[side][term].start);
}

Exprs TileLoop::load_terms(int side, size_t term, Expr slot, Expr place, int64_t count) {
  const Expr array = staged_[side][term].array;
  if (!lies_along_loop(tiles_, reuse_, side)) return draft_.load(array, index_of(side, term, slot, place), count);
  Exprs values;
  for (int64_t i = 0; i < count; ++i)
    values.push_back(draft_.load(array, index_of(side, term, slot, draft_.plus(place, i)), 1)[0]);
  return values;
}

// A thread's copies come in runs, and the runs of neighbouring lanes lie side by side.
Expr TileLoop::place_of(int side, Expr copy) {
  const Expr run = draft_.digit(copy, run_[side], tiles_.each[side] / run_[side]);
  const Expr start = draft_.times(pool_.add(draft_.times(run, tiles_.lanes[side]), lane_[side]), run_[side]);
  return pool_.add(start, draft_.digit(copy, 1, run_[side]));
}

PathThread TileLoop::thread_at(Expr row, Expr column) {
  return block_.thread_at(place_of(kRows, row), place_of(kColumns, column));
}

PathThread TileLoop::thread_at(Expr copy) {
  const int64_t columns = tiles_.each[kColumns];
  return thread_at(draft_.digit(copy, columns, tiles_.each[kRows]), draft_.digit(copy, 1, columns));
}

int64_t TileLoop::item_run(int side) const {
  const Reuse::Side& each = reuse_.sides[side];
  return std::min(each.run, each.along_loop ? tiles_.depth : tiles_.covered(side));
}

int64_t TileLoop::items_in(int side) const { return tiles_.covered(side) * tiles_.depth / item_run(side); }

std::vector<TileLoop::Item> TileLoop::items_of(int side) {
  const bool along_loop = reuse_.sides[side].along_loop;
  const int64_t threads = tiles_.block_threads();
  const int64_t across = (along_loop ? tiles_.depth : tiles_.covered(side)) / item_run(side);
  std::vector<Item> items;
  for (int64_t first = 0; first < items_in(side); first += threads) {
    const Expr fast = draft_.plus(draft_.digit(thread_, 1, across), first % across);
    const Expr slow =
        draft_.plus(draft_.digit(thread_, across, std::max<int64_t>(threads / across, 1)), first / across);
    for (int64_t within = 0; within < item_run(side); ++within) {
      const Expr moving = draft_.plus(draft_.times(fast, item_run(side)), within);
      items.push_back(along_loop ? Item{moving, slow} : Item{slow, moving});
    }
  }
  return items;
}

Expr TileLoop::has_items(int side) {
  return items_in(side) < tiles_.block_threads() ? pool_.less(thread_, draft_.number(items_in(side)))
                                                 : pool_.boolean(true);
}

// The element that a term is, if it is copied as it lies; otherwise null.
const Cell* TileLoop::copied(int side, size_t term) const {
  const auto* read = tiles_.stages > 1 ? path_.reads.find(reuse_.sides[side].terms[term].value) : nullptr;
  return read != nullptr ? &read->second : nullptr;
}

PathThread TileLoop::thread_of(int side, const Item& item, Expr first_iteration) {
  PathThread thread = block_.thread_along(side, item.place);
  thread.bind(phase_.counter, pool_.add(skipped_, pool_.add(first_iteration, item.iteration)));
  return thread;
}

void TileLoop::start_copies(int side, size_t term, Expr first_iteration) {
  const Cell& cell = *copied(side, term);
  const std::vector<Item> items = items_of(side);
  const bool keeps_runs = lies_along_loop(tiles_, reuse_, side) == reuse_.sides[side].along_loop;
  const auto locate = [&](size_t at) {
    return draft_.locate(cell, thread_of(side, items[at], first_iteration)(cell.offset), nullptr);
  };
  for (size_t at = 0; at < items.size();) {
    const auto [pointer, index, width, within] = locate(at);
    int64_t count = keeps_runs && at % item_run(side) == 0 && within % item_run(side) == 0 ? item_run(side) : 1;
    for (int64_t i = 1; i < count; ++i) {
      if (const Draft::Located next = locate(at + i); next.index != index || next.within != within + i) count = 1;
    }
    const Expr to = index_of(side, term, pool_.add(slot_of(first_iteration), items[at].iteration), items[at].place);
    draft_.call(SyncOp::CopyAhead, {pool_.integer(count * size_bytes(cell.pointer->type.scalar), kInt32),
                                    pool_.make(Op::Advance, {staged_[side][term].array, to}),
                                    pool_.make(Op::Advance, {pointer, draft_.plus(index, within)})});
    at += count;
  }
}

// Starts the copies, and gives the other terms by item, and then by term.
Exprs TileLoop::fetch(int side, Expr first_iteration, Expr when) {
  const std::vector<Term>& terms = reuse_.sides[side].terms;
  return draft_.load_ahead(pool_.both(when, has_items(side)), [&] {
    Exprs values;
    for (const Item& item : items_of(side)) {
      PathThread thread = thread_of(side, item, first_iteration);
      for (size_t term = 0; term < terms.size(); ++term)
        values.push_back(copied(side, term) != nullptr ? pool_.zero(terms[term].name->type)
                                                       : thread(terms[term].value));
    }
    for (size_t term = 0; term < terms.size(); ++term) {
      if (copied(side, term) != nullptr) start_copies(side, term, first_iteration);
    }
    return values;
  });
}

// The stages make a ring.
Expr TileLoop::slot_of(Expr iteration) {
  return pool_.make(Op::And, {iteration, draft_.number(slots_of(tiles_) - tiles_.depth)});
}

void TileLoop::put(int side, Expr first_iteration, const Exprs& values, Expr when) {
  const std::vector<Item> items = items_of(side);
  const size_t terms = staged_[side].size();
  const size_t run = reuse_.sides[side].along_loop ? 1 : item_run(side);
  draft_.when(pool_.both(when, has_items(side)), [&] {
    for (size_t item = 0; item < items.size(); item += run) {
      const Expr row = pool_.add(slot_of(first_iteration), items[item].iteration);
      for (size_t term = 0; term < terms; ++term) {
        if (copied(side, term) != nullptr) continue;
        Exprs neighbours;
        for (size_t next = item; next < item + run; ++next) neighbours.push_back(values[next * terms + term]);
        draft_.store(staged_[side][term].array, index_of(side, term, row, items[item].place), neighbours);
      }
    }
  });
}

// Stages the iterations from `first` on, around `meanwhile`.
void TileLoop::stage(Expr first, Expr count, FunctionRef<void()> meanwhile) {
  const Expr any = pool_.less(first, count);
  const std::array<Exprs, 2> fetched = {fetch(kRows, first, any), fetch(kColumns, first, any)};
  if (tiles_.stages > 1) draft_.call(SyncOp::EndCopies, {});
  meanwhile();
  for (const int side : {kRows, kColumns}) put(side, first, fetched[side], any);
}

// Waits for the oldest stage that has not been used.
void TileLoop::await_stage() {
  if (tiles_.stages > 1) draft_.call(SyncOp::AwaitCopies, {pool_.integer(tiles_.stages - 2, kInt32)});
  draft_.barrier();
}

// One iteration for every copy. `carried` is in the order of `places_`.
Exprs TileLoop::step(const std::vector<PathThread>& threads, Expr iteration, Expr slot, const Exprs& carried) {
  std::array<std::vector<Exprs>, 2> terms;
  for (const int side : {kRows, kColumns}) {
    terms[side].resize(tiles_.each[side]);
    for (size_t term = 0; term < staged_[side].size(); ++term) {
      for (int64_t copy = 0; copy < tiles_.each[side]; copy += run_[side]) {
        const Exprs values = load_terms(side, term, slot, place_of(side, draft_.number(copy)), run_[side]);
        for (int64_t i = 0; i < run_[side]; ++i) terms[side][copy + i].push_back(values[i]);
      }
    }
  }
  Exprs next;
  for (int64_t copy = 0; copy < copies_; ++copy) {
    PathThread thread = threads[copy];
    thread.bind(phase_.counter, pool_.add(skipped_, iteration));
    const std::span places = std::span(places_).subspan(copy * phase_.carried.size(), phase_.carried.size());
    for (size_t i = 0; i < places.size(); ++i) thread.bind(phase_.carried[i], carried[places[i]]);
    for (const int side : {kRows, kColumns}) {
      const Exprs& values = terms[side][side == kRows ? copy / tiles_.each[kColumns] : copy % tiles_.each[kColumns]];
      for (size_t i = 0; i < values.size(); ++i) thread.bind(reuse_.sides[side].terms[i].name, values[i]);
    }
    for (size_t i = 0; i < places.size(); ++i) {
      if (places[i] == next.size()) next.push_back(draft_.name(thread(reuse_.next[i]), phase_.carried[i]->name));
    }
  }
  return next;
}

// Four iterations. Each instruction serves two rows by two columns of every thread in the warp.
Exprs TileLoop::step_on_matrix_units(Expr slot, Exprs sums) {
  const int64_t columns = tiles_.each[kColumns];
  const Expr quarter = draft_.digit(thread_, 1, kMatrixDepth);
  const auto load = [&](int side, Expr place, int64_t count) {
    Exprs values = load_terms(side, 0, pool_.add(slot, quarter), place, count);
    for (Expr& value : values) value = side == kRows && reuse_.subtracts ? pool_.make(Op::Neg, {value}) : value;
    return values;
  };
  // From this lane's own first column to the one that it loads for the warp.
  const Expr shift = pool_.sub(draft_.digit(thread_, kMatrixDepth, kWarp / kMatrixDepth), draft_.times(quarter, 2));
  Exprs of_columns;
  for (int64_t column = 0; column < columns; column += 2)
    of_columns.push_back(load(kColumns, pool_.add(place_of(kColumns, draft_.number(column)), shift), 1)[0]);
  for (int64_t row = 0; row < tiles_.each[kRows]; row += 2) {
    const Exprs of_rows = load(kRows, place_of(kRows, draft_.number(row)), 2);
    for (int64_t column = 0; column < columns; column += 2) {
      Stmt product = sync(phase_.span, SyncOp::MultiplyTiles, {of_rows[0], of_rows[1], of_columns[column / 2]});
      for (const int64_t corner : {int64_t{0}, int64_t{1}, columns, columns + 1}) {
        Expr& sum = sums[row * columns + column + corner];
        product.operands.push_back(sum);
        sum = product.results.emplace_back(pool_.value(kFloat64, phase_.carried[0]->name));
      }
      draft_.append(std::move(product));
    }
  }
  return sums;
}

Exprs TileLoop::steps_on_matrix_units(const std::vector<PathThread>& threads, Expr start, Expr offset,
                                      const Exprs& sums) {
  const Expr slot = pool_.add(slot_of(start), offset);
  const Expr has_units = draft_.sync(SyncOp::HasMatrixUnits, {}, kBool);
  const auto on_units = [&] {
    Exprs now = sums;
    for (int64_t i = 0; i < tiles_.unroll; i += kMatrixDepth) now = step_on_matrix_units(draft_.plus(slot, i), now);
    return now;
  };
  const Expr left = draft_.number(tiles_.unroll);
  return draft_.loop(pool_.select(has_units, left, draft_.number(0)), left, 1, Draft::Unroll::Never,
                     draft_.choose(has_units, on_units, sums), [&](Expr i, const Exprs& now) {
                       return step(threads, pool_.add(pool_.add(start, offset), i), pool_.add(slot, i), now);
                     });
}

std::vector<Exprs> TileLoop::run(const Partials::Stretch& stretch, const std::vector<PathThread>& threads,
                                 const std::vector<Exprs>& initial) {
  const Expr zero = draft_.number(0);
  skipped_ = stretch.first;
  const Expr count = stretch.count;
  const Expr whole = pool_.make(Op::And, {count, draft_.number(-tiles_.depth)});
  Exprs values;
  const Exprs starts = joined(initial);
  for (size_t i = 0; i < starts.size(); ++i) {
    if (places_[i] == values.size()) values.push_back(starts[i]);
  }
  const int64_t ahead = slots_of(tiles_) - tiles_.depth;
  draft_.repeat(ahead / tiles_.depth, [&](Expr chunk) { stage(draft_.times(chunk, tiles_.depth), count, [] {}); });
  await_stage();

  const Expr chunks = pool_.make(Op::FloorDiv, {count, draft_.number(tiles_.depth)});
  values = draft_.loop(zero, chunks, 1, Draft::Unroll::Never, values, [&](Expr chunk, Exprs carried) {
    const Expr start = draft_.times(chunk, tiles_.depth);
    const auto steps = [&](Expr offset, const Exprs& now) {
      if (tiles_.on_matrix_units) return steps_on_matrix_units(threads, start, offset, now);
      const auto one = [&](Expr i, const Exprs& before) {
        const Expr within = pool_.add(offset, i);
        return step(threads, pool_.add(start, within), pool_.add(slot_of(start), within), before);
      };
      return tiles_.unroll == 1 ? one(zero, now)
                                : draft_.loop(zero, draft_.number(tiles_.unroll), 1, Draft::Unroll::Wholly, now, one);
    };
    stage(draft_.plus(start, ahead), count, [&] {
      carried = tiles_.unroll == tiles_.depth ? steps(zero, carried)
                                              : draft_.loop(zero, draft_.number(tiles_.depth), tiles_.unroll,
                                                            Draft::Unroll::Never, carried, steps);
    });
    await_stage();
    return carried;
  });
  if (draft_.context.givens.multiple_of(count) < tiles_.depth) {
    values = draft_.loop(whole, count, 1, Draft::Unroll::Never, values, [&](Expr iteration, const Exprs& carried) {
      return step(threads, iteration, draft_.digit(iteration, 1, slots_of(tiles_)), carried);
    });
  }
  Exprs results;
  for (const size_t place : places_) results.push_back(values[place]);
  return in_groups(results, threads.size());
}

}  // namespace cudapy::opt
