#include "compiler/standalone/forms.h"

#include <algorithm>
#include <optional>
#include <string>

#include "compiler/ir/rewrite.h"
#include "compiler/launch/serves.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/lowering.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::standalone {
namespace {

// Each form takes nvcc about a second.
constexpr size_t kMostForms = 12;
constexpr size_t kMostStatementsForSizes = 1000;
constexpr size_t kMostStatementsToTune = 5000;
constexpr int64_t kExampleExtent = 4096;

/// Bounds on the threads and on the length of the loops, as in `LaunchFacts`.
struct Bits {
  uint8_t threads = 0;
  uint8_t iterations = 0;
};

// Later ones take precedence. In one dimension the length of a row decides the schedule; in more, the size of the
// table.
constexpr auto kRowSizes = std::to_array<Bits>({{26, 24},
                                                {17, 24},
                                                {10, 24},
                                                {4, 24},
                                                {26, 13},
                                                {14, 14},
                                                {26, 12},
                                                {14, 12},
                                                {26, 11},
                                                {26, 10},
                                                {14, 10},
                                                {26, 9},
                                                {26, 8},
                                                {26, 7},
                                                {26, 6}});
constexpr auto kTableSizes =
    std::to_array<Bits>({{29, 24}, {26, 24}, {22, 24}, {21, 24}, {20, 24}, {18, 24}, {14, 24}, {26, 8}, {26, 5}});

/// The host cannot read the offsets without waiting, so the kernel does.
void count_ragged_elements(ir::Module& lowered, const ir::Input& input) {
  ir::Pool& pool = *lowered.pool;
  ir::Block& body = lowered.kernel().body;
  const ir::Expr size = pool.slot(input.ragged_size_slot(), ir::kInt64);
  if (!uses_node(body, [&](ir::Expr e) { return e == size; })) return;
  ir::Block head;
  ir::Expr count = pool.slot(input.ragged_rows_slot(), ir::kInt64);
  for (int level = 0; level + 1 < input.type.rank; ++level) {
    const ir::Expr offsets = pool.slot(input.ragged_offsets_slot(level), ir::pointer_to(Scalar::Int64));
    const ir::Expr end = pool.value(ir::kInt64);
    const ir::Expr next = pool.value(ir::kInt64, input.name + "_size");
    head.statements.push_back(ir::branch({}, pool.less(pool.integer(0), count),
                                         {{ir::load({}, end, offsets, count)}, {end}}, {{}, {pool.integer(0)}},
                                         {next}));
    count = next;
  }
  ir::Substitution substitution(pool);
  substitution.bind(size, count);
  substitution.apply(body);
  splice(head, std::move(body));
  body = std::move(head);
}

/// How many axes of threads the kernel tells apart.
int rank_of(const ir::Module& module) {
  int rank = 1;
  for (const ir::Function& function : module.functions) {
    ir::visit_nodes(function.body, [&](ir::Expr e) {
      if (e->op == ir::Op::Special && e->special() < ir::Special::Lane) rank = std::max(rank, e->axis() + 1);
    });
  }
  return rank;
}

opt::Target target_for(int architecture) {
  const bool is_roomy = architecture == 90 || architecture / 10 == 10;
  return {.architecture = architecture, .shared_bytes = (is_roomy ? 227 : architecture >= 80 ? 99 : 48) << 10};
}

class Tuner {
 public:
  Tuner(const launch::Program& program, int architecture)
      : program_(program), outline_(program.classifier().outline()), target_(target_for(architecture)) {}

  void add_usual_launches(bool varies_sizes) {
    const opt::Facts aligned = usual_facts();
    if (aligned.launch.level != opt::Level::Tuned) return add(aligned, Tier::Aligned);
    const bool may_be_odd = outline_.has_loops ||
                            std::ranges::any_of(outline_.integers, &launch::IntegerUse::index_term) ||
                            std::ranges::any_of(outline_.arrays, [](const auto& array) { return array.rank > 1; });
    const opt::Facts odd = unaligned(aligned);
    if (may_be_odd) add(sized(odd, {}), Tier::Odd);
    add(sized(aligned, {}), Tier::Aligned);
    if (const std::optional<opt::Facts> few = with_few_cells(odd)) add(sized(*few, {}), Tier::FewCells);
    if (aligned.launch.iteration_bits == 0 || !varies_sizes) return;
    const bool has_own_length = outline_.loop_limits.empty() && !outline_.has_open_limits;
    const auto add_size = [&](const opt::Facts& facts, Bits bits, Tier tier) {
      if (has_own_length && bits.iterations == opt::kAnyIterationBits) bits.iterations = aligned.launch.iteration_bits;
      const bool can_be = bits.iterations == opt::kAnyIterationBits ||
                          uint64_t{1} << bits.iterations >= outline_.largest_constant_limit;
      if (can_be && tuned_.forms.size() < kMostForms) add(sized(facts, bits), tier);
    };
    add_size(odd, {26, 24}, Tier::Odd);
    for (const Bits bits : aligned.launch.rank == 1 ? std::span<const Bits>(kRowSizes) : kTableSizes) {
      if (!has_own_length || bits.iterations == opt::kAnyIterationBits) add_size(aligned, bits, Tier::Aligned);
    }
  }

  void add_launch(const std::vector<uint64_t>& slots) { add(facts_of(slots), Tier::Asked); }

  TunedForms take() {
    std::ranges::reverse(tuned_.choices);
    return std::move(tuned_);
  }

 private:
  enum class Tier : uint8_t { Odd, Aligned, FewCells, Asked };

  struct Made {
    Tier tier;
    /// Of a form whose threads share their loops; otherwise empty.
    std::string schedule;
  };

  opt::Facts facts_of(const std::vector<uint64_t>& slots) const {
    launch::FormKey key;
    program_.classify(slots.data(), launch::Optimize::Auto, launch::DeviceKind::Gpu, key);
    opt::Facts facts = program_.classifier().decode(key);
    facts.target = target_;
    return facts;
  }

  /// Those of a large launch, without what is true only of its own sizes.
  opt::Facts usual_facts() const {
    constexpr std::array<launch::Extents, 3> kThreads = {{{1 << 24, 1, 1}, {4096, 4096, 1}, {256, 256, 256}}};
    const auto as_usual = [](uint32_t /*slot*/, int64_t usual) { return usual; };
    const ir::Module& module = program_.module();
    opt::Facts facts = facts_of(example_slots(module, kThreads[rank_of(module) - 1], kExampleExtent, as_usual));
    facts.launch.sizes = opt::Sizes::Below2To30;
    facts.launch.most_threads = facts.launch.block = facts.launch.lengths = {};
    for (opt::Facts::Array& array : facts.arrays) {
      std::fill(array.strides.begin() + 1, array.strides.end(), opt::ArrayFacts::kUnknown);
      array.channels = array.shaped_as = 0;
      array.few_cells = false;
    }
    const bool has_narrow =
        std::ranges::any_of(outline_.arrays, [](const auto& array) { return array.element_bytes < 4; });
    for (opt::Facts::Integer& integer : facts.integers) {
      integer.most = integer.term_bits = integer.exact = integer.bits = 0;
      if (!has_narrow) integer.multiple = std::min<uint8_t>(integer.multiple, 4);
    }
    return facts;
  }

  /// For rows whose lengths are no multiple of 16 bytes.
  opt::Facts unaligned(opt::Facts facts) const {
    for (size_t i = 0; i < facts.arrays.size(); ++i)
      facts.arrays[i].alignment_bytes = launch::useful_alignment(outline_.arrays[i].element_bytes);
    for (opt::Facts::Integer& integer : facts.integers) {
      integer.multiple = 1;
      integer.size = std::min(integer.size, opt::IntegerFacts::Size::SmallAndNotNegative);
    }
    return facts;
  }

  std::optional<opt::Facts> with_few_cells(opt::Facts facts) const {
    for (size_t i = 0; i < facts.arrays.size(); ++i) {
      const launch::ArrayUse& array = outline_.arrays[i];
      facts.arrays[i].few_cells = array.updated || (array.separations & facts.failed_separations) != 0;
    }
    return std::ranges::any_of(facts.arrays, &opt::ArrayFacts::few_cells) ? std::optional(facts) : std::nullopt;
  }

  static opt::Facts sized(opt::Facts facts, Bits bits) {
    constexpr int kManyThreadBits = 18;
    constexpr int kVeryManyThreadBits = 20;
    facts.launch.thread_bits = bits.threads;
    facts.launch.iteration_bits = bits.iterations;
    facts.launch.many_threads = bits.iterations == 0 || bits.threads >= kManyThreadBits;
    facts.launch.very_many_threads = bits.iterations == 0 || bits.threads >= kVeryManyThreadBits;
    for (opt::Facts::Array& array : facts.arrays) array.whole_windows = array.contiguous || bits.iterations != 0;
    return facts;
  }

  /// A loop that is cut into parts needs scratch memory, so it stays whole.
  opt::Lowered lower(const opt::Facts& facts) const {
    opt::Lowered form = opt::lower(program_.module(), program_.traits(), facts);
    if (form.mapping.scratch_bytes == nullptr) return form;
    opt::Schedule whole = opt::parse_schedules(form.schedules.at(0)).at(0);
    whole.parts = 1;
    return opt::lower(program_.module(), program_.traits(), facts, {.schedule = to_text(whole)});
  }

  static std::string shared_schedule(const opt::Lowered& form) {
    if (form.schedules.empty()) return "";
    const opt::Schedule schedule = opt::parse_schedules(form.schedules[0]).at(0);
    return schedule.as<opt::TilePlan>() != nullptr || schedule.as<opt::Unshared>() != nullptr ? "" : form.schedules[0];
  }

  /// Adds nothing if such a launch would get the same schedule anyway.
  void add(opt::Facts facts, Tier tier) {
    opt::Lowered form = lower(facts);
    if (form.mapping.scratch_bytes != nullptr) return;
    const Made made{tier, shared_schedule(form)};
    // A schedule that shares loops does not put several threads in one real thread for being many.
    if (!made.schedule.empty()) facts.launch.many_threads = false;
    launch::FormKey key = launch::Classifier::encode(facts);
    const auto serves = [&](const TunedForms::Choice& choice) {
      return launch::serves(outline_, choice.key.data(), key.data());
    };
    const auto last = std::find_if(tuned_.choices.rbegin(), tuned_.choices.rend(), serves);
    if (last != tuned_.choices.rend() && tier != Tier::Asked && made_[last->form].schedule == made.schedule) {
      const bool only_repeats_unshared = made.schedule.empty() && facts.launch.iteration_bits != 0;
      if (made_[last->form].tier == tier || only_repeats_unshared) return;
    }
    tuned_.choices.push_back({std::move(key), tuned_.forms.size()});
    tuned_.forms.push_back(std::move(form));
    made_.push_back(made);
  }

  const launch::Program& program_;
  const launch::Outline& outline_;
  opt::Target target_;
  TunedForms tuned_;
  std::vector<Made> made_;
};

}  // namespace

ir::Module plain_form(const launch::Program& program) {
  ir::Module contiguous = program.module();
  opt::test_separations_in_kernel(contiguous, program.traits());
  opt::bind_contiguous_strides(contiguous);
  ir::Module lowered = opt::lower_for_reading(std::move(contiguous), program.traits());
  for (const ir::Input& input : lowered.inputs) {
    if (input.type.kind == DataType::Kind::Ragged) count_ragged_elements(lowered, input);
  }
  return lowered;
}

TunedForms tuned_forms(const Kernel& kernel, int architecture) {
  const launch::Program& program = *kernel.program;
  const auto is_ragged = [](const ir::Input& input) { return input.type.kind == DataType::Kind::Ragged; };
  size_t statements = 0;
  for (const ir::Function& function : program.module().functions) statements += ir::count_statements(function.body);
  // The facts of a ragged array depend on its size, which the host is not told.
  if (program.traits().prints || program.traits().recursive || std::ranges::any_of(kernel.parameters, is_ragged))
    return {};
  Tuner tuner(program, architecture);
  if (statements <= kMostStatementsToTune) tuner.add_usual_launches(statements <= kMostStatementsForSizes);
  if (!kernel.example.empty()) tuner.add_launch(kernel.example);
  return tuner.take();
}

std::vector<uint64_t> example_slots(const ir::Module& module, const launch::Extents& threads, int64_t number,
                                    FunctionRef<int64_t(uint32_t slot, int64_t usual)> value) {
  constexpr int kMostSizeBits = 36;
  std::vector<uint64_t> slots(ir::kFirstInputSlot);
  const auto fill = [&](uint32_t slot, int64_t usual) {
    slots.resize(std::max<size_t>(slots.size(), slot + 1));
    return static_cast<int64_t>(slots[slot] = value(slot, usual));
  };
  launch::Extents given{};
  for (int axis = 0; axis < 3; ++axis) given[axis] = fill(ir::kExtentSlot + axis, threads[axis]);
  for (int axis = 0; axis < 3; ++axis) fill(ir::kBlockSlot + axis, launch::default_block(given)[axis]);
  for (const ir::Input& input : module.inputs) {
    const bool is_array = input.type.kind == DataType::Kind::Array;
    fill(input.slot, input.type.kind == DataType::Kind::Value ? number : int64_t{input.slot} << 48);
    for (uint32_t part = 1; !is_array && part < ir::slot_count(input.type); ++part) fill(input.slot + part, number);
    uint64_t stride = 1;
    for (int axis = input.type.rank - 1; is_array && axis >= 0; --axis) {
      fill(input.stride_slot(axis), static_cast<int64_t>(stride));
      stride *= fill(input.extent_slot(axis), std::min(kExampleExtent, int64_t{1} << kMostSizeBits / input.type.rank));
    }
  }
  return slots;
}

}  // namespace cudapy::standalone
