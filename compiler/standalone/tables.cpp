#include "compiler/standalone/tables.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <set>

#include "compiler/emit/device_code.h"
#include "compiler/emit/spelling.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::standalone {
namespace {

std::string_view kind_name(Scalar scalar) {
  if (scalar == Scalar::Bool) return "Bool";
  if (is_integer(scalar)) return is_signed(scalar) ? "Signed" : "Unsigned";
  if (is_complex(scalar)) return scalar == Scalar::Complex64 ? "ComplexFloat" : "ComplexDouble";
  return scalar == Scalar::Float64 ? "Double" : "Float";
}

std::string value_code(const ir::MessagePart& part, Scalar scalar, int word) {
  if (is_integer(scalar) && part.spec.empty())
    return fmt::format("std::to_string({}(values[{}]))", is_signed(scalar) ? "i64" : "u64", word);
  return fmt::format("cudapy::host::formatted(cudapy::host::Kind::{}, {}, {}, values + {})", kind_name(scalar),
                     part.conversion != 0, emit::quoted(part.spec), word);
}

std::string message_code(const ir::Site& site) {
  std::vector<std::string> pieces;
  std::string text;
  if (!site.exception.empty()) {
    if (site.span.file != nullptr) text = fmt::format("{}:{}: in ", site.span.file->name(), site.span.line());
    text += fmt::format("{}: {}{}", site.function, site.exception, site.message.empty() ? "" : ": ");
  }
  const auto end_text = [&] {
    if (text.find('\0') != std::string::npos) {
      pieces.push_back(fmt::format("std::string({}, {})", emit::quoted(text), text.size()));
    } else if (!text.empty()) {
      pieces.push_back(emit::quoted(text));
    }
    text.clear();
  };
  int word = 0;
  for (const ir::MessagePart& part : site.message) {
    text += part.text;
    if (!part.value) continue;
    end_text();
    pieces.push_back(value_code(part, *part.value, word));
    word += is_complex(*part.value) ? 2 : 1;
  }
  end_text();
  std::string code;
  for (const std::string& piece : pieces) {
    const bool starts_line = piece.starts_with('"') && code.size() - (code.rfind('\n') + 1) + piece.size() > 80;
    code += (code.empty() ? "" : starts_line ? " +\n      " : " + ") + piece;
  }
  return pieces.empty() ? "\"\"" : code;
}

template <class... Fields>
std::string braced(const Fields&... fields) {
  return "{" + emit::join({fmt::format("{}", fields)...}) + "}";
}

template <class Items, class Show>
std::string listed(const Items& items, const Show& show, std::string_view separator = ", ") {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(show(item));
  return "{" + emit::join(texts, separator) + "}";
}

template <class Numbers>
std::string listed(const Numbers& numbers) {
  return listed(numbers, [](auto number) { return std::to_string(number); });
}

// The structured bindings stop compiling when a field is added.
std::string outline_code(const launch::Outline& outline) {
  const auto place = [](const launch::IntegerSlot& each) {
    const auto& [slot, is_wide, has_sign] = each;
    return braced(slot, is_wide, has_sign);
  };
  const auto array = [](const launch::ArrayUse& each) {
    const auto& [slot, slots, extents, strides, rank, is_ragged, type, bytes, units, written, updated, contestable,
                 separations] = each;
    return braced(slot, slots, extents, strides, rank, is_ragged, type, bytes, units, written, updated, contestable,
                  separations);
  };
  const auto integer = [&](const launch::IntegerUse& each) {
    const auto& [where, index_term, divisor, limits_loop, is_loop_extent, is_window_size] = each;
    return braced(place(where), index_term, divisor, limits_loop, is_loop_extent, is_window_size);
  };
  const auto& [arrays, other_sizes, integers, limits, guards, largest, of_arrays, reorder, has_open_limits, cooperates,
               has_loops, has_nested_loops, has_atomics] = outline;
  return braced(listed(arrays, array, ",\n        "), "\n       " + listed(other_sizes), listed(integers, integer),
                listed(limits, place), listed(guards), fmt::format("{}ull", largest), of_arrays, reorder,
                has_open_limits, cooperates, has_loops, has_nested_loops, has_atomics);
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
}

}  // namespace

std::string write_messages(const std::string& name, std::span<const ir::Module* const> forms) {
  std::set<uint32_t> used;
  for (const ir::Module* form : forms) {
    ir::walk_functions(*form, [&](const ir::Stmt& stmt) {
      if (has_site(stmt.kind)) used.insert(stmt.site);
    });
  }
  std::string text = fmt::format(
      "static std::string {}([[maybe_unused]] unsigned site, [[maybe_unused]] const cpy::Word* values) {{\n", name);
  for (const uint32_t site : used) {
    const std::string test = site == *used.rbegin() ? "" : fmt::format("if (site == {}) ", site);
    text += fmt::format("  {}return {};\n", test, message_code(forms[0]->sites.at(site)));
  }
  return text + (used.empty() ? "  return \"\";\n}\n\n" : "}\n\n");
}

std::string Formulas::add(const ir::Module& module, ir::Expr e) {
  if (e == nullptr) return "{nullptr}";
  const std::string name = fmt::format("formula{}", ++count_);
  functions_ += emit::write_formula(module, e, name, prelude_);
  return fmt::format("{{cudapy::formulas::{}}}", name);
}

std::string Formulas::text() const {
  if (count_ == 0) return "";
  std::string called = prelude_.text_for(functions_);
  replace_all(called, "#define CPY_INLINE __device__ __forceinline__\n", "");
  replace_all(called, "CPY_INLINE", "inline");
  replace_all(called, "__device__ __noinline__", "inline");
  replace_all(called, "__mul64hi(a, b)", "i64(__extension__ __int128(a) * b >> 64)");
  return fmt::format("namespace cudapy::formulas {{\n{}{}}}  // namespace cudapy::formulas\n", called, functions_);
}

std::string write_tuning(const std::string& name, const launch::Program& program, const TunedForms& tuned,
                         std::span<const emit::KernelText> texts, Formulas& formulas) {
  constexpr std::string_view kNextLine = ",\n       ";
  const ir::Module& module = program.module();
  const auto formula = [&](ir::Expr e) { return formulas.add(module, e); };
  const auto form = [&](const opt::Lowered& lowered) {
    const emit::KernelText& text = texts[&lowered - tuned.forms.data()];
    const auto& [axis, block, covered, threads, blocks_per_processor, shared_bytes, steps, scratch] = lowered.mapping;
    const auto slot = [](const emit::KernelParameter& parameter) { return std::to_string(parameter.slot); };
    return braced("(const void*)" + text.entry, listed(text.parameters, slot), listed(axis), listed(block),
                  listed(covered), listed(threads, formula), blocks_per_processor, shared_bytes, steps);
  };
  const auto choice = [](const TunedForms::Choice& each) { return braced(each.form, listed(each.key)); };
  const std::string separations =
      listed(module.separations, [&](const ir::Separation& each) { return formula(each.condition); });
  const std::string forms = listed(tuned.forms, form, kNextLine);
  return fmt::format(
      "static const cudapy::host::Tuning& {}() {{\n  static const cudapy::host::Tuning tuning = {{\n      {},\n      "
      "{},\n      {},\n      {}}};\n  return tuning;\n}}\n\n",
      name, outline_code(program.classifier().outline()), separations, forms, listed(tuned.choices, choice, kNextLine));
}

}  // namespace cudapy::standalone
