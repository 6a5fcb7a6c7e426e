#include "compiler/emit/device_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compiler/emit/body.h"
#include "compiler/emit/spelling.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::emit {
namespace {

constexpr size_t kColumns = 120;

/// The bits of each element, which every float survives exactly.
std::string constant_array(const ir::Global& global, const std::string& name) {
  const auto size = static_cast<size_t>(size_bytes(global.element));
  const size_t count = global.bytes.size() / size;
  const size_t per_line = 100 / (2 * size + 4);
  std::string text =
      fmt::format("static __device__ const __align__(16) u{} {}[{}] = {{", 8 * size, name, std::max<size_t>(count, 1));
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, global.bytes.data() + i * size, size);
    text += fmt::format("{}{:#x},", i % per_line == 0 ? "\n    " : " ", bits);
  }
  return text + "\n};\n";
}

class DeviceCodeWriter {
 public:
  DeviceCodeWriter(const ir::Module& module, const DeviceCodeOptions& options, Names& names, Prelude& prelude)
      : module_(module),
        options_(options),
        own_names_(Names::Style::Bare),
        names_(options.for_reading ? own_names_ : names),
        context_{module, prelude, ir::call_graph_of(module)},
        out_of_line_(kept_out_of_line(module, context_.calls)) {
    context_.reports_syncs = !options.for_nvcc && contains(module, [](const ir::Stmt& stmt) {
      return effects_of(stmt).cooperates && stmt.site != ir::kNoSite;
    });
    context_.for_nvcc = options.for_nvcc;
    context_.for_reading = options.for_reading;
    if (options.for_reading) reserve_names();
    context_.has_local_arrays = contains(module, ir::Kind::Allocate);
    if (context_.reports_syncs) prelude.need(Part::Cooperation);
    if (!options.for_nvcc && contains(module, may_wait)) prelude.need(Part::Waiting);
  }

  KernelText write() {
    result_.entry = options_.entry;
    result_.stack_margin_bytes = context_.stack_margin_bytes;
    result_.cuda = module_.native_code;
    for (const ir::Global& global : module_.globals) declare_global(global);
    context_.helpers.resize(module_.functions.size());
    std::vector<uint32_t> reached;
    for (uint32_t function = 1; function < module_.functions.size(); ++function) {
      if (module_.functions[function].is_native) {
        context_.helpers[function].name = module_.functions[function].name;
      } else if (context_.calls.callers[function] != 0) {
        reached.push_back(function);
      }
    }
    if (options_.for_reading) {
      reached = context_.calls.callees_first;
      std::erase_if(reached, [this](uint32_t each) { return each == 0 || context_.calls.callers[each] == 0; });
    }
    for (const uint32_t function : reached) declare_helper(function);
    if (!result_.cuda.empty()) result_.cuda += '\n';
    for (const uint32_t function : reached) define_helper(function);
    const bool needs_namespace = options_.for_reading && !result_.cuda.empty();
    define_kernel();
    if (needs_namespace) {
      result_.cuda = fmt::format("namespace {0}_code {{\n\n{1}\n}}  // namespace {0}_code\nusing {0}_code::{0};\n",
                                 options_.entry, result_.cuda);
    }
    return std::move(result_);
  }

 private:
  void reserve_names() {
    names_.reserve(options_.entry);
    names_.reserve(options_.reports);
    for (const ir::Function& function : module_.functions) {
      ir::visit_nodes(function.body, [this](ir::Expr e) {
        if (e->op != ir::Op::Math) return;
        for (const char* ending : {"", "f"}) names_.reserve(fmt::format("{}{}", describe(e->math()).name, ending));
      });
    }
  }

  void declare_global(const ir::Global& global) {
    if (global.space == ir::Global::Space::SharedAtLaunch) {
      context_.prelude.need(Part::Cooperation);
      context_.global_names.emplace_back("cpy::shared_at_launch()");
      return;
    }
    const std::string& name =
        context_.global_names.emplace_back(names_.fresh(global.name.empty() ? "array" : global.name));
    if (global.space == ir::Global::Space::Constant) {
      result_.cuda += constant_array(global, name);
    } else {
      result_.cuda +=
          fmt::format("static __shared__ __align__(16) {} {}[{}];\n", element_name(global.element, context_.prelude),
                      name, std::max<int64_t>(global.count, 1));
    }
  }

  std::string result_type(const ir::Function& function) {
    if (function.results.empty()) return "void";
    if (function.results.size() == 1) return type_name(function.results[0], context_.prelude);
    std::string name = names_.fresh(function.name + "_result");
    result_.cuda += fmt::format("struct {} {{", name);
    for (size_t i = 0; i < function.results.size(); ++i) {
      result_.cuda += fmt::format(" {} r{};", type_name(function.results[i], context_.prelude), i);
    }
    result_.cuda += " };\n";
    return name;
  }

  std::string param_type(uint32_t function, ir::Expr param) {
    if (param->type != ir::kThread || !context_.calls.recursive[function])
      return type_name(param->type, context_.prelude);
    context_.prelude.need(Part::Recursion);
    return "cpy::ThreadRef";
  }

  std::string helper_head(uint32_t function) const {
    const Context::Helper& helper = context_.helpers[function];
    return fmt::format("static __device__ {} {} {}", out_of_line_[function] ? "__noinline__" : "inline",
                       helper.result_type, helper.name);
  }

  void declare_helper(uint32_t index) {
    const ir::Function& function = module_.functions[index];
    context_.helpers[index].name = names_.fresh(function.name.empty() ? "helper" : function.name);
    context_.helpers[index].result_type = result_type(function);
    if (options_.for_reading && !context_.calls.has_recursion()) return;
    std::vector<std::string> types;
    for (const ir::Expr param : function.params) types.push_back(param_type(index, param));
    result_.cuda += signature(helper_head(index), types) + ";\n";
  }

  void define_helper(uint32_t index) {
    const ir::Function& function = module_.functions[index];
    Names names(&names_);
    std::vector<std::string> param_names;
    std::vector<std::string> declarations;
    for (const ir::Expr param : function.params) {
      param_names.push_back(names.fresh(param->name));
      declarations.push_back(fmt::format("{} {}", param_type(index, param), param_names.back()));
    }
    Lines lines;
    lines.set_span(function.span);
    if (options_.for_reading) lines.quote(function.span);
    lines.open(signature(helper_head(index), declarations));
    write_body(context_, index, param_names, nullptr, names, lines);
    lines.close();
    if (options_.for_reading) lines.wrap();
    result_.cuda += lines.text(options_.line_directives) + "\n";
  }

  // A multiprocessor has four banks of registers, and gives them to warps in steps of eight for each thread.
  bool has_launch_bounds() const {
    constexpr int kRegistersPerLane = 512;
    if (module_.max_block_threads == 0) return false;
    const int warps_per_bank = (module_.max_block_threads + 127) / 128;
    return options_.max_registers == 0 || options_.max_registers >= kRegistersPerLane / warps_per_bank / 8 * 8;
  }

  void define_kernel() {
    Names names(&names_);
    const Parameters parameters(context_, options_.reports, names);
    result_.parameters = parameters.layout();
    std::string blocks = module_.resident_blocks > 0 ? fmt::format(", {}", module_.resident_blocks) : "";
    if (options_.for_nvcc && !blocks.empty()) {
      context_.prelude.need(Part::Launch);
      blocks = fmt::format(", cpy::resident_blocks({}{})", module_.max_block_threads, blocks);
    }
    const std::string bounds =
        has_launch_bounds() ? fmt::format("__launch_bounds__({}{}) ", module_.max_block_threads, blocks) : "";
    Lines lines;
    lines.set_span(module_.kernel().span);
    if (options_.for_reading) lines.quote(module_.kernel().span);
    lines.open(
        signature(fmt::format("extern \"C\" __global__ void {}{}", bounds, options_.entry), parameters.declarations()));
    if (context_.reports_syncs) {
      const Text status = parameters.read(ir::kStatusSlot, ir::pointer_to(Scalar::UInt8));
      lines.add(call("cpy::report_syncs_to", {status, parameters.read(ir::kTagSlot, ir::kUInt64)}).code + ";");
    }
    write_body(context_, 0, {}, &parameters, names, lines);
    lines.close();
    if (options_.for_reading) lines.wrap();
    result_.cuda += lines.text(options_.line_directives);
  }

  const ir::Module& module_;
  const DeviceCodeOptions& options_;
  Names own_names_;
  Names& names_;
  Context context_;
  std::vector<bool> out_of_line_;
  KernelText result_;
};

}  // namespace

std::string signature(const std::string& head, const std::vector<std::string>& items) {
  const std::string flat = fmt::format("{}({})", head, join(items));
  if (flat.size() + 2 <= kColumns) return flat;
  std::string text = head + "(";
  size_t column = head.size() < kColumns / 3 ? text.size() : kColumns;
  for (const std::string& item : items) {
    const bool wraps = column + item.size() + 4 > kColumns;
    text += (wraps ? "\n    " : &item == &items.front() ? "" : " ") + item + (&item == &items.back() ? "" : ",");
    column = (wraps ? 4 : column + 1) + item.size() + 1;
  }
  return text + ")";
}

std::string entry_name(const ir::Module& module) { return identifier(module.kernel().name) + "_kernel"; }

KernelText write_device_code(const ir::Module& lowered, const DeviceCodeOptions& options, Names& names,
                             Prelude& prelude) {
  return DeviceCodeWriter(lowered, options, names, prelude).write();
}

std::string write_formula(const ir::Module& module, ir::Expr e, const std::string& name, Prelude& prelude) {
  ir::Pool& pool = *module.pool;
  ir::ExprMap done;
  e = transform(pool, e, done, [&](ir::Expr node) {
    return node->op == ir::Op::Axis ? pool.add((*node)[0], pool.mul((*node)[1], (*node)[2])) : node;
  });
  const ir::Function function{.body = {.yields = {e}}};
  const Context context{module, prelude, {}};
  Names names;
  Lines lines;
  Expressions expressions(context, function, nullptr, names, lines);
  ir::visit_nodes(function.body, [&](ir::Expr node) {
    if (node->op != ir::Op::Slot) return;
    const std::string type = node->type.is_bool() ? "u8" : type_name(node->type, prelude);
    const Text bits = call(type, {{fmt::format("slots[{}]", node->payload)}});
    expressions.bind(node, node->type.is_bool() ? call("bool", {bits}) : bits);
  });
  lines.open(fmt::format("inline int64_t {}([[maybe_unused]] const uint64_t* slots)", name));
  lines.add(fmt::format("return {};", expressions.print(e).code));
  lines.close();
  return lines.text(false);
}

KernelText emit_kernel(const ir::Module& lowered, const Options& options) {
  Names names;
  Prelude prelude;
  KernelText text = write_device_code(lowered,
                                      {.entry = entry_name(lowered),
                                       .line_directives = options.line_directives,
                                       .max_registers = options.max_registers},
                                      names, prelude);
  text.cuda.insert(0, prelude.text());
  return text;
}

std::string emit_for_reading(const ir::Module& lowered) {
  Names names;
  Prelude prelude;
  const DeviceCodeOptions options{.entry = entry_name(lowered), .for_nvcc = true, .for_reading = true};
  const std::string code = write_device_code(lowered, options, names, prelude).cuda;
  return fmt::format("{}\n{}", prelude.text_for(code), code);
}

}  // namespace cudapy::emit
