// Strings, which exist only to become the messages of prints and faults.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/check.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/support/unicode.h"

namespace cudapy::check {
namespace {

/// The parts of Python's format specification that a check or a padding needs.
struct Spec {
  std::string fill = " ";
  char align = 0;
  size_t width = 0;
  bool has_precision = false;
  size_t precision = 0;
  /// A sign, `z`, `#` or a grouping.
  bool numeric = false;
  char type = 0;
};

std::string first_characters(std::string_view text, size_t count) {
  size_t end = 0;
  while (end < text.size() && ((text[end] & 0xC0) == 0x80 || count-- > 0)) ++end;
  return std::string(text.substr(0, end));
}

std::optional<Spec> parse_spec(std::string_view text) {
  constexpr size_t kMostDigits = 4;
  Spec spec;
  const auto take = [&](std::string_view choices) {
    const char next = !text.empty() && choices.find(text[0]) != std::string_view::npos ? text[0] : '\0';
    if (next != 0) text.remove_prefix(1);
    return next;
  };
  const auto digits = [&](size_t& value) {
    size_t count = 0;
    for (char digit = 0; count < kMostDigits && (digit = take("0123456789")) != 0; ++count)
      value = 10 * value + (digit - '0');
    return count;
  };
  const size_t align = text.find_first_of("<>=^", 1);
  const bool has_fill = align != std::string_view::npos && count_characters(text.substr(0, align)) == 1;
  if (has_fill) {
    spec.fill = text.substr(0, align);
    text.remove_prefix(align);
  }
  spec.align = take("<>=^");
  for (const char* flags : {"+- ", "z", "#"}) spec.numeric = take(flags) != 0 || spec.numeric;
  if (take("0") != 0 && !has_fill) spec.fill = "0";
  digits(spec.width);
  spec.numeric = take(",_") != 0 || spec.numeric;
  spec.has_precision = take(".") != 0;
  if (spec.has_precision && digits(spec.precision) == 0) return std::nullopt;
  spec.type = take("bcdeEfFgGnosxX%");
  return text.empty() ? std::optional(spec) : std::nullopt;
}

bool suits(const Spec& spec, const Number& number) {
  const bool as_float = spec.type != 0 && std::string_view("eEfFgG%").find(spec.type) != std::string_view::npos;
  if (number.is_integral()) return spec.type != 's' && (as_float || !spec.has_precision);
  return (as_float && !(number.is_complex() && spec.type == '%')) || spec.type == 0 || spec.type == 'n';
}

void append_literal(Value& text, std::string_view more) {
  std::vector<Text::Piece>& pieces = text.as<Text>().pieces;
  if (pieces.empty() || pieces.back().has_field) pieces.emplace_back();
  pieces.back().text += more;
}

void append_field_value(Value& text, const Value& value, char conversion, const std::string& spec) {
  append_literal(text, "");
  Text::Piece& piece = text.as<Text>().pieces.back();
  piece = {piece.text, true, conversion, spec};
  text.items.push_back(value);
}

void append_value(Checker& c, Value& text, const Operand& given, bool as_repr);

void append_items(Checker& c, Value& text, const Operand& given) {
  const Value& value = given.value;
  const auto* tuple = value.get_if<Tuple>();
  const bool square = tuple != nullptr && tuple->form != Tuple::Form::Tuple;
  append_literal(text, square ? "[" : "(");
  for (size_t i = 0; i < value.items.size(); ++i) {
    if (i > 0) append_literal(text, ", ");
    append_value(c, text, {value.items[i], given.span}, true);
  }
  append_literal(text, square ? "]" : value.items.size() == 1 ? ",)" : ")");
}

// The text is right by itself; the conversions let a host that has NumPy line the elements up as that does.
void append_array(Checker& c, Value& text, const Operand& given) {
  const Elements elements = elements_of(c, given);
  const size_t rank = elements.shape.size();
  if (elements.items.empty()) return append_literal(text, "[]");
  append_literal(text, std::string(rank, '['));
  for (size_t i = 0; i < elements.items.size(); ++i) {
    size_t ended = 0;
    for (size_t rest = i; i > 0 && rest % elements.shape[rank - 1 - ended] == 0; ++ended)
      rest /= elements.shape[rank - 1 - ended];
    if (i > 0)
      append_literal(text, std::string(ended, ']') + std::string(ended, '\n') +
                               std::string(ended > 0 ? rank - ended : 1, ' ') + std::string(ended, '['));
    append_field_value(text, elements.items[i], i == 0 ? static_cast<char>(rank) : kNextElement, "");
  }
  append_literal(text, std::string(rank, ']'));
}

void append_value(Checker& c, Value& text, const Operand& given, bool as_repr) {
  const Value& value = given.value;
  c.b.spend(Work::Data, value.is<Tuple>() || value.is<Struct>() ? 1 : weight(value));
  if (value.is<Number>()) return append_field_value(text, value, 0, "");
  if (is_scalar_array(value)) return append_value(c, text, read_if_scalar_array(c.b, given), as_repr);
  if (value.is<None>()) return append_literal(text, "None");
  if (value.is<Maybe>() || value.is<Word>()) return append_field_value(text, value, as_repr ? 'r' : 0, "");
  if (value.is<Type>()) return append_literal(text, name_of(value.as<Type>().type));
  if (is_ndarray(value) && !(as_repr && is_field(value))) return append_array(c, text, given);
  if (value.is<Struct>() && is_time(value.as<Struct>().element))
    unsupported(c, given.span, "printing a date or a duration", "print its count of units, `t.astype(np.int64)`");
  if (value.is<Tuple>() || value.is<Struct>()) return append_items(c, text, given);
  if (!value.is<Text>()) {
    unsupported(c, given.span, fmt::format("printing {}", describe(value)),
                value.is<Array>() ? "print its elements or fields one by one" : "print numbers, strings and tuples");
  }
  if (as_repr) append_literal(text, "'");
  size_t field = 0;
  for (const Text::Piece& piece : value.as<Text>().pieces) {
    append_literal(text, piece.text);
    if (piece.has_field) append_field_value(text, value.items[field++], piece.conversion, piece.spec);
  }
  if (as_repr) append_literal(text, "'");
}

// A format specification may have fields of its own, if they are constants.
std::string spec_text(Checker& c, const syntax::FString& spec) {
  std::string text;
  for (const syntax::FString::Part& part : spec.parts) {
    if (part.value == nullptr) {
      text += part.text;
      continue;
    }
    const Operand given = operand(c, *part.value);
    const std::optional<std::string> literal = literal_text(given.value);
    text += literal ? *literal : std::to_string(constant(c, given, "a part of a format"));
  }
  return text;
}

void append_formatted(Checker& c, Value& text, const Operand& given, char conversion, const std::string& written) {
  if (is_scalar_array(given.value))
    return append_formatted(c, text, read_if_scalar_array(c.b, given), conversion, written);
  const std::optional<Spec> spec = parse_spec(written);
  const bool suits_text = spec && !spec->numeric && spec->align != '=' && (spec->type == 0 || spec->type == 's');
  if (given.value.is<Maybe>() && !written.empty())
    return append_formatted(c, text, present(c, given), conversion, written);
  if (given.value.is<Word>()) return append_field_value(text, given.value, conversion, written);
  if (const auto* number = given.value.get_if<Number>()) {
    if (conversion != 0 ? suits_text : spec && suits(*spec, *number))
      return append_field_value(text, given.value, conversion, written);
  } else {
    Value field = Text{};
    append_value(c, field, given, conversion == 'r');
    if (written.empty()) return append_value(c, text, {field, given.span}, false);
    if (std::optional<std::string> literal = literal_text(field); literal && suits_text) {
      if (spec->has_precision) literal = first_characters(*literal, spec->precision);
      const size_t padding = spec->width - std::min(spec->width, count_characters(*literal));
      const size_t before = spec->align == '>' ? padding : spec->align == '^' ? padding / 2 : 0;
      c.b.spend(Work::Data, padding / 4);
      for (size_t i = 0; i <= padding; ++i) append_literal(text, i == before ? *literal : spec->fill);
      return;
    }
  }
  c.b.fail(Problem::WrongFormat, given.span,
           fmt::format("the format `{}` does not suit {}", written, describe(given.value)),
           "use a format such as `5d` for an int, or `.3f` for a float");
}

// `text`, with one of its items replaced.
Value with_field(Checker& c, const Value& text, size_t index, const Value& value) {
  c.b.spend(Work::Data, Budget::kNodeSteps * text.items.size());
  Value result = Text{};
  size_t field = 0;
  for (const Text::Piece& piece : text.as<Text>().pieces) {
    append_literal(result, piece.text);
    if (!piece.has_field) continue;
    append_formatted(c, result, {field == index ? value : text.items[field], c.b.span}, piece.conversion, piece.spec);
    ++field;
  }
  return result;
}

}  // namespace

void refuse_named_escape(Checker& c, Span span) {
  unsupported(c, span, "the escape `\\N{...}`", "write the character itself");
}

void append_text(Checker& c, Value& text, const Operand& given) { append_value(c, text, given, false); }

Value evaluate_fstring(Checker& c, const syntax::FString& fstring) {
  if (fstring.has_named_escape) refuse_named_escape(c, fstring.span);
  Value text = Text{};
  for (const syntax::FString::Part& part : fstring.parts) {
    if (part.value != nullptr) {
      const Operand given = operand(c, *part.value);
      append_formatted(c, text, given, part.conversion, part.spec != nullptr ? spec_text(c, *part.spec) : "");
    } else {
      append_literal(text, part.text);
    }
  }
  return text;
}

void report_text(Checker& c, const Value& text, FunctionRef<void(Message)> emit) {
  c.step();
  const auto open =
      std::find_if(text.items.begin(), text.items.end(), [](const Value& item) { return !item.is<Number>(); });
  c.b.spend(Work::Data, weight(text));
  if (open != text.items.end()) {
    const Override purpose(c.b.budget.purpose, Work::Messages);
    const auto report = [&](const Value& value) {
      return report_text(c, with_field(c, text, open - text.items.begin(), value), emit), Binding{};
    };
    if (open->is<Maybe>()) {
      c.flow.branch(
          is_none(c, *open), [&] { return report(None{}); }, [&] { return report(open->items[0]); }, kAnywhere);
      return;
    }
    Word others = open->as<Word>();
    const std::string last = others.choices.back();
    others.choices.pop_back();
    const ir::Expr chosen =
        others.choices.empty() ? c.b.pool.boolean(true) : c.b.pool.equal(others.number, c.b.word_number(last));
    c.flow.branch(
        chosen, [&] { return report(text_value(last)); }, [&] { return report(others); }, kAnywhere);
    return;
  }
  Message message;
  size_t field = 0;
  for (const Text::Piece& piece : text.as<Text>().pieces) {
    message.add(piece.text);
    if (piece.has_field) message.add(text.items[field++].as<Number>(), piece.conversion, piece.spec);
  }
  emit(std::move(message));
}

}  // namespace cudapy::check
