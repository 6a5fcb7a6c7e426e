// fmt's compiled part, built from its headers. Distributions and wheels ship it only as a shared library, which an
// installed cudapy must not need, and fmt's header-only mode would compile it again in every source file.

#include <fmt/format-inl.h>

static_assert(FMT_VERSION >= 90000 && FMT_VERSION < 130000, "cudapy builds with fmt 9 to 12");

FMT_BEGIN_NAMESPACE
namespace detail {

// The templates that fmt's other headers declare but do not define.
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);

#if FMT_VERSION < 100000
template void vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#elif FMT_VERSION < 110100
template void vformat_to(buffer<char>&, string_view, vformat_args<>::type, locale_ref);
#endif

}  // namespace detail
FMT_END_NAMESPACE
