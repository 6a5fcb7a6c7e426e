// Making the copies of a record or a list stale, and refusing to use them. See identities.h.

#include <fmt/core.h>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/records/records.h"

namespace cudapy::check {
namespace {

bool has_memory(const Objects& objects) { return !objects.empty() && Identities::is_memory(objects.back()); }

// How to get a record that is nobody else's.
std::string separate_copy(const Value& record) {
  const Element* element = record_element(record);
  if (element == nullptr) return "take its items with `tuple(...)`";
  if (!element->record->host_class) return "make one with `.copy()`";
  return fmt::format("build one from the fields: `{}(...)`", name_of(*element));
}

[[noreturn]] void refuse_stale(Checker& c, const Value& stale, Span span, uint32_t event) {
  const std::string subject = quoted(span);
  const std::vector<Note> notes{{c.flow.identities.span_of(event), "the change is made here"}};
  if (has_memory(own_identity(stale)->objects)) {
    c.b.fail(Problem::StaleElement, span,
             fmt::format("{} may hold a copy of part of an array, and the array has changed since", subject),
             "keep the index, and read the array through that; to keep an element's old value, take its `.copy()`",
             notes);
  }
  if (!is_changeable(stale)) {
    c.b.fail(Problem::StaleCopy, span,
             fmt::format("{} holds a list that may have been changed under another name", subject),
             "use one name for a list that changes; or make a new list, as in `a = a + [x]`", notes);
  }
  c.b.fail(Problem::StaleCopy, span,
           fmt::format("{} holds a record that may have been changed under another name", subject),
           fmt::format("use one name for a record that changes; if a separate one is meant, {}", separate_copy(stale)),
           notes);
}

void mark_copies(Checker& c, const Objects& objects, FunctionRef<void(Identity&)> mark) {
  for (const Var var : c.flow.holders()) {
    c.b.spend(Work::Data, weight(c.flow.get(var).value));
    if (!overlap(objects_in(c.flow.get(var).value), objects)) continue;
    Binding binding = c.flow.get(var);
    for_identities(binding.value, [&](Identity& identity) {
      if (overlap(identity.objects, objects)) mark(identity);
    });
    // Where paths meet, only this function's text says which variables are live.
    const Frame& frame = *c.frame;
    if (frame.definition == nullptr || var < frame.base || var - frame.base >= frame.scope->symbols.size())
      c.flow.keep_alive(var);
    c.flow.set(var, std::move(binding));
  }
}

void make_stale(Checker& c, const Objects& objects) {
  c.flow.identities.note_change(objects);
  mark_copies(c, objects, [&](Identity& identity) {
    if (identity.missed == 0) identity.missed = c.flow.identities.now();
  });
}

void note_use(Checker& c, const Identity& copy, Span span, uint32_t since) {
  Identities& identities = c.flow.identities;
  if (!has_memory(copy.objects) || identities.use_past_a_store) return;
  if (overlap(copy.objects, {Identities::kPastAStore}) || identities.changed_since({Identities::kAnyMemory}, since))
    identities.use_past_a_store = span;
}

}  // namespace

void give_to_list(Checker& c, const Objects& objects) {
  unite(c.flow.identities.given_to_lists, objects);
  mark_copies(c, objects, [](Identity& identity) { unite(identity.objects, {Identities::kCaptured}); });
}

void require_current(Checker& c, Value& value, Span span, Parts parts) {
  for_identities(value, [&](const Identity& identity) { note_use(c, identity, span, identity.as_of); });
  c.flow.identities.catch_up(value);
  const Value* stale = find_stale(value);
  if (stale != nullptr && (parts == Parts::All || stale == &if_present(value)))
    refuse_stale(c, *stale, span, own_identity(*stale)->missed);
}

void require_unchanged(Checker& c, const Operand& held, uint32_t since, FunctionRef<bool(const Value&)> matters) {
  const Identities& identities = c.flow.identities;
  any_part(held.value, [&](const Value& part) {
    const Identity* identity = own_identity(part);
    if (identity == nullptr || !matters(part)) return false;
    note_use(c, *identity, held.span, since);
    if (!identities.changed_since(identity->objects, since)) return false;
    c.b.fail(Problem::ChangedInUse, held.span,
             fmt::format("{} may be changed while it is in use here", quoted(held.span)),
             "loop over a `range` and index it, or make the change afterwards",
             {{identities.span_of(identities.last_change(identity->objects)), "the change is made here"}});
  });
}

void change_objects(Checker& c, const Operand& changed, const Objects& objects) {
  if (has_memory(objects)) {
    c.b.fail(Problem::ElementCopyChanged, changed.span,
             "this changes a record that may be a copy of part of an array, so the array would miss it",
             "keep the index, and change the array through that; for a separate record, take the element's `.copy()`");
  }
  if (overlap(objects, {Identities::kCaptured})) {
    c.b.fail(Problem::CapturedRecordChanged, changed.span,
             "this may change a record from outside the kernel, which a kernel cannot do",
             fmt::format("pass it as an argument; if a separate one is meant, {}", separate_copy(changed.value)));
  }
  if (is_changeable(changed.value)) ++c.record_changes;
  if (!objects.empty()) make_stale(c, objects);
}

void note_stores(Checker& c, size_t first_statement) {
  Identities& identities = c.flow.identities;
  const std::vector<ir::Stmt>& statements = c.b.block->statements;
  if (!identities.has_memory() || !c.b.reachable || first_statement >= statements.size()) return;
  Objects written;
  for (const auto& [pointer, writes] :
       accesses_in(c, {{statements.begin() + static_cast<ptrdiff_t>(first_statement), statements.end()}})) {
    if (writes && pointer != nullptr && pointer->type.is_pointer())
      unite(written, identities.memory_written_through(pointer));
  }
  if (written.empty()) return;
  make_stale(c, written);
  mark_copies(c, identities.all_memory(),
              [](Identity& identity) { unite(identity.objects, {Identities::kPastAStore}); });
}

void require_records_apart(Checker& c, std::vector<Value> inputs) {
  if (!c.flow.identities.use_past_a_store) return;
  Builder& b = c.b;
  const Override at(b.span, *c.flow.identities.use_past_a_store);
  const Override always(b.checked, true);
  for (const auto& [question, captured] : c.answers) inputs.push_back(captured);
  const Accesses accesses = accesses_in(c, b.module.kernel().body);
  std::vector<ir::Expr> records;
  std::vector<ir::Expr> written;
  for (const Value& input : inputs) {
    any_part(input, [&](const Value& part) {
      const auto* array = part.get_if<Array>();
      if (array == nullptr && !part.is<Ragged>()) return false;
      const ir::Expr pointer = ir::root_of(array != nullptr ? array->pointer : part.as<Ragged>().data);
      const auto used = accesses.find(pointer);
      if (used == accesses.end()) return false;
      if ((array != nullptr ? array->element : part.as<Ragged>().element).record != nullptr) records.push_back(pointer);
      if (used->second) written.push_back(pointer);
      return false;
    });
  }
  // It is asked both ways, since only an empty first array is known to meet nothing.
  const auto meets = [&](ir::Expr x, ir::Expr y) { return may_interfere(c, {{x, false}}, {{y, true}}, inputs); };
  ir::Expr shared = b.pool.boolean(false);
  for (const ir::Expr x : records) {
    for (const ir::Expr y : written) {
      if (x == y) continue;
      const ir::Expr one_way = meets(x, y);
      shared = b.shallow(b.pool.either(shared, b.pool.both(one_way, meets(y, x))));
    }
  }
  b.check(b.pool.logical_not(shared), "TypeError",
          Message(fmt::format(
              "{} may hold a copy of part of an array, and the kernel has since stored to another array, which may be "
              "the same memory; pass that array only once, or keep the index and read through that",
              quoted(b.span))));
}

}  // namespace cudapy::check
