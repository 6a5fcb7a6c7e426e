#include "compiler/source_host/libraries.h"

#include <algorithm>
#include <array>
#include <utility>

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

constexpr std::string_view kElementary =
    "cos cosh e exp inf isfinite isinf isnan log log10 nan pi sin sinh sqrt tan tanh "
    "acos acosh asin asinh atan atanh isclose ";
constexpr std::string_view kReal =
    "atan2 cbrt ceil copysign degrees exp2 expm1 fabs floor fmod frexp gcd hypot lcm ldexp log1p log2 modf nextafter "
    "pow radians remainder trunc ";
constexpr std::string_view kTypes =
    "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128 ";

std::vector<std::string> words_of(std::initializer_list<std::string_view> lists) {
  std::vector<std::string> words;
  for (std::string_view list : lists) {
    for (; !list.empty(); list.remove_prefix(words.back().size() + 1))
      words.emplace_back(list.substr(0, list.find(' ')));
  }
  return words;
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
  if (std::find(kKnownModules.begin(), kKnownModules.end(), module) == kKnownModules.end()) return std::nullopt;
  if (dotted.starts_with("cuda.random")) return std::nullopt;
  if (module.size() < dotted.size()) {
    if (const std::optional<DataType> type = type_in(module, dotted.substr(module.size() + 1)))
      return check::host::Type{*type};
  }
  return check::host::Builtin{std::move(dotted)};
}

std::vector<std::string> exported_names(std::string_view module) {
  if (module == "math") {
    return words_of({kElementary, kReal, "comb dist erf erfc factorial fma gamma isqrt lgamma perm prod tau "});
  }
  if (module == "cmath") return words_of({kElementary, "infj nanj phase polar rect tau "});
  if (module == "numpy") {
    return words_of(
        {kElementary, kReal, kTypes,
         "abs absolute all any arccos arccosh arcsin arcsinh arctan arctan2 arctanh clip divmod max maximum "
         "min minimum power rint round sign square sum where "});
  }
  if (module == "cudapy") {
    return words_of({kTypes, "bfloat16 Array Bool Double Float Int Pointer Void cuda kernel struct template "});
  }
  if (module == "numba") return words_of({kTypes, "boolean cuda jit njit void "});
  return {};
}

}  // namespace cudapy::source_host
