#include "compiler/source_host/libraries.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/check/check.h"
#include "compiler/syntax/signature.h"

namespace cudapy::source_host {
namespace {

constexpr auto kKnownModules = std::to_array<std::string_view>(
    {"builtins", "math", "cmath", "operator", "functools", "numpy", "numba", "cudapy", "cuda"});

constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cudapy.cuda", "cuda"},
    {"numba.cuda", "cuda"},
    {"numba.types", "numba"},
    {"cudapy.Void", "numba.void"},
});

constexpr auto kTypes =
    std::to_array<const char*>({"bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
                                "float16", "float32", "float64", "complex64", "complex128"});

std::vector<std::string> with_types(std::vector<std::string> names) {
  names.insert(names.end(), kTypes.begin(), kTypes.end());
  return names;
}

std::optional<DataType> type_in(std::string_view module, std::string_view name) {
  if (module == "numba") return syntax::type_named(name, syntax::SignatureStyle::Numba);
  if (module != "numpy" && module != "cudapy") return std::nullopt;
  const std::optional<Scalar> scalar = scalar_or_alias_named(name);
  if (!scalar) return std::nullopt;
  return DataType{DataType::Kind::Value, {*scalar}};
}

}  // namespace

std::optional<check::HostValue> library_value(std::string dotted) {
  for (const auto& [from, to] : kSynonyms) {
    if ((dotted + ".").starts_with(std::string(from) + ".")) dotted.replace(0, from.size(), to);
  }
  const std::string module = dotted.substr(0, dotted.find('.'));
  if (std::ranges::find(kKnownModules, module) == kKnownModules.end()) return std::nullopt;
  if (dotted.starts_with("cuda.random")) return std::nullopt;
  if (module.size() < dotted.size()) {
    if (const std::optional<DataType> type = type_in(module, dotted.substr(module.size() + 1)))
      return check::host::Type{*type};
  }
  return check::host::Builtin{std::move(dotted)};
}

std::vector<std::string> exported_names(std::string_view module) {
  if (module == "math" || module == "cmath" || module == "operator") return check::importable_names(module);
  if (module == "numpy") return with_types(check::importable_names(module));
  if (module == "cudapy")
    return with_types({"bfloat16", "Array", "Bool", "Double", "Float", "Int", "Pointer", "Void", "cuda", "kernel",
                       "struct", "template"});
  if (module == "numba") return with_types({"boolean", "cuda", "jit", "njit", "void"});
  return {};
}

}  // namespace cudapy::source_host
