#include "compiler/check/builtins/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/check.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/support/suggest.h"

namespace cudapy::check {
namespace {

constexpr std::string_view kExceptions =
    " ArithmeticError AssertionError AttributeError Exception FloatingPointError IndexError KeyError LookupError"
    " MemoryError NameError NotImplementedError OverflowError RecursionError RuntimeError TypeError UnboundLocalError"
    " ValueError ZeroDivisionError ";

struct Refusal {
  std::string_view prefix;
  /// Each between spaces.
  std::string_view names;
  std::string_view fix;
};

// What people try, and what to use instead. The first match counts.
constexpr std::array<Refusal, 18> kRefusals = {{
    {"builtins", " list bytearray bytes ", "use a tuple, a list in square brackets, or `np.zeros(size)`"},
    {"builtins", " dict set frozenset ", "use a tuple or an array as a table, or a `@cp.struct` for named fields"},
    {"builtins", " sorted ", "use `np.sort` on a small array, or sort before the launch"},
    {"builtins", " map filter ", "use a generator expression: `f(x) for x in items if test(x)`"},
    {"builtins", " repr format hex bin oct chr ascii ", "use an f-string: `f\"{x:x}\"`"},
    {"builtins", " iter next ", "use a `for` loop, or an index"},
    {"builtins",
     " open input eval exec compile exit quit globals locals vars dir help id hash object super "
     "getattr setattr hasattr callable issubclass memoryview slice ",
     "do that in Python, before or after the launch"},
    {"numpy", " linspace ", "write `start + step * np.arange(n)`"},
    {"numpy", " random ", "use `cp.random.generator(seed, idx)`, which gives each thread its own generator"},
    {"numpy", " median einsum tensordot ", "write it with `np.sort`, `@` or a loop over elements"},
    {"numpy", " i0 interp polyval ", "write it as a plain Python function of single numbers"},
    {"numpy.add", " at ", "use `cuda.atomic.add(array, index, value)`"},
    {"cuda", " fp16 bf16 ", "use ordinary operators: float16 and bfloat16 elements compute as float32"},
    {"cuda", " libdevice ", "use `math`, which has CUDA's functions under their C names: `math.sinf`, `math.rsqrt`"},
    {"cuda", " cg ", "to synchronise a whole grid, end the kernel and launch another"},
    {"cuda", " ldg ldca ldcg ldcs ldlu ldcv stcg stcs stwb stwt ",
     "index the array; loads and stores are tuned for you"},
    {"cuda", " to_device device_array device_array_like pinned_array synchronize stream jit ",
     "call it from Python, outside the kernel"},
    {"cudapy", " CudaArray compile kernel synchronize ", "call it from Python, outside the kernel"},
}};

bool has_word(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::pair<std::string_view, std::string_view> split_last(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return {{}, name};
  return {name.substr(0, dot), name.substr(dot + 1)};
}

// Sorted by name.
const std::vector<Row>& table() {
  static const std::vector<Row> kRows = [] {
    Rows all;
    for (const auto add : {add_python_rows, add_math_rows, add_numpy_rows, add_array_rows, add_maker_rows,
                           add_product_rows, add_cuda_rows})
      add(all);
    // Rows are slow to move, and every process that compiles waits for this.
    std::vector<Row*> order;
    order.reserve(all.rows.size());
    for (Row& row : all.rows) order.push_back(&row);
    std::stable_sort(order.begin(), order.end(), [](const Row* x, const Row* y) { return x->name < y->name; });
    std::vector<Row> sorted;
    sorted.reserve(order.size());
    for (Row* row : order) sorted.push_back(std::move(*row));
    return sorted;
  }();
  return kRows;
}

auto first_from(std::string_view name) {
  return std::partition_point(table().begin(), table().end(), [&](const Row& row) { return row.name < name; });
}

const Row* find_row(std::string_view name) {
  const auto row = first_from(name);
  return row != table().end() && row->name == name ? &*row : nullptr;
}

bool is_namespace(std::string_view name) {
  const std::string prefix = fmt::format("{}.", name);
  const auto row = first_from(prefix);
  return name == "cudapy.Array" || (row != table().end() && row->name.starts_with(prefix));
}

const Refusal* find_refusal(std::string_view name) {
  for (const Refusal& refusal : kRefusals) {
    if (!name.starts_with(refusal.prefix) || name.substr(refusal.prefix.size(), 1) != ".") continue;
    const std::string_view rest = name.substr(refusal.prefix.size() + 1);
    if (has_word(refusal.names, rest.substr(0, rest.find('.')))) return &refusal;
  }
  return nullptr;
}

std::optional<Scalar> type_named(std::string_view prefix, std::string_view word) {
  if (prefix != "numpy" && prefix != "cudapy") return std::nullopt;
  return scalar_or_alias_named(word);
}

std::string_view as_written(std::string_view name) {
  for (const std::string_view hidden : {"builtins.", "number.", "array.", "dtype."}) {
    if (name.starts_with(hidden)) return name.substr(hidden.size());
  }
  return name;
}

std::string canonical(std::string_view name) {
  if (name.starts_with("cudapy.cuda")) return canonical(name.substr(7));
  for (const std::string_view vector : {"threadIdx", "blockIdx", "blockDim", "gridDim"}) {
    if (name.starts_with("cudapy.") && name.substr(7).starts_with(vector))
      return fmt::format("cuda.{}", name.substr(7));
  }
  return std::string(name);
}

void apply_rule(Call& call) {
  const Rule rule = call.row.rule;
  if (rule == Rule::Own) return;
  const std::string role = call.role();
  std::vector<Operand*> given;
  std::optional<Number> common;
  for (std::vector<Operand>* operands : {&call.args, &call.rest}) {
    for (Operand& each : *operands) {
      if (each.value.is<Unbound>()) continue;
      if (rule == Rule::Floats && call.name().starts_with("math.") && each.value.is<Number>() &&
          each.value.as<Number>().is_complex()) {
        call.b.fail(Problem::ComplexAsReal, each.span,
                    fmt::format("`{}` takes real numbers, but {}", call.name(), what_is(each)),
                    "use `cmath` for complex numbers");
      }
      const Number next = rule == Rule::Integers   ? integer(call.c, each, role)
                          : takes_only_reals(rule) ? real_number(call.c, each, role)
                                                   : number(call.c, each, role);
      each.value = next;
      given.push_back(&each);
      common = common ? common_type(call.b, *common, next) : next;
    }
  }
  if (!common || rule == Rule::Numbers) return;
  Grade grade = rule <= Rule::Reals ? std::max(common->grade, rule == Rule::Integers ? Grade::Int : Grade::Bool)
                                    : float_grade(call.b, *common);
  if (rule == Rule::Singles) grade = Grade::Float32;
  if (rule == Rule::Inexact && grade == Grade::PyFloat) grade = Grade::Float64;
  for (Operand* each : given)
    each->value = convert(call.b, each->value.as<Number>(), grade, rule == Rule::Complexes || common->is_complex());
}

}  // namespace

std::string_view Call::name() const { return as_written(row.name); }

std::string Call::role() const { return fmt::format("an argument of `{}`", name()); }

void Rows::add(std::string_view prefix, std::string_view names, std::string_view parameters, Rule rule,
               Value (*lower)(Call&), int code) {
  while (!names.empty()) {
    const std::string_view word = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(names.size(), word.size() + 1));
    const size_t equals = word.find('=');
    rows.push_back({std::string(prefix).append(".").append(word.substr(0, equals)), parameters, rule, lower,
                    word.substr(equals == std::string_view::npos ? 0 : equals + 1), code, are_extensions});
  }
}

bool is_known_builtin(std::string_view name) {
  const auto [prefix, word] = split_last(name);
  return find_row(name) != nullptr || is_namespace(name) || find_refusal(name) != nullptr ||
         (prefix == "builtins" && has_word(kExceptions, word)) || (prefix == "cuda" && vector_type(word));
}

Value builtin_value(Checker& c, std::string_view written, Span span) {
  const std::string name = canonical(written);
  const auto [prefix, word] = split_last(name);
  if (const Row* row = find_row(name)) {
    Call call{c, c.b, *row};
    return row->rule == Rule::Constant ? row->lower(call) : Builtin{name};
  }
  if (const std::optional<Scalar> scalar = type_named(prefix, word)) return Type{{DataType::Kind::Value, {*scalar}}};
  if (const auto vector = prefix == "cuda" ? vector_type(word) : std::nullopt)
    return Type{{DataType::Kind::Value, *vector}};
  if (prefix == "builtins" && has_word(kExceptions, word)) return Exception{std::string(word)};
  if (is_namespace(name)) return Builtin{name};
  const std::string subject = fmt::format("`{}`", as_written(name));
  if (const Refusal* refusal = find_refusal(name)) unsupported(c, span, subject, std::string(refusal->fix));
  std::vector<std::string> names = members_of(prefix);
  if (prefix == "numpy" || prefix == "cudapy") {
    for (int scalar = 0; scalar <= static_cast<int>(Scalar::Complex128); ++scalar)
      names.emplace_back(name_of(static_cast<Scalar>(scalar)));
  }
  std::string fix = find_row(fmt::format("builtins.{}", word)) != nullptr ? fmt::format("use the builtin `{}`", word)
                                                                          : did_you_mean(word, names);
  if (fix.empty())
    fix = "the language reference lists what a kernel can use; write the rest as a plain Python function";
  c.b.fail(Problem::UnknownBuiltin, span, fmt::format("{} does not exist, or is unsupported in a kernel", subject),
           std::move(fix));
}

std::optional<Value> builtin_member(Checker& c, std::string_view family, const Operand& self, std::string_view name) {
  const Row* row = find_row(fmt::format("{}.{}", family, name));
  if (row == nullptr) return std::nullopt;
  Call call{c, c.b, *row, {self}};
  return row->rule == Rule::Property ? row->lower(call) : Value(Method{}, {Builtin{row->name}, self.value});
}

Value call_builtin(Checker& c, std::string_view name, Arguments arguments) {
  const Row* row = find_row(name);
  if (row == nullptr) {
    const std::vector<std::string> members = members_of(name);
    c.b.fail(Problem::NotCallable, c.b.span, fmt::format("`{}` is not a function", name),
             members.empty() ? "" : fmt::format("use one of its members, such as `{}.{}`", name, members[0]));
  }
  read_scalar_arrays(c.b, name, arguments);
  if (std::optional<Value> result = call_on_arrays(c, name, arguments)) return std::move(*result);
  BoundArguments bound = bind_arguments(c.b, as_written(name), parse_formals(row->parameters), std::move(arguments));
  Call call{c, c.b, *row, std::move(bound.named), std::move(bound.rest)};
  apply_rule(call);
  return row->lower(call);
}

std::vector<std::string> members_of(std::string_view prefix) {
  const std::string start = fmt::format("{}.", prefix);
  std::vector<std::string> names;
  for (auto row = first_from(start); row != table().end() && row->name.starts_with(start); ++row) {
    const std::string word = row->name.substr(start.size(), row->name.find('.', start.size()) - start.size());
    if (!word.starts_with('_') && (names.empty() || names.back() != word)) names.push_back(word);
  }
  return names;
}

std::vector<std::string> importable_names(std::string_view module) {
  std::vector<std::string> names;
  for (const Row& row : table()) {
    if (split_last(row.name).first == module && !row.is_extension) names.emplace_back(split_last(row.name).second);
  }
  return names;
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const Row& row : table()) {
    if (!split_last(row.name).second.starts_with('_')) names.push_back(row.name);
  }
  return names;
}

}  // namespace cudapy::check
