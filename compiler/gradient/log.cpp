#include "compiler/gradient/log.h"

#include "compiler/ir/evaluate.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

constexpr int kWordBits = 32;

int words_for(Type type) { return type.bits() > kWordBits ? 2 : 1; }

Type unsigned_like(Type type) {
  return type.bits() == 64 ? kUInt64 : type.bits() == 32 ? kUInt32 : Type{Scalar::UInt16};
}

}  // namespace

Log::Log(const NormalForm& form, const Slots& slots)
    : form_(form), pool_(*form.module.pool), input_(input_at(form.module, slots.log)) {
  loops_[0].words = pool_.value(kInt64);
  Substitution expanded(pool_);
  find_loops(form.module.kernel().body, 0, expanded);
}

void Log::find_loops(const Block& block, Label parent, Substitution& expanded) {
  for (const Stmt& stmt : block.statements) {
    if (is_update(stmt)) continue;
    if (stmt.kind == Kind::Let && is_evaluable(expanded(Let(stmt).value())))
      expanded.bind(Let(stmt).name(), expanded(Let(stmt).value()));
    if (stmt.kind == Kind::For) {
      const Expr length = length_of_range(pool_, expanded(copy_of(ForLoop(stmt).range())));
      const bool is_open = form_.early_ends.contains(stmt.label) || !is_evaluable(length);
      loops_[stmt.label] = {.parent = parent,
                            .length = is_open ? nullptr : length,
                            .iterations = pool_.value(kInt64, "iterations"),
                            .last = pool_.value(kUInt32, "last"),
                            .previous = pool_.value(kUInt32, "previous"),
                            .start = pool_.value(kInt64),
                            .words = pool_.value(kInt64)};
    }
    for (const Block& inner : stmt.blocks) find_loops(inner, stmt.kind == Kind::For ? stmt.label : parent, expanded);
  }
}

Frame Log::frame_of(Label label, const Frame& around, Expr iteration) const {
  return {label, pool_.add(pool_.add(around.base, loop(label).start), pool_.mul(iteration, loop(label).words))};
}

Expr Log::pointer() const { return pool_.slot(input_.slot, pointer_to(Scalar::UInt32)); }

Expr Log::index(Expr word) const {
  Expr offset = pool_.integer(0);
  for (int axis = 0; axis < input_.type.rank; ++axis) {
    const Expr position = axis == 0 ? word : pool_.special(Special::GlobalIndex, input_.type.rank - 1 - axis);
    offset = pool_.along_axis(offset, position, pool_.slot(input_.stride_slot(axis), kInt64));
  }
  return offset;
}

Expr Log::read(Block& out, Span span, const Frame& frame, Expr value) {
  Entry& entry = entries_[value];
  if (entry.place == nullptr) entry = {frame.loop, pool_.value(kInt64)};
  const auto word = [&](int64_t which) {
    const Expr loaded = pool_.value(kUInt32);
    const Expr place = pool_.add(pool_.add(frame.base, entry.place), pool_.integer(which));
    out.statements.push_back(load(span, loaded, pointer(), index(place)));
    return loaded;
  };
  const Type type = value->type;
  Expr bits = word(0);
  if (words_for(type) == 2) {
    const Expr high = pool_.make(Op::ShiftLeft, {pool_.convert(word(1), kUInt64), pool_.integer(kWordBits, kUInt64)});
    bits = pool_.either(pool_.convert(bits, kUInt64), high);
  }
  const Expr restored =
      type.is_float() ? pool_.bitcast(pool_.convert(bits, unsigned_like(type)), type) : pool_.convert(bits, type);
  return named(pool_, out, span, restored, value->name);
}

bool Log::holds(Expr value) const { return entries_.contains(value); }

void Log::write(Block& out, Span span, const Frame& frame, Expr value, Expr given) const {
  if (!holds(value)) return;
  const Expr place = pool_.add(frame.base, entries_.at(value).place);
  const Expr bits = given->type.is_float() ? pool_.bitcast(given, unsigned_like(given->type)) : given;
  out.statements.push_back(store(span, pointer(), index(place), pool_.convert(bits, kUInt32)));
  if (words_for(given->type) == 1) return;
  const Expr high = pool_.make(Op::ShiftRight, {pool_.convert(bits, kUInt64), pool_.integer(kWordBits, kUInt64)});
  out.statements.push_back(
      store(span, pointer(), index(pool_.add(place, pool_.integer(1))), pool_.convert(high, kUInt32)));
}

void Log::settle(Block& backward) {
  opt::remove_dead_code(backward);
  ExprSet used;
  visit_nodes(backward, [&](Expr e) { used.insert(e); });
  std::erase_if(entries_, [&](const auto& entry) { return !used.contains(entry.second.place); });
  is_empty_ = entries_.empty();
  least_words_ = pool_.integer(0);
  Substitution settled(pool_);
  const Expr fixed = lay_out(0, settled);
  least_words_ = pool_.make(Op::Max, {least_words_, fixed});
  settled.apply(backward);
}

Expr Log::lay_out(Label label, Substitution& settled) {
  const auto fill_in = [&](Expr& unknown, Expr known) {
    settled.bind(unknown, known);
    unknown = known;
  };
  Expr words = pool_.integer(0);
  for (auto& [value, entry] : entries_) {
    if (entry.loop != label) continue;
    fill_in(entry.place, words);
    words = pool_.add(words, pool_.integer(words_for(value->type)));
  }
  for (auto& [inner_label, inner] : loops_) {
    if (inner_label == 0 || inner.parent != label) continue;
    const Expr each = lay_out(inner_label, settled);
    fill_in(inner.start, words);
    if (inner.length != nullptr) {
      words = pool_.add(words, pool_.mul(inner.length, each));
    } else if (as_integer(each) != 0) {
      grows_ = true;
      least_words_ = pool_.make(Op::Max, {least_words_, each});
    }
  }
  fill_in(loops_[label].words, words);
  return words;
}

}  // namespace cudapy::gradient
