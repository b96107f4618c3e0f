#include "batches/evaluation.hpp"

#include <fmt/format.h>

#include <map>

#include "batches/tables.hpp"
#include "data/batches/gather.hpp"
#include "troupe/detail/formats/json.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

using formats::term;
using terms = std::span<const term>;

constexpr std::size_t shown_bytes_max = 200;

std::string cut_short(std::string text) {
  std::size_t size = std::min(text.size(), shown_bytes_max);
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  return size == text.size() ? text : text.replace(size, text.size(), "...");
}

data::any_column value_of(terms expression, const data::batch& rows) {
  const formats::table used =
      table_in(unpacked(rows.select(columns_used(expression))), "be in an expression");
  return data::any_column{use_arrow().relations.evaluate(expression, used, rows.rows())};
}

std::vector<row_index> true_rows(const data::any_column& truths) {
  if (truths.type() != "bool" && truths.type() != "null")
    throw input_error{fmt::format("a filter needs bool, not {}", truths.type())};
  std::vector<row_index> rows;
  if (truths.type() == "null") return rows;
  const tensor<bool> values = truths.numbers()->as<bool>();
  const data::null_mask nulls = truths.nulls();
  for (row_index row = 0, end = indexable(truths.rows()); row < end; ++row) {
    if (values[row] && !nulls[row]) rows.push_back(row);
  }
  return rows;
}

template <class Action>
auto naming(const formula& wanted, const Action& action) try {
  return action();
} catch (const input_error& cause) {
  throw input_error{fmt::format("{}: {}", wanted.text, cause.what())};
}

std::array<terms, 2> operands_of(terms expression) {
  std::size_t start = expression.size() - 1;
  for (int missing = 1; missing > 0;) missing += expression[--start].arguments - 1;
  return {expression.first(start), expression.subspan(start, expression.size() - 1 - start)};
}

/// A comparison with a constant can hold within a range only if it can hold at one of the bounds.
bool may_hold_within(terms comparison, const data::batch& bounds) {
  const auto [left, right] = operands_of(comparison);
  const terms column = columns_used(left).empty() ? right : left;
  if (column.size() != 1 || !find_column(bounds, column.front().name) ||
      !columns_used(column.data() == left.data() ? right : left).empty())
    return true;
  const auto holds_as = [&](const std::string& function) {
    std::vector<term> changed{comparison.begin(), comparison.end()};
    changed.back().name = function;
    return !true_rows(value_of(changed, bounds)).empty();
  };
  return comparison.back().name == "equal" ? holds_as("less_equal") && holds_as("greater_equal")
                                           : holds_as(comparison.back().name);
}

}  // namespace

std::vector<std::string> columns_used(terms expression) {
  std::vector<std::string> names;
  for (const term& each : expression) {
    if (each.what == term::kind::column && std::ranges::count(names, each.name) == 0)
      names.push_back(each.name);
  }
  return names;
}

data::any_column evaluate(const formula& wanted, const data::batch& rows) {
  return naming(wanted, [&] { return value_of(wanted.terms, rows); });
}

data::batch rows_matching(const formula& condition, const data::batch& rows) {
  const std::vector<row_index> kept =
      naming(condition, [&] { return true_rows(value_of(condition.terms, rows)); });
  return std::ssize(kept) == rows.rows() ? rows : take(rows, kept);
}

bool may_match(terms condition, const data::batch& constants, const data::batch& bounds) {
  const std::vector<std::string> used = columns_used(condition);
  if (!used.empty() && std::ranges::all_of(used, [&](const std::string& name) {
        return find_column(constants, name) != nullptr;
      }))
    return !true_rows(value_of(condition, constants)).empty();
  const std::string& function = condition.back().name;
  if (condition.back().arguments != 2) return true;
  if (function == "equal" || function.starts_with("less") || function.starts_with("greater"))
    return may_hold_within(condition, bounds);
  const auto may = [&](terms part) { return may_match(part, constants, bounds); };
  if (function == "and_kleene") return std::ranges::all_of(operands_of(condition), may);
  return function != "or_kleene" || std::ranges::any_of(operands_of(condition), may);
}

std::string row_text(const data::batch& rows) {
  std::string text;
  const data::batch first = rows.slice(0, 1);
  for (const data::named_column& column : first.columns()) {
    if (text.size() > shown_bytes_max) break;
    std::string field = fmt::format("\"{}\":...", column.name);
    try {
      if (column.values.bytes() < 1 << 16) {
        const std::string line = formats::json_rows({array_in(column, "be shown")});
        field = line.substr(1, line.size() - 3);
      }
    } catch (const input_error&) {
      // The column has no JSON form, so it is left out.
    }
    text += (text.empty() ? "" : ",") + field;
  }
  return '{' + cut_short(std::move(text)) + '}';
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

namespace formats = detail::formats;
using detail::datasets::cut_short;

expression::expression(std::vector<formats::term> terms, std::string text)
    : terms_{std::move(terms)}, text_{cut_short(std::move(text))} {
  constexpr std::size_t terms_max = 10'000;
  if (terms_.size() > terms_max)
    throw input_error{fmt::format(
        "an expression can have at most {} terms; `is_in` takes any number of values", terms_max)};
}

expression expression::constant_of(const any_column& value) {
  const formats::array constant = detail::datasets::array_in({"constant", value}, "be in an expression");
  const std::string row = detail::datasets::row_text({{"", value}});
  return {{{.what = formats::term::kind::literal, .constant = constant}}, row.substr(4, row.size() - 5)};
}

expression col(const std::string& name) {
  return {{{.name = name}}, name};
}

expression call(std::string function, const std::vector<expression>& arguments) {
  static const std::map<std::string, std::string> signs{
      {"add", "+"},           {"subtract", "-"},    {"multiply", "*"}, {"divide", "/"},
      {"floor_divide", "//"}, {"modulo", "%"},      {"equal", "=="},   {"not_equal", "!="},
      {"less", "<"},          {"less_equal", "<="}, {"greater", ">"},  {"greater_equal", ">="},
      {"and_kleene", "and"},  {"or_kleene", "or"}};
  const bool is_infix = signs.contains(function);
  if (is_infix ? arguments.size() != 2 : arguments.empty() || function == "cast" || function == "is_in")
    throw input_error{fmt::format("the function '{}' cannot be called with these {} arguments", function,
                                  arguments.size())};
  std::vector<formats::term> terms;
  std::vector<std::string> texts;
  for (const expression& each : arguments) {
    terms.insert(terms.end(), each.terms_.begin(), each.terms_.end());
    texts.push_back(is_infix && each.terms_.back().arguments == 2 ? '(' + each.text_ + ')' : each.text_);
  }
  std::string text = is_infix ? fmt::format("{} {} {}", texts[0], signs.at(function), texts[1])
                              : fmt::format("{}({})", function, fmt::join(texts, ", "));
  terms.push_back({formats::term::kind::call, std::move(function), static_cast<int>(arguments.size())});
  return {std::move(terms), std::move(text)};
}

expression expression::with(std::string function, const expression& other) const {
  return call(std::move(function), {*this, other});
}

expression expression::with_constant(std::string function, formats::array constant,
                                     std::string_view shown) const {
  std::string text = fmt::format("{}({}, {})", function, text_, shown);
  std::vector<formats::term> terms = terms_;
  terms.push_back({formats::term::kind::call, std::move(function), 1, std::move(constant)});
  return {std::move(terms), std::move(text)};
}

expression expression::is_null() const {
  return call("is_null", {*this});
}

expression expression::is_not_null() const {
  return call("is_valid", {*this});
}

expression expression::is_in(const any_column& values) const {
  return with_constant("is_in", detail::datasets::array_in({"values", values}, "be in an expression"),
                       fmt::format("{} values", values.rows()));
}

expression expression::cast(std::string_view type) const {
  return with_constant("cast", formats::type_named(type), type);
}

expression expression::matches(std::string function, const std::string& pattern) const {
  return with_constant(std::move(function), detail::inside_of(text_column::from({pattern})),
                       detail::shown(pattern));
}

expression expression::operator!() const {
  return call("invert", {*this});
}

expression expression::operator-() const {
  return call("negate", {*this});
}

}  // namespace troupe::data
