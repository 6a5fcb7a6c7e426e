#include "compiler/syntax/identifiers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/support/utf8.h"

namespace cudapy::syntax {
namespace {

/// Blocks of punctuation, spaces, symbols and pictures.
constexpr auto kSymbols = std::to_array<std::pair<char32_t, char32_t>>({
    {0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},     {0xB8, 0xB9},     {0xBB, 0xBF},     {0xD7, 0xD7},
    {0xF7, 0xF7},     {0x37E, 0x37E},   {0x2000, 0x200B}, {0x200E, 0x203E}, {0x2041, 0x2053}, {0x2055, 0x2070},
    {0x2072, 0x207E}, {0x2080, 0x208F}, {0x20A0, 0x20CF}, {0x2189, 0x2BFF}, {0x3000, 0x3004}, {0x3008, 0x3020},
    {0xE000, 0xF8FF}, {0xFEFF, 0xFF0F}, {0xFF1A, 0xFF20}, {0xFF5B, 0xFF64}, {0xFFE0, 0xFFFF}, {0x1F000, 0x1FAFF},
});

/// Each of these letters stands for the one at the same place in `kPlainLetters`. The first three are the signs for
/// ohm, kelvin and angstrom.
constexpr std::u32string_view kVariantLetters =
    U"\u2126\u212A\u212B"
    U"ªµºſʰʱʲʳʴʵʶʷʸˠˡˢˣˤϐϑϒϓϔϕϖϰϱϲϴϵϹᴬᴭᴮᴰᴱ"
    U"ᴲᴳᴴᴵᴶᴷᴸᴹᴺᴼᴽᴾᴿᵀᵁᵂᵃᵄᵅᵆᵇᵈᵉᵊᵋᵌᵍᵏᵐᵑᵒᵓᵔᵕᵖᵗ"
    U"ᵘᵙᵚᵛᵜᵝᵞᵟᵠᵡᵢᵣᵤᵥᵦᵧᵨᵩᵪᶜᶝᶞᶟᶠᶡᶢᶣᶤᶥᶦᶧᶨᶩᶪᶫᶬ"
    U"ᶭᶮᶯᶰᶱᶲᶳᶴᶵᶶᶷᶸᶹᶺᶻᶼᶽᶾᶿⁱⁿₐₑₒₓₔₕₖₗₘₙₚₛₜℂℇ"
    U"ℊℋℌℍℎℏℐℑℒℓℕℙℚℛℜℝℤℨℬℭℯℰℱℳℴℵℶℷℸℹℼℽℾℿⅅⅆ"
    U"ⅇⅈⅉⅠⅤⅩⅬⅭⅮⅯⅰⅴⅹⅼⅽⅾⅿⱼⱽ";
constexpr std::u32string_view kPlainLetters =
    U"ΩKÅ"
    U"aμoshɦjrɹɻʁwyɣlsxʕβθΥΎΫφπκρςΘεΣAÆBDE"
    U"ƎGHIJKLMNOȢPRTUWaɐɑᴂbdeəɛɜgkmŋoɔᴖᴗpt"
    U"uᴝɯvᴥβγδφχiruvβγρφχcɕðɜfɟɡɥɨɩɪᵻʝɭᶅʟɱ"
    U"ɰɲɳɴɵɸʂʃƫʉʊᴜʋʌzʐʑʒθinaeoxəhklmnpstCƐ"
    U"gHHHhħIILlNPQRRRZZBCeEFMoאבגדiπγΓΠDd"
    U"eijIVXLCDMivxlcdmjV";
static_assert(kVariantLetters.size() == kPlainLetters.size());

constexpr std::u32string_view kLatin = U"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::u32string_view kGreek = U"ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΘΣΤΥΦΧΨΩ∇αβγδεζηθικλμνξοπρςστυφχψω∂εθκφρπ";

/// A run of codes that repeats an alphabet in several typefaces.
struct Typefaces {
  char32_t first;
  char32_t last;
  std::u32string_view alphabet;
};

constexpr auto kTypefaces = std::to_array<Typefaces>({
    {0xFF10, 0xFF19, U"0123456789"},
    {0xFF21, 0xFF3A, kLatin},
    {0xFF3F, 0xFF3F, U"_"},
    {0xFF41, 0xFF5A, kLatin.substr(26)},
    {0x1D400, 0x1D6A3, kLatin},
    {0x1D6A8, 0x1D7C9, kGreek},
    {0x1D7CE, 0x1D7FF, U"0123456789"},
});

constexpr char32_t kFirstLigature = 0xFB00;
constexpr auto kLigatures = std::to_array<std::u32string_view>({U"ff", U"fi", U"fl", U"ffi", U"ffl", U"st", U"st"});

struct Accent {
  char32_t mark;
  std::u32string_view bare;
  std::u32string_view accented;
};

constexpr auto kAccents = std::to_array<Accent>({
    {0x300, U"AEINOUWYaeinouwyαεηιουωЕИеи", U"ÀÈÌǸÒÙẀỲàèìǹòùẁỳὰὲὴὶὸὺὼЀЍѐѝ"},
    {0x301, U"ACEGIKLMNOPRSUWYZacegiklmnoprsuwyzαεηιουω", U"ÁĆÉǴÍḰĹḾŃÓṔŔŚÚẂÝŹáćéǵíḱĺḿńóṕŕśúẃýźάέήίόύώ"},
    {0x302, U"ACEGHIJOSUWYZaceghijosuwyz", U"ÂĈÊĜĤÎĴÔŜÛŴŶẐâĉêĝĥîĵôŝûŵŷẑ"},
    {0x303, U"AEINOUVYaeinouvy", U"ÃẼĨÑÕŨṼỸãẽĩñõũṽỹ"},
    {0x304, U"AEGIOUYaegiouyαιυИи", U"ĀĒḠĪŌŪȲāēḡīōūȳᾱῑῡӢӣ"},
    {0x306, U"AEGIOUaegiouαιυЕИеи", U"ĂĔĞĬŎŬăĕğĭŏŭᾰῐῠӖЙӗй"},
    {0x307, U"ABCDEFGHIMNOPRSTWXYZabcdefghmnoprstwxyz", U"ȦḂĊḊĖḞĠḢİṀṄȮṖṘṠṪẆẊẎŻȧḃċḋėḟġḣṁṅȯṗṙṡṫẇẋẏż"},
    {0x308, U"AEHIOUWXYaehiotuwxyιυЕИеи", U"ÄËḦÏÖÜẄẌŸäëḧïöẗüẅẍÿϊϋЁӤёӥ"},
    {0x30A, U"AUauwy", U"ÅŮåůẘẙ"},
    {0x30C, U"ACDEGHIKLNORSTUZacdeghijklnorstuz", U"ǍČĎĚǦȞǏǨĽŇǑŘŠŤǓŽǎčďěǧȟǐǰǩľňǒřšťǔž"},
    {0x327, U"CDEGHKLNRSTcdeghklnrst", U"ÇḐȨĢḨĶĻŅŖŞŢçḑȩģḩķļņŗşţ"},
    {0x328, U"AEIOUaeiou", U"ĄĘĮǪŲąęįǫų"},
});

void append_normalized(std::u32string& name, char32_t code) {
  if (const size_t at = kVariantLetters.find(code); at != std::u32string_view::npos) {
    name += kPlainLetters[at];
    return;
  }
  if (code >= kFirstLigature && code - kFirstLigature < kLigatures.size()) {
    name += kLigatures[code - kFirstLigature];
    return;
  }
  for (const Typefaces& run : kTypefaces) {
    if (code >= run.first && code <= run.last) code = run.alphabet[(code - run.first) % run.alphabet.size()];
  }
  for (const Accent& accent : kAccents) {
    if (accent.mark != code || name.empty()) continue;
    if (const size_t at = accent.bare.find(name.back()); at != std::u32string_view::npos) {
      name.back() = accent.accented[at];
      return;
    }
  }
  name += code;
}

}  // namespace

size_t name_size(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const char c = text[size];
    if (is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      ++size;
      continue;
    }
    const Utf8Character next = first_character(text.substr(size));
    const auto holds_next = [&](const auto& block) { return next.code >= block.first && next.code <= block.second; };
    if (next.code < 0x80 || std::any_of(kSymbols.begin(), kSymbols.end(), holds_next)) break;
    size += next.size_bytes;
  }
  return size;
}

std::string normalize_name(std::string_view name) {
  if (std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; })) return std::string(name);
  std::u32string codes;
  while (!name.empty()) {
    const Utf8Character next = first_character(name);
    append_normalized(codes, next.code);
    name.remove_prefix(next.size_bytes);
  }
  std::string normalized;
  for (const char32_t code : codes) append_utf8(normalized, code);
  return normalized;
}

}  // namespace cudapy::syntax
