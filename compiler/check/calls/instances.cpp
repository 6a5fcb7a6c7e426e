// How a function's body becomes IR: as a function for the types of its arguments or, where a call depends on its
// caller's frame, inline.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

/// After this many instances of a function, the extents of its arrays no longer earn one.
constexpr size_t kExactInstances = 8;

bool is_active(const Checker& c, const Definition& definition) {
  return std::find(c.active_definitions.begin(), c.active_definitions.end(), &definition) != c.active_definitions.end();
}

// A function's parameters are made in order.
std::optional<size_t> position_in(const std::vector<Expr>& params, Expr leaf) {
  const auto found =
      std::partition_point(params.begin(), params.end(), [&](Expr param) { return param->id < leaf->id; });
  return found != params.end() && *found == leaf ? std::optional<size_t>(found - params.begin()) : std::nullopt;
}

// A place on a stack, for as long as this lives.
template <class T>
class Pushed {
 public:
  Pushed(std::vector<T>& stack, T item) : stack_(stack) { stack_.push_back(std::move(item)); }
  Pushed(const Pushed&) = delete;
  Pushed& operator=(const Pushed&) = delete;
  ~Pushed() { stack_.pop_back(); }

 private:
  std::vector<T>& stack_;
};

Frame& open_function(Checker& c, const Definition& definition, const Typing& typing) {
  Frame& frame = c.open_frame(*definition.node, definition.parent, definition.owner);
  frame.definition = &definition;
  frame.typing = &typing;
  return frame;
}

void prepare_hand_back(Checker& c, Frame& frame, uint32_t parameter) {
  frame.handed_back.push_back(parameter);
  if (!frame.scope->symbols[parameter].first_assigned) return c.flow.keep_alive(frame.base + parameter);
  const Var original = frame.originals[parameter] = c.flow.declare(nullptr, Flow::Life::Always);
  c.flow.set(original, {Value(Tuple{}, {make_bool(c.b.pool.boolean(true)), c.flow.get(frame.base + parameter).value})});
}

void run_body(Checker& c, Frame& frame, const std::vector<Value>& arguments, const Target& out) {
  const Definition& definition = *frame.definition;
  const bool is_library = definition.owner.library != nullptr;
  const Pushed active(c.active_definitions, &definition);
  const Override inside(c.frame, &frame);
  const Override name(c.b.function, definition.name());
  const Override checked(c.b.checked, c.b.checked && !is_library);
  const Override numba(c.b.numba, c.b.numba && !is_library);
  const Override discarded(c.discarded, nullptr);
  const Override at(c.b.span, definition.name_span());
  const Override unheld(c.flow.identities.first_unheld, c.flow.identities.next_object());
  frame.out = &out;
  const std::vector<syntax::Parameter>& parameters = parameters_of(*definition.node);
  for (uint32_t i = 0; i < parameters.size(); ++i) {
    Value value = arguments[i];
    c.flow.identities.identify(value);
    for_leaves(value, [&](Expr& leaf) { leaf = frame.is_kernel ? leaf : c.b.let(leaf, parameters[i].name.text); });
    name_small_arrays(c.b, value, parameters[i].name.text);
    c.flow.set(frame.base + i, {std::move(value), parameters[i].name.span});
    if (definition.annotated[i]) frame.declared[i] = {*frame.typing->parameters[i], 0};
    if (!frame.is_kernel && arguments[i].is<Struct>()) prepare_hand_back(c, frame, i);
  }
  const syntax::FunctionDef* def = as_def(*definition.node);
  if (def == nullptr) {
    const syntax::Expr& body = *static_cast<const syntax::Lambda*>(definition.node)->body;
    return give_result(c, operand(c, body));
  }
  lower_block(c, def->body);
  if (c.b.reachable) give_result(c, {None{true}, def->name.span});
}

Value inline_call(Checker& c, const Definition& definition, const Typing& typing, const std::vector<Value>& arguments) {
  const Override context(c.flow.context, c.flow.context_for(identity_of(c.b.span)));
  Frame& frame = open_function(c, definition, typing);
  Binding result =
      c.flow.scope(kAfterFunction, [&](const Target& out) { return run_body(c, frame, arguments, out), Binding{}; });
  frame.finished = true;
  c.b.require_reachable();
  return std::move(result.value);
}

// Lowers one round over a body, as the whole of an IR function.
class FunctionRound {
 public:
  FunctionRound(Checker& c, const Definition& definition, const Typing& typing, const Instance& instance) : c_(c) {
    const Override allocations(c.b.allocations, &allocations_);
    const Override context(c.flow.context, 0);
    c.flow.context = c.flow.context_for(&instance);
    const Override own(c.first_own_variable, c.flow.variable_count());
    Frame& frame = open_function(c, definition, typing);
    frame.is_kernel = instance.index == 0;
    body = c.flow.function_body(block_, [&](const Target& out) {
      const size_t first = instance.arguments.size() - instance.captured.size();
      for (size_t i = 0; i < instance.captured.size(); ++i)
        c.flow.set(instance.captured[i], {instance.arguments[first + i]});
      run_body(c, frame, instance.arguments, out);
    });
  }

  bool allocates() const { return !allocations_.empty(); }

  void finish(uint32_t index, const std::optional<Binding>& result) {
    for (const Flow::Body::Exit& exit : body.exits) {
      const Override inside(c_.b.block, exit.block);
      const Override at(c_.b.span, exit.value.origin);
      std::vector<Expr> leaves;
      if (result) c_.flow.shapes.collect(exit.value.value, result->value, leaves);
      if (exit.block != &block_ || !leaves.empty()) c_.b.emit(ir::jump(ir::Kind::Return, {}, 0, std::move(leaves)));
    }
    ir::Function& function = c_.b.module.functions[index];
    function.results.clear();
    if (result)
      c_.flow.shapes.fill(result->value,
                          [&](ir::Type type) { return c_.b.pool.zero(function.results.emplace_back(type)); });
    function.body.statements = std::move(allocations_);
    std::move(block_.statements.begin(), block_.statements.end(), std::back_inserter(function.body.statements));
  }

  Flow::Body body;

 private:
  Checker& c_;
  ir::Block block_;
  std::vector<ir::Stmt> allocations_;
};

// A function's own small arrays end with it, so it returns their elements.
void gather_small_arrays(Checker& c, Value& shape) {
  for (Value& item : shape.items) gather_small_arrays(c, item);
  if (!is_small(c.b, shape) || shape.as<Array>().axes.empty()) return;
  shape = c.flow.shapes.join(shape, make_bool(c.b.pool.boolean(false))).value_or(shape);
}

// The join of what an instance returns. A leaf that is a parameter, or is the same everywhere, need not be returned.
std::optional<Binding> joined_result(Checker& c, const Instance& instance, const std::vector<Flow::Body::Exit>& exits) {
  std::optional<Binding> result = instance.result;
  for (const Flow::Body::Exit& exit : exits) result = result ? c.flow.shapes.join(*result, exit.value) : exit.value;
  const std::vector<Expr>& params = c.b.module.functions[instance.index].params;
  if (result) {
    gather_small_arrays(c, result->value);
    // The result of one of the library's marks must come from its call, which differentiation looks for.
    const ir::Function& function = c.b.module.functions[instance.index];
    const bool is_mark = function.name.ends_with("_mark") && function.span.file->name() == ir::kLibraryFile;
    c.flow.shapes.punch(result->value, [&](Expr leaf) {
      return is_mark || (c.b.age(leaf) > Builder::kTimeless && !position_in(params, leaf));
    });
  }
  return result;
}

// Finds which objects the result may be, and which of the arguments' have changed. Says whether anything is new.
bool learn_identities(Checker& c, Instance& instance, std::optional<Binding>& result,
                      const std::vector<Flow::Body::Exit>& exits, uint32_t since) {
  Identities& identities = c.flow.identities;
  const size_t known = instance.changed.size();
  for (const uint32_t object : objects_in({Tuple{}, instance.arguments})) {
    if (identities.changed_since({object}, since)) unite(instance.changed, {object});
  }
  bool learnt = instance.changed.size() != known;
  if (!result) return learnt;
  forget_identities(result->value);
  if (instance.result) identities.add(result->value, instance.result->value);
  for (const Flow::Body::Exit& exit : exits) {
    Renaming::Values returned{{0, exit.value.value}};
    instance.renaming.apply(identities, returned);
    learnt = identities.add(result->value, returned[0].second) || learnt;
  }
  return learnt;
}

void lower_instance(Checker& c, const Definition& definition, Instance& instance) {
  const Override parameters(c.flow.identities.parameters, c.b.module.functions[instance.index].params);
  instance.depth = c.active_instances.size();
  instance.cycle = nullptr;
  const Pushed active(c.active_instances, &instance);
  const Override state(instance.state, Instance::State::Active);
  const size_t provisional = c.provisional.size();
  const auto forget_provisional = [&] {
    for (size_t i = provisional; i < c.provisional.size(); ++i) c.provisional[i]->state = Instance::State::Stale;
    c.provisional.resize(provisional);
  };
  for (bool has_body = false;;) {
    instance.result_used = instance.body_used = false;
    instance.renaming.first = c.flow.identities.next_object();
    const uint32_t start = c.flow.identities.now();
    const auto count_given = [&] {
      const Objects own = objects_in({Tuple{}, instance.arguments});
      return std::count_if(own.begin(), own.end(),
                           [&](uint32_t each) { return overlap({each}, c.flow.identities.given_to_lists); });
    };
    const auto given_before = count_given();
    FunctionRound round(c, definition, *instance.typing, instance);
    std::optional<Binding> result = joined_result(c, instance, round.body.exits);
    const bool widened = learn_identities(c, instance, result, round.body.exits, start) ||
                         count_given() != given_before ||
                         (result && (!instance.result || instance.result->value != result->value));
    instance.result = std::move(result);
    if (widened && instance.result_used) {
      forget_provisional();
      continue;
    }
    instance.error = round.body.error;
    const auto may_be_local = [&](const Value& part) {
      return part.is<Array>() && c.flow.shapes.is_hole(part.as<Array>().pointer);
    };
    instance.must_inline = instance.result && (has_frame(instance.result->value) ||
                                               (round.allocates() && any_part(instance.result->value, may_be_local)));
    round.finish(instance.index, instance.result);
    if (instance.body_used && !std::exchange(has_body, true)) {
      forget_provisional();
      continue;
    }
    if (instance.cycle != nullptr) c.provisional.push_back(&instance);
    return;
  }
}

// One call that is to be made of an instance.
class Request {
 public:
  /// Which constants an instance is made for.
  enum class Keep : uint8_t { None, Structure, All };

  Request(Checker& c, Definition& definition, const Typing& typing, std::vector<Value> arguments)
      : c_(c), definition_(definition), typing_(typing), values_(std::move(arguments)) {
    if (definition.parent != nullptr) find_captured(c, Closure{definition.node, definition.parent}, captured_);
    for (const Value& value : values_) find_captured(c, value, captured_);
    for (const Var var : captured_) {
      c.flow.identities.stamp(values_.emplace_back(c.flow.get(var).value));
      require_current(c, values_.back(), c.b.span);
    }
  }

  // Numbers become parameters, so that calls share an instance. One that must be a constant makes that attempt fail.
  Instance& resolve() {
    const bool sparing = is_active(c_, definition_) || definition_.instances.size() >= kExactInstances;
    std::vector<Value> key = key_for(Keep::Structure);
    // Small arrays need their extents.
    const bool needs_extents = !c_.b.small_arrays.empty() && definition_.instances.size() < kExactInstances;
    if (sparing && !needs_extents && find(key) == nullptr) key = key_for(Keep::None);
    Instance& general = obtain(key);
    const auto conflicts = [](const Value& part) { return part.is<Conflict>(); };
    if (!general.error && !(general.result && any_part(general.result->value, conflicts))) return general;
    // Within a recursion, each constant would lead to the next.
    if (is_active(c_, definition_) || definition_.instances.size() >= limits::kSpecialisations / 2) return general;
    return obtain(key_for(Keep::All));
  }

  Value emit_call(Instance& instance) {
    Builder& b = c_.b;
    ir::Stmt stmt{.kind = ir::Kind::Call, .callee = instance.index};
    for (size_t i = 0; i < values_.size(); ++i) c_.flow.shapes.collect(values_[i], instance.key[i], stmt.operands);
    b.module.call_sites.push_back({b.span, std::string(b.function)});
    stmt.call_site = static_cast<uint32_t>(b.module.call_sites.size());
    if (joins_cycle(instance) && b.checked) {
      const uint32_t site = b.site({"RecursionError"}, Message(fmt::format("maximum recursion depth exceeded in `{}`; "
                                                                           "the option stack_bytes= enlarges the stack",
                                                                           definition_.name()))
                                                           .parts);
      b.emit({.kind = ir::Kind::CheckStack, .operands = {b.thread()}, .site = site});
    }
    if (!instance.result) {
      b.emit(std::move(stmt));
      b.raise({"RuntimeError"}, "a function that never returns has returned");
      throw Unreachable{};
    }
    Value result = instance.result->value;
    const std::vector<Expr>& params = b.module.functions[instance.index].params;
    for_leaves(result, [&](Expr& leaf) {
      if (const std::optional<size_t> param = position_in(params, leaf)) leaf = stmt.operands[*param];
    });
    result = c_.flow.shapes.fill_new(std::move(result), {}, stmt.results);
    pass_identities(instance, stmt, result);
    b.emit(std::move(stmt));
    rebuild_small_arrays(b, std::array{&result});
    return result;
  }

  // Whether `callee` leads back into an instance that is being lowered; if so, all from that one on are in a cycle.
  bool joins_cycle(Instance& callee) {
    Instance* head = &callee;
    while (head != nullptr && head->state != Instance::State::Active)
      head = head->cycle != head ? head->cycle : nullptr;
    if (head == nullptr) return false;
    head->result_used = true;
    for (size_t i = head->depth; i < c_.active_instances.size(); ++i) {
      Instance*& cycle = c_.active_instances[i]->cycle;
      if (cycle == nullptr || cycle->depth > head->depth) cycle = head;
    }
    return true;
  }

 private:
  // Makes the callee's changes, and puts its result in terms of the caller's objects.
  void pass_identities(Instance& instance, const ir::Stmt& call, Value& result) {
    Identities& identities = c_.flow.identities;
    std::map<uint32_t, Objects> callers;
    std::map<uint32_t, const Value*> passed;
    for (size_t i = 0; i < values_.size(); ++i) {
      for_identities(instance.arguments[i], values_[i], [&](const Identity& own, const Value& given) {
        if (own.objects.empty()) return;
        unite(callers[own.objects[0]], own_identity(given)->objects);
        passed.try_emplace(own.objects[0], &given);
      });
    }
    for (const uint32_t object : instance.changed) {
      for (const auto& [other, objects] : callers) {
        if (other == object || !overlap(objects, callers[object])) continue;
        c_.b.fail(Problem::RecordGivenTwice, c_.b.span,
                  fmt::format("`{}` changes a record or a list that it may be given twice", definition_.name()),
                  "pass it once; or pass a new one with the same contents in the place that is only read");
      }
      change_objects(c_, {*passed.at(object), c_.b.span}, callers[object]);
    }
    for (const auto& [object, objects] : callers) {
      if (overlap({object}, identities.given_to_lists)) give_to_list(c_, objects);
    }
    const std::vector<Expr>& params = c_.b.module.functions[instance.index].params;
    const auto in_caller = [&](uint32_t object) -> Objects {
      if (object == Identities::kCaptured) return {object};
      if (!Identities::is_memory(object)) return callers.try_emplace(object, 1, identities.new_object()).first->second;
      const Expr pointer = identities.pointer_of(object);
      const std::optional<size_t> param = pointer != nullptr ? position_in(params, pointer) : std::nullopt;
      return {param ? identities.memory_at(call.operands[*param]) : object};
    };
    for_identities(result, [&](Identity& identity) {
      for (const uint32_t object : std::exchange(identity.objects, {})) unite(identity.objects, in_caller(object));
    });
  }

  std::vector<Value> key_for(Keep keep) {
    std::vector<Value> key = values_;
    for (Value& shape : key) {
      c_.flow.shapes.punch(shape, [&](Expr leaf) { return keep == Keep::None || leaf->op != ir::Op::Constant; });
      if (keep == Keep::Structure) c_.flow.shapes.punch_numbers(shape, false);
    }
    return key;
  }

  Instance* find(const std::vector<Value>& key) const {
    for (Instance* instance : definition_.instances) {
      if (instance->typing == &typing_ && instance->key == key && instance->captured == captured_) return instance;
    }
    return nullptr;
  }

  Instance& create(const std::vector<Value>& key) {
    if (definition_.instances.size() == limits::kSpecialisations) {
      c_.b.exceed(Problem::TooManySpecialisations,
                  fmt::format("`{}` is called with more than {} different sets of types", definition_.name(),
                              limits::kSpecialisations),
                  "a recursive function must not pass itself ever longer tuples or new functions; elsewhere, convert "
                  "the arguments to common types");
    }
    std::vector<ir::Function>& functions = c_.b.module.functions;
    Instance& instance =
        c_.instances.emplace_back(Instance{&typing_, key, captured_, {}, static_cast<uint32_t>(functions.size())});
    ir::Function& function =
        functions.emplace_back(ir::Function{std::string(definition_.name()), definition_.node->span});
    for (size_t i = 0; i < key.size(); ++i) {
      instance.arguments.push_back(c_.flow.shapes.fill_new(
          key[i], i < definition_.formals.size() ? definition_.formals[i].name : "captured", function.params));
      forget_identities(instance.arguments.back());
      c_.flow.identities.identify(instance.arguments.back());
    }
    definition_.instances.push_back(&instance);
    return instance;
  }

  Instance& obtain(const std::vector<Value>& key) {
    Instance* found = find(key);
    Instance& instance = found != nullptr ? *found : create(key);
    if (instance.state == Instance::State::Stale) {
      lower_instance(c_, definition_, instance);
      instance.state = Instance::State::Done;
    }
    return instance;
  }

  Checker& c_;
  Definition& definition_;
  const Typing& typing_;
  /// The arguments, then the values of the captured variables.
  std::vector<Value> values_;
  std::vector<Var> captured_;
};

}  // namespace

void find_captured(Checker& c, const Value& value, std::vector<Var>& captured) {
  c.b.spend(Work::Data, 2 * own_weight(value));
  for (const Value& item : value.items) find_captured(c, item, captured);
  const auto* closure = value.get_if<Closure>();
  const auto* iterator = value.get_if<Iterator>();
  const syntax::Node* node = closure != nullptr    ? closure->definition
                             : iterator != nullptr ? iterator->generator
                                                   : nullptr;
  if (node == nullptr) return;
  c.step();
  for (const Symbol& symbol : c.scopes.of(*node).symbols) {
    c.b.spend(Work::Code, 1 + captured.size() / 64);
    const auto variable = symbol.is_local
                              ? std::nullopt
                              : find_variable(closure != nullptr ? closure->frame : iterator->frame, symbol.name);
    if (!variable || std::find(captured.begin(), captured.end(), variable->var()) != captured.end()) continue;
    captured.push_back(variable->var());
    find_captured(c, c.flow.get(variable->var()).value, captured);
  }
}

const ir::Block& body_of(Checker& c, uint32_t function) {
  // Function 0 is the kernel, and the instances follow in order.
  Instance& instance = c.instances.at(function - 1);
  instance.body_used = instance.body_used || instance.state == Instance::State::Active;
  return c.b.module.functions[function].body;
}

Value invoke(Checker& c, Definition& definition, const Typing& typing, const std::vector<Value>& arguments) {
  if (c.b.calls.size() == limits::kCallDepth) {
    c.b.exceed(Problem::NestedTooDeeply, fmt::format("calls are nested more than {} deep here", limits::kCallDepth),
               "a recursive function must come to call itself with the same types; otherwise, merge some functions");
  }
  c.b.spend(Work::Code, Budget::kPathSteps);
  const Pushed chain(c.b.calls, Note{c.b.span, fmt::format("`{}` is called from here", definition.name())});
  const bool recursive = is_active(c, definition);
  const auto holds_formula = [&](const Value& argument) {
    return any_part(argument, [&](const Value& part) { return part.is<Lazy>() || is_small(c.b, part); });
  };
  const auto holds_lazy = [](const Value& argument) {
    return any_part(argument, [](const Value& part) { return part.is<Lazy>(); });
  };
  if (recursive && std::ranges::any_of(arguments, holds_lazy))
    unsupported(c, c.b.span, "passing an expression on long views to a recursive function",
                "store it in an array first");
  if (!recursive && (definition.uses_arrays || std::ranges::any_of(arguments, holds_formula) ||
                     definition.parent != nullptr || std::any_of(arguments.begin(), arguments.end(), has_frame))) {
    return inline_call(c, definition, typing, arguments);
  }
  Request request(c, definition, typing, arguments);
  const size_t array_operations = c.b.array_operations;
  Instance& instance = request.resolve();
  if (!recursive && c.b.array_operations != array_operations) {
    definition.uses_arrays = true;
    return inline_call(c, definition, typing, arguments);
  }
  if (instance.state == Instance::State::Active) return request.emit_call(instance);
  if (instance.error) {
    request.joins_cycle(instance);
    throw CompileError(*instance.error);
  }
  if (!instance.must_inline) return request.emit_call(instance);
  if (recursive || instance.cycle != nullptr) {
    unsupported(c, c.b.span, "a recursive function that returns a local array, a nested function or an iterator",
                "let the caller make it, and pass it down");
  }
  return inline_call(c, definition, typing, arguments);
}

void lower_kernel(Checker& c, const Definition& definition, const Typing& typing, const std::vector<Value>& arguments) {
  if (typing.result && typing.result->kind != DataType::Kind::Void) {
    c.b.fail(Problem::KernelReturnsValue, definition.name_span(),
             fmt::format("`{}` is declared to return {}, but a kernel has no result", definition.name(),
                         name_of(*typing.result)),
             "declare it `void`, and store results in an array that is passed as an argument");
  }
  c.b.module.functions.push_back({std::string(definition.name()), definition.node->span});
  FunctionRound round(c, definition, typing, {.arguments = arguments});
  if (round.body.error) throw CompileError(*round.body.error);
  round.finish(0, std::nullopt);
}

}  // namespace cudapy::check
