#include "compiler/instrument/race_reports.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "compiler/support/limits.h"

namespace cudapy::instrument {
namespace {

using namespace ir;

constexpr int kRecordThreadBits = 10;  // As in device/detector.h.

const Input& input_at(const Module& module, Expr slot) {
  return *std::ranges::find(module.inputs, slot->payload, &Input::slot);
}

// The variable that a shared array is made for, as in `tile = cuda.shared.array(...)`; empty if there is none.
std::string variable_before(Span call) {
  if (call.file == nullptr) return {};
  const std::string_view line = call.file->line_at(call.begin);
  std::string_view before = line.substr(0, call.text().data() - line.data());
  if (before.find_last_not_of(' ') != before.rfind('=') || before.find('=') == std::string_view::npos) return {};
  // A slice or a reshape of it has other indices.
  const size_t next = line.find_first_not_of(" \t\r", before.size() + call.text().size());
  if (next != std::string_view::npos && line[next] != '#' && line[next] != ';') return {};
  before.remove_prefix(before.find_first_not_of(" \t"));
  const auto in_name = [](unsigned char letter) { return letter == '_' || letter > 127 || std::isalnum(letter) != 0; };
  return {before.begin(), std::ranges::find_if_not(before, in_name)};
}

struct Geometry {
  int64_t element_bytes = 0;
  /// The extents, then the strides.
  std::vector<Expr> axes;
};

Geometry geometry_of(const Module& module, Expr array) {
  Pool& pool = *module.pool;
  if (array->op == Op::Slot) {
    const Input& input = input_at(module, array);
    Geometry geometry{size_bytes(input.type.element)};
    for (int i = 0; input.type.kind == DataType::Kind::Array && i < 2 * input.type.rank; ++i)
      geometry.axes.push_back(pool.slot(input.extent_slot(i), kInt64));
    return geometry;
  }
  const Global& global = module.globals[array->payload];
  const size_t rank = global.shape.size();
  Geometry geometry{global.item_bytes, std::vector<Expr>(2 * rank)};
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0; stride *= global.shape[axis]) {
    geometry.axes[axis] = pool.integer(global.shape[axis]);
    geometry.axes[rank + axis] = pool.integer(stride);
  }
  return geometry;
}

}  // namespace

Expr blocks_along(Pool& pool, int axis) {
  const Expr last = pool.sub(pool.slot(kExtentSlot + axis, kInt64), pool.integer(1));
  return pool.add(pool.make(Op::FloorDiv, {last, pool.slot(kBlockSlot + axis, kInt64)}, true), pool.integer(1));
}

Site site_of_access(const Module& module, const Function& function, Span span, const Watch& watch) {
  constexpr std::array kTouchNames = {"load", "update", "atomic", "store"};
  const bool is_shared = watch.array->op == Op::Address;
  const std::string name =
      is_shared ? variable_before(module.globals[watch.array->payload].span) : input_at(module, watch.array).name;
  return {.span = span,
          .function = function.name,
          .message = {{.text = kTouchNames.at(static_cast<size_t>(watch.touch))},
                      {.text = name.empty() ? "shared" : name}}};
}

Function race_reporter(Module& module, Expr array, SiteNumbers sites, Expr first_block) {
  static const SourceFile library(std::string(kLibraryFile), "\n");  // By which it is known as a slow path.
  Pool& pool = *module.pool;
  const Expr record = pool.value(kUInt64, "other");
  const Expr site = pool.value(kInt64, "site");
  const Expr address = pool.value(kInt64, "address");
  Expr rest = pool.convert(record, kInt64);
  const auto take = [&](Expr& from, Expr count) {
    return pool.make(Op::FloorMod, {std::exchange(from, pool.make(Op::FloorDiv, {from, count}, true)), count}, true);
  };
  const Expr before_sites = pool.integer(int64_t{sites.first} - 1);
  std::vector<Expr> values = {pool.add(site, before_sites),
                              pool.add(take(rest, pool.integer(int64_t{1} << sites.bits)), before_sites)};
  Expr in_block = take(rest, pool.integer(1 << kRecordThreadBits));
  rest = pool.add(rest, first_block);
  for (int axis = 0; axis < 3; ++axis) {
    const Expr threads = pool.slot(kBlockSlot + axis, kInt64);
    const Expr first = pool.mul(take(rest, blocks_along(pool, axis)), threads);
    values.push_back(pool.add(first, take(in_block, threads)));
  }
  const Geometry geometry = geometry_of(module, array);
  const Expr offset = pool.sub(address, pool.bitcast(array, kInt64));
  values.push_back(pool.make(Op::FloorDiv, {offset, pool.integer(geometry.element_bytes)}));
  if (values.size() + geometry.axes.size() <= limits::kFaultValues)
    values.insert(values.end(), geometry.axes.begin(), geometry.axes.end());

  const Span span{&library};
  Stmt failure{.kind = Kind::Fail, .span = span, .operands = {pool.special(Special::Thread)}};
  failure.operands.insert(failure.operands.end(), values.begin(), values.end());
  failure.site = static_cast<uint32_t>(module.sites.size());
  module.sites.push_back({.span = span,
                          .function = array->op == Op::Address ? "shared" : "global",
                          .exception = std::string(kRaceError),
                          .message = std::vector<MessagePart>(values.size(), {.value = Scalar::Int64})});
  return {.name = "report_race", .span = span, .params = {record, site, address}, .body = {{std::move(failure)}}};
}

}  // namespace cudapy::instrument
