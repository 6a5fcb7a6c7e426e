#include "compiler/gradient/forward.h"

#include <algorithm>
#include <utility>

#include "compiler/gradient/derivatives.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

class ForwardWriter {
 public:
  ForwardWriter(const NormalForm& form, const Memories& memories, const Activity& activity, const Slots& slots,
                const Log& log)
      : form_(form),
        pool_(*form.module.pool),
        memories_(memories),
        activity_(activity),
        slots_(slots),
        log_(log),
        zero_(pool_.integer(0)),
        capacity_(pool_.slot(input_at(form.module, slots.log).extent_slot(0), kInt64)),
        cursor_(pool_.value(pointer_to(Scalar::Int64), "free_word")) {}

  Block run() {
    const Span span = form_.module.kernel().span;
    Block body;
    if (log_.grows()) body.statements = {allocate(span, cursor_, 1), store(span, cursor_, zero_, log_.fixed_words())};
    write(form_.module.kernel().body, {0, zero_}, body);
    if (!log_.grows()) return body;
    const Expr used = free_word(body, span);
    body.statements.push_back(demand(span, used));
    return body;
  }

 private:
  Stmt demand(Span span, Expr amount) {
    return atomic(span, AtomicOp::Max, pool_.slot(slots_.demand, pointer_to(Scalar::Int64)), zero_, {amount});
  }

  // See `Derivative::claimed`. A mark is the thread's number, in the bits of an element.
  void claim(const Stmt& write, Block& out) {
    const Access access(write);
    const std::vector<OrderedUpdate>& updates = activity_.ordered_updates();
    const auto update = std::ranges::find(updates, memories_.memory_of(access.root()), &OrderedUpdate::memory);
    if (update == updates.end() || !activity_.is_active(write)) return;
    const Type element{access.element()};
    if (element.bits() < 32)
      refuse(update->span, "an update of 16-bit floats, other than a sum, at which threads may meet");
    Expr thread = zero_;
    for (int axis = 2; axis >= 0; --axis) {
      const Expr before = pool_.mul(thread, pool_.slot(slots_.extents + axis, kInt64));
      thread = pool_.add(before, pool_.special(Special::GlobalIndex, axis));
    }
    const Type word = element.bits() == 32 ? kUInt32 : kUInt64;
    const Expr mark = pool_.convert(pool_.add(thread, pool_.integer(1)), word);
    Substitution to_claims(pool_);
    to_claims.bind(access.root(), pool_.slot(slots_.adjoints[*memories_.array_at(access.root())], access.root()->type));
    const Expr pointer = pool_.bitcast(to_claims(access.pointer()), pointer_to(word.scalar));
    const Expr found = pool_.value(word, "mark");
    out.statements.push_back(atomic(write.span, AtomicOp::Exchange, pointer, access.index(), {mark}, {found}));
    const Expr is_alone = pool_.either(pool_.equal(found, pool_.zero(word)), pool_.equal(found, mark));
    const Stmt report = demand(write.span, pool_.integer(kThreadsMet + (update - updates.begin())));
    out.statements.push_back(branch(write.span, is_alone, {}, {{report}}));
  }

  Expr free_word(Block& out, Span span) {
    const Expr word = pool_.value(kInt64);
    out.statements.push_back(load(span, word, cursor_, zero_));
    return word;
  }

  void write(const Block& block, const Frame& frame, Block& out) {
    for (const Stmt& stmt : block.statements) {
      if (memories_.request().claims && effects_of(stmt).writes) claim(stmt, out);
      if (is_stand_in(stmt)) continue;
      if (stmt.kind == Kind::For) {
        write_loop(stmt, frame, out);
      } else if (stmt.kind == Kind::If && !is_update(stmt)) {
        Stmt copy = header_of(stmt);
        for (const Block& arm : stmt.blocks) write(arm, frame, copy.blocks.emplace_back());
        out.statements.push_back(std::move(copy));
      } else if (stmt.kind == Kind::Call && is_adjoint_mark(form_.module.functions[stmt.callee])) {
        const bool all_have = std::ranges::all_of(stmt.operands, [&](Expr e) { return activity_.has_adjoint(e); });
        for (const Expr result : stmt.results)
          out.statements.push_back(let(stmt.span, result, pool_.boolean(all_have)));
      } else if (stmt.kind == Kind::Print && log_.grows()) {
        out.statements.push_back(branch(stmt.span, pool_.slot(slots_.is_first_try, kBool), {{stmt}}, {}));
      } else {
        out.statements.push_back(stmt);
      }
      for (const Expr result : stmt.results) log_.write(out, stmt.span, frame, result, result);
    }
    out.yields = block.yields;
  }

  // A frame that does not fit goes to the start of the log, which is then of no use anyway.
  Frame new_frame(const Stmt& loop, Block& body) {
    const Expr first = free_word(body, loop.span);
    const Expr end = pool_.add(first, log_.loop(loop.label).words);
    body.statements.push_back(store(loop.span, cursor_, zero_, end));
    return {loop.label, named(pool_, body, loop.span, pool_.select(pool_.less_equal(end, capacity_), first, zero_))};
  }

  Frame frame_of_iteration(const Stmt& stmt, const Frame& around) {
    const ForLoop loop(stmt);
    const Expr distance = pool_.convert(pool_.sub(loop.counter(), loop.start()), kInt64);
    return log_.frame_of(stmt.label, around, pool_.make(Op::FloorDiv, {distance, pool_.convert(loop.step(), kInt64)}));
  }

  void write_loop(const Stmt& stmt, const Frame& around, Block& out) {
    const Log::Loop& logged = log_.loop(stmt.label);
    const bool takes_frames = logged.length == nullptr && as_integer(logged.words) != 0;
    Stmt loop = header_of(stmt);
    Block body;
    const Frame frame = takes_frames ? new_frame(stmt, body) : frame_of_iteration(stmt, around);
    for (const Expr carried : ForLoop(stmt).carried()) log_.write(body, stmt.span, frame, carried, carried);
    log_.write(body, stmt.span, frame, logged.previous, logged.previous);
    write(stmt.blocks[0], frame, body);
    const auto carry = [&](Expr value, Expr next, Expr result) {
      loop.params.push_back(value);
      loop.operands.push_back(pool_.zero(value->type));
      body.yields.push_back(next);
      loop.results.push_back(result);
    };
    const Expr done = pool_.value(kInt64, "iterations");
    carry(done, pool_.add(done, pool_.integer(1)), logged.iterations);
    carry(logged.previous, takes_frames ? pool_.convert(frame.base, kUInt32) : logged.previous, logged.last);
    loop.blocks.push_back(std::move(body));
    const auto early_end = form_.early_ends.find(stmt.label);
    out.statements.push_back(early_end != form_.early_ends.end() ? with_exit(std::move(loop), early_end->second)
                                                                 : std::move(loop));
    for (const Expr result : {logged.iterations, logged.last}) log_.write(out, stmt.span, around, result, result);
  }

  Stmt with_exit(Stmt loop, const EarlyEnd& early_end) {
    const Span span = loop.span;
    const Label label = pool_.label();
    Block& body = loop.blocks[0];
    const Expr course = body.yields[early_end.carried];
    body.statements.push_back(branch(span, pool_.make(Op::NotEqual, {course, pool_.zero(course->type)}),
                                     {{jump(Kind::Exit, span, label, body.yields)}}, {}));
    const std::vector<Expr> results = std::exchange(loop.results, {});
    if (early_end.is_endless) {
      loop.kind = Kind::Loop;
      loop.params.erase(loop.params.begin());
      loop.operands.erase(loop.operands.begin(), loop.operands.begin() + 3);
    } else {
      loop.results = Substitution(pool_).renew(results);
    }
    Block inside{{}, loop.results};
    inside.statements.push_back(std::move(loop));
    return scope(span, label, std::move(inside), results);
  }

  const NormalForm& form_;
  Pool& pool_;
  const Memories& memories_;
  const Activity& activity_;
  const Slots& slots_;
  const Log& log_;
  Expr zero_;
  Expr capacity_;
  Expr cursor_;
};

}  // namespace

Module logging_kernel(const NormalForm& form, const Memories& memories, const Activity& activity, const Slots& slots,
                      const Log& log) {
  Block body = ForwardWriter(form, memories, activity, slots, log).run();
  opt::remove_dead_code(body);
  return with_kernel(form.module, form.module.kernel().name, std::move(body));
}

}  // namespace cudapy::gradient
