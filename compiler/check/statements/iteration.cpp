// Running over ranges, arrays, tuples, iterators and generators.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/views.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

/// A longer tuple of like items is looped over, not unrolled.
constexpr size_t kMostUnrolled = 32;

bool is_iterator(const Value& value, Iterator::Kind kind) {
  return value.is<Iterator>() && value.as<Iterator>().kind == kind;
}

Expr range_part(const Value& range, size_t index) { return range.items[index].as<Number>().real; }

bool are_alike(Checker& c, const std::vector<Value>& items) {
  const auto shape = [&](Value item) {
    c.flow.shapes.punch(item, [](Expr /*leaf*/) { return true; });
    return item;
  };
  const Value first = shape(items[0]);
  return std::all_of(items.begin(), items.end(), [&](const Value& item) { return shape(item) == first; });
}

// The most iterations of a loop that must be unrolled, because its items come from a tuple and may differ in type.
std::optional<size_t> unrolled_length(Checker& c, const Value& sequence) {
  if (sequence.is<Tuple>()) {
    const bool loops = sequence.items.size() > kMostUnrolled && are_alike(c, sequence.items);
    return loops ? std::nullopt : std::optional(sequence.items.size());
  }
  // The elements of a small array stay in registers only while its indices are constants.
  if (const auto length = is_small(c.b, sequence) ? ir::as_integer(length_of(c, sequence)) : std::nullopt;
      length && *length <= limits::kSmallExtent)
    return *length;
  std::optional<size_t> least;
  for (size_t i = 0; sequence.is<Iterator>() && i < sequence.items.size(); ++i) {
    if (const std::optional<size_t> length = unrolled_length(c, sequence.items[i]))
      least = std::min(*length, least.value_or(*length));
  }
  return least;
}

// Python would find an iterator empty the second time. Since that is never meant, it is refused.
void spend(Checker& c, const Value& value, Span span) {
  if (!value.is<Iterator>()) return;
  const Binding& spent = c.flow.get(value.as<Iterator>().spent);
  if (!spent.value.is<Unbound>()) {
    c.b.fail(Problem::IteratorSpent, span, fmt::format("this runs over {} that has already been used", describe(value)),
             "write the `zip`, `enumerate`, `reversed` or generator again at each place that runs over it",
             {{spent.origin, "it is used up here"}});
  }
  c.flow.set(value.as<Iterator>().spent, {Ellipsis{}, span});
  for (const Value& source : value.items) spend(c, source, span);
}

void iterate_unspent(Checker& c, const Operand& iterable, const LoopPlan& plan, LoopBody body);

// The clauses of a generator, each inside the one before. The frame of the generator is current throughout.
class Clauses {
 public:
  using Each = FunctionRef<void(const Operand& iterable, size_t clause, FunctionRef<void(Value item)> body)>;
  using Guard = FunctionRef<void(const syntax::Expr& test, FunctionRef<void()> body)>;

  Clauses(Checker& c, const Value& generator, Each each, Guard guard, FunctionRef<void(Value)> consume)
      : c_(c),
        generator_(generator),
        node_(*generator.as<Iterator>().generator),
        each_(each),
        guard_(guard),
        consume_(consume) {}

  void run() {
    Frame* parent = generator_.as<Iterator>().frame;
    const Override inside(c_.frame, &c_.open_frame(node_, parent, parent->owner));
    clause(0);
  }

 private:
  void clause(size_t index) {
    if (index == node_.clauses.size()) {
      Value element = evaluate(c_, *node_.element);
      const Override outside(c_.frame, consumer_);
      return consume_(std::move(element));
    }
    const syntax::Comprehension::Clause& written = node_.clauses[index];
    Operand iterable{generator_.items[0], written.iterable->span};
    if (index > 0) {
      iterable = require_iterable(c_, operand(c_, *written.iterable));
      spend(c_, iterable.value, iterable.span);
    }
    each_(iterable, index, [&](Value item) {
      assign(c_, *written.target, {std::move(item), written.target->span});
      conditions(index, 0);
    });
  }

  void conditions(size_t index, size_t next) {
    const syntax::Exprs& tests = node_.clauses[index].conditions;
    if (next == tests.size()) return clause(index + 1);
    guard_(*tests[next], [&] { conditions(index, next + 1); });
  }

  Checker& c_;
  const Value& generator_;
  const syntax::Comprehension& node_;
  Each each_;
  Guard guard_;
  FunctionRef<void(Value)> consume_;
  Frame* consumer_ = c_.frame;
};

void iterate_generator(Checker& c, const Value& generator, const LoopPlan& plan, LoopBody body) {
  const Target* innermost = nullptr;
  const auto each = [&](const Operand& iterable, size_t clause, FunctionRef<void(Value)> go_on) {
    const syntax::Comprehension::Clause& written = generator.as<Iterator>().generator->clauses[clause];
    const auto* name = written.target->get_if<syntax::Name>();
    const LoopPlan inner{&written, plan.head, plan.assigned, {}, name != nullptr ? std::string_view(name->id) : ""};
    iterate_unspent(c, iterable, inner, [&](Value item, const Target& next) {
      const Override current(innermost, &next);
      go_on(std::move(item));
    });
  };
  const auto guard = [&](const syntax::Expr& test, FunctionRef<void()> go_on) {
    c.flow.when(condition(c, test), go_on, plan.head);
  };
  const auto consume = [&](Value item) { body(std::move(item), *innermost); };
  Clauses(c, generator, each, guard, consume).run();
}

void enumerate_generator(Checker& c, const Operand& enumeration, LoopPlan plan, LoopBody body) {
  const Var count = c.flow.declare(nullptr, Flow::Life::Always);
  c.flow.set(count, {enumeration.value.items[1]});
  plan.assigned.push_back(count);
  iterate_unspent(c, {enumeration.value.items[0], enumeration.span}, plan, [&](Value item, const Target& next) {
    const Number position = c.flow.get(count).value.as<Number>();
    c.flow.set(count, {binary(c.b, syntax::BinaryOp::Add, position, make_int(c.b.integer(1)))});
    body(make_tuple(c, {position, std::move(item)}), next);
  });
}

void unroll(Checker& c, const Operand& sequence, size_t iterations, const LoopPlan& plan, LoopBody body) {
  const Expr length = length_of(c, sequence.value);
  for (size_t i = 0; i < iterations && c.b.reachable; ++i) {
    c.step();
    const Override context(c.flow.context, c.flow.context_for(plan.identity, i + 1));
    const Expr position = c.b.integer(static_cast<int64_t>(i));
    c.flow.scope(plan.head, [&](const Target& next) {
      c.flow.when(
          c.b.pool.less(position, length), [&] { body(item_at(c, sequence, position), next); }, plan.head);
      return Binding{};
    });
  }
}

void iterate_unspent(Checker& c, const Operand& iterable, const LoopPlan& plan, LoopBody body) {
  const Value& value = iterable.value;
  c.b.spend(Work::Data, weight(value));
  if (is_iterator(value, Iterator::Kind::Generator)) return iterate_generator(c, value, plan, body);
  if (const std::optional<size_t> iterations =
          length_of(c, value) != nullptr ? unrolled_length(c, value) : std::nullopt) {
    return unroll(c, iterable, *iterations, plan, body);
  }
  LoopPlan counted = plan;
  if (value.is<Range>()) {
    counted.range = {range_part(value, 0), range_part(value, 1), range_part(value, 2)};
    return c.flow.loop(counted, [&](Expr counter, const Target& next) { body(make_int(counter), next); });
  }
  const Expr length = length_of(c, value);
  if (length == nullptr) return enumerate_generator(c, iterable, plan, body);
  counted.range = {c.b.integer(0), length, c.b.integer(1)};
  counted.counter_name = "k";
  c.flow.loop(counted, [&](Expr counter, const Target& next) { body(item_at(c, iterable, counter), next); });
}

// `place` says only where `value` was written, so that the sources of an iterator need not be copied.
Value item_in(Checker& c, const Value& value, const Operand& place, Expr position) {
  ir::Pool& pool = c.b.pool;
  c.step();
  if (value.is<Tuple>()) {
    const std::optional<int64_t> known = ir::as_integer(position);
    return known ? value.items[*known] : tuple_item(c, {value, place.span, place.node}, position);
  }
  if (value.is<Range>()) return make_int(pool.add(range_part(value, 0), pool.mul(position, range_part(value, 2))));
  if (value.is<Ragged>()) return row_at(c.b, value.as<Ragged>(), position);
  if (value.is<Flat>())
    return subscript(c, {value.items[0], place.span}, {index_of_flat(c, value, position), place.span});
  if (value.is<Lazy>()) return lazy_item(c, value, position);
  if (value.is<Array>()) return read(c.b, element_at(c.b, value.as<Array>(), 0, position));
  const auto from = [&](const Value& source, Expr at) { return item_in(c, source, {{}, place.span}, at); };
  if (is_iterator(value, Iterator::Kind::Reversed)) {
    return from(value.items[0], pool.sub(pool.sub(length_of(c, value), c.b.integer(1)), position));
  }
  if (is_iterator(value, Iterator::Kind::Enumerate)) {
    return make_tuple(c, {binary(c.b, syntax::BinaryOp::Add, value.items[1].as<Number>(), make_int(position)),
                          from(value.items[0], position)});
  }
  std::vector<Value> items;
  for (const Value& source : value.items) items.push_back(from(source, position));
  const Value* shape = value.as<Iterator>().shape.get();
  if (shape == nullptr) return make_tuple(c, std::move(items));
  size_t source = 0;
  return c.flow.shapes.fill(*shape, [&](ir::Type /*type*/) { return items[++source].as<Number>().real; });
}

[[noreturn]] void refuse_unknown_length(Checker& c, Span span) {
  unsupported(c, span, "a list or tuple of varying length",
              "use a loop; or give a generator expression to `sum`, `min`, `max`, `any` or `all`");
}

std::vector<Value> unspent_items(Checker& c, const Operand& iterable, std::optional<size_t> expected) {
  std::vector<Value> items;
  if (is_iterator(iterable.value, Iterator::Kind::Generator)) {
    const auto each = [&](const Operand& source, size_t clause, FunctionRef<void(Value)> go_on) {
      const void* identity = &iterable.value.as<Iterator>().generator->clauses[clause];
      size_t copy = 0;
      for (Value& item : unspent_items(c, source, std::nullopt)) {
        const Override context(c.flow.context, c.flow.context_for(identity, ++copy));
        go_on(std::move(item));
      }
    };
    const auto guard = [&](const syntax::Expr& test, FunctionRef<void()> go_on) {
      const std::optional<int64_t> known = ir::as_integer(condition(c, test));
      if (!known) refuse_unknown_length(c, test.span);
      if (*known != 0) go_on();
    };
    const auto consume = [&](Value item) { items.push_back(std::move(item)); };
    Clauses(c, iterable.value, each, guard, consume).run();
    return items;
  }
  Expr length = length_of(c, iterable.value);
  if (length != nullptr && !expected) {
    want_extents(c.b, {length});
    length = full_width(c.b, length);
  }
  const std::optional<int64_t> known = length != nullptr ? ir::as_integer(length) : std::nullopt;
  if (length == nullptr || (!known && !expected)) refuse_unknown_length(c, iterable.span);
  const int64_t count = known ? *known : static_cast<int64_t>(*expected);
  if (count > static_cast<int64_t>(limits::kTupleItems))
    c.b.fail(Problem::ValueTooLarge, iterable.span, "there are too many items here for a tuple", "use a loop");
  c.b.check(c.b.pool.equal(length, c.b.integer(count)), "ValueError",
            Message(fmt::format("expected {} to unpack, got ", counted(count, "value"))).add(length));
  for (int64_t i = 0; i < count; ++i) items.push_back(item_at(c, iterable, c.b.integer(i)));
  return items;
}

}  // namespace

Operand require_iterable(Checker& c, const Operand& given) {
  Operand iterable = present(c, given);
  const Value& value = iterable.value;
  if (value.is<Range>() || value.is<Tuple>() || value.is<Iterator>() || value.is<Lazy>() || value.is<Flat>() ||
      is_array(value))
    return iterable;
  if (std::optional<Value> members = members_of_enum(c, value)) return {std::move(*members), given.span};
  if (value.is<Object>()) {
    c.b.fail(Problem::NotIterable, given.span, what_is(iterable) + " of the host's, which a kernel cannot run over",
             "make it a tuple or a NumPy array, or write a `range(...)` in the kernel");
  }
  c.b.fail(Problem::NotIterable, given.span, what_is(iterable) + ", which has no items to run over",
           is_integral(value) ? fmt::format("to count up to it, write `range({})`", given.span.text())
                              : "use a range, an array or a tuple");
}

Value make_iterator(Checker& c, Iterator::Kind kind, std::vector<Value> sources) {
  return {Iterator{kind, c.flow.declare(nullptr, Flow::Life::Always)}, std::move(sources)};
}

Value make_generator(Checker& c, const syntax::Comprehension& comprehension) {
  for (const syntax::Comprehension::Clause& clause : comprehension.clauses) {
    if (clause.is_async) unsupported(c, comprehension.span, "`async for`", "use a plain `for`");
  }
  Value generator = make_iterator(c, Iterator::Kind::Generator,
                                  {require_iterable(c, operand(c, *comprehension.clauses[0].iterable)).value});
  generator.as<Iterator>().generator = &comprehension;
  generator.as<Iterator>().frame = c.frame;
  return generator;
}

Expr length_of(Checker& c, const Value& sequence) {
  c.b.spend(Work::Code, 1);
  if (sequence.is<Tuple>()) return c.b.integer(static_cast<int64_t>(sequence.items.size()));
  if (sequence.is<Range>())
    return checked_range_length(c.b, range_part(sequence, 0), range_part(sequence, 1), range_part(sequence, 2));
  if (sequence.is<Ragged>()) return sequence.as<Ragged>().count;
  if (sequence.is<Lazy>()) return length_of(c, sequence.items[0]);
  if (sequence.is<Flat>()) return size_of(c.b, sequence.items[0].as<Array>());
  if (is_array(sequence)) return sequence.as<Array>().axes[0].extent;
  if (!sequence.is<Iterator>() || is_iterator(sequence, Iterator::Kind::Generator)) return nullptr;
  Expr length = sequence.items.empty() ? c.b.integer(0) : length_of(c, sequence.items[0]);
  for (size_t i = 1; is_iterator(sequence, Iterator::Kind::Zip) && i < sequence.items.size(); ++i) {
    length = c.b.shallow(c.b.pool.make(ir::Op::Min, {length, length_of(c, sequence.items[i])}));
  }
  return length;
}

Value item_at(Checker& c, const Operand& sequence, Expr position) {
  return item_in(c, sequence.value, sequence, position);
}

void iterate(Checker& c, const Operand& given, const LoopPlan& plan, LoopBody body) {
  const Operand iterable = require_iterable(c, given);
  spend(c, iterable.value, iterable.span);
  iterate_unspent(c, iterable, plan, body);
}

std::vector<Value> items_of(Checker& c, const Operand& given, std::optional<size_t> expected) {
  if (expected && given.value.is<Number>()) {
    c.b.fail(Problem::WrongUnpacking, given.span,
             fmt::format("{} are needed here, but {} is just {}", counted(*expected, "value"), quoted(given.span),
                         describe(given.value)),
             "give one value for each target; to give them all the same, write `x = y = ...`");
  }
  const Operand iterable = require_iterable(c, given);
  spend(c, iterable.value, iterable.span);
  std::vector<Value> items = iterable.value.is<Tuple>() ? iterable.value.items : unspent_items(c, iterable, expected);
  if (expected && items.size() != *expected) {
    c.b.fail(Problem::WrongUnpacking, given.span,
             fmt::format("{} {} needed here, but {} has {}", counted(*expected, "value"), *expected == 1 ? "is" : "are",
                         quoted(given.span), items.size()),
             "give one value for each target");
  }
  return items;
}

Value fold(Checker& c, const Operand& iterable, Value initial, FunctionRef<Value(Value, Value)> step) {
  const Var so_far = c.flow.declare(nullptr, Flow::Life::Always);
  const Span span = c.b.span;
  const auto current = [&] {
    refuse_conflict(c, c.flow.get(so_far).value, span, "the result");
    return c.flow.get(so_far).value;
  };
  c.flow.set(so_far, {std::move(initial), span});
  iterate(c, iterable, {identity_of(span), kAnywhere, {so_far}}, [&](Value item, const Target& /*next*/) {
    c.flow.set(so_far, {step(current(), std::move(item)), span});
  });
  c.b.require_reachable();
  return current();
}

Expr any_item(Checker& c, const Operand& iterable, FunctionRef<Expr(Value)> test) {
  const Binding found = c.flow.scope(kAnywhere, [&](const Target& done) {
    iterate(c, iterable, {identity_of(c.b.span)}, [&](Value item, const Target& /*next*/) {
      c.flow.leave_if(test(std::move(item)), done, {make_bool(c.b.pool.boolean(true))});
    });
    return Binding{make_bool(c.b.pool.boolean(false))};
  });
  c.b.require_reachable();
  return found.value.as<Number>().real;
}

}  // namespace cudapy::check
