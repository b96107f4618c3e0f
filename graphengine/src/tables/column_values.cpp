#include "tables/column_values.hpp"

#include <fmt/core.h>

#include <cmath>

#include "convert/numbers.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/formats/cells.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

namespace cells = detail::datasets;

const std::string& arrow_format(const data::any_column& column) {
  return detail::inside_of(column.plain()).format;
}

bool holds_lists(const data::any_column& column) {
  const std::string& format = arrow_format(column);
  return format == "+l" || format == "+L" || format.starts_with("+w:");
}

std::optional<std::size_t> first_null(const data::any_column& column) {
  const data::null_mask nulls = column.nulls();
  for (std::size_t row = 0; nulls.may_have_any() && std::cmp_less(row, column.rows()); ++row) {
    if (nulls[row]) return row;
  }
  return std::nullopt;
}

[[noreturn]] void refuse_type(const data::named_column& column, std::string_view wanted) {
  throw bad_cell{column.name, {}, fmt::format("expected {}, found {}", wanted, column.values.type())};
}

[[noreturn]] void refuse_cell(const data::named_column& column, std::size_t row, std::string_view wanted,
                              const auto& found) {
  throw bad_cell{column.name, row, fmt::format("expected {}, found {}", wanted, found)};
}

any_tensor scalars_in(const data::named_column& column, std::string_view wanted) {
  if (has_no_type(column.values)) return any_tensor::zeros(dtype::int8, {column.values.rows()});
  if (arrow_format(column.values).starts_with("d:")) return cells::numbers_as(column, dtype::float64, 1);
  std::optional<any_tensor> numbers = column.values.numbers();
  if (!numbers || numbers->shape().size() != 1) refuse_type(column, wanted);
  return std::move(*numbers);
}

std::vector<std::int64_t> seconds_in(const detail::formats::array& dates) {
  if (dates.format == "tdD") {
    std::vector<std::int64_t> seconds(dates.values<std::int32_t>(),
                                      dates.values<std::int32_t>() + dates.length);
    for (std::int64_t& each : seconds) each *= 86'400;
    return seconds;
  }
  constexpr std::string_view units = "smun";
  const auto per_second = static_cast<std::int64_t>(std::pow(1000, units.find(dates.format[2])));
  std::vector<std::int64_t> seconds(dates.values<std::int64_t>(),
                                    dates.values<std::int64_t>() + dates.length);
  for (std::int64_t& each : seconds) each = each / per_second - (each % per_second < 0 ? 1 : 0);
  return seconds;
}

/// Nothing unless the number is whole, and certainly was before it became a real.
template <class T>
std::optional<std::int64_t> exact(T number) {
  if constexpr (std::floating_point<T>) {
    const bool is_exact =
        number == std::floor(number) && std::abs(number) <= std::ldexp(1.0, std::numeric_limits<T>::digits);
    return is_exact ? std::optional{static_cast<std::int64_t>(number)} : std::nullopt;
  } else {
    return std::in_range<std::int64_t>(+number) ? std::optional<std::int64_t>{number} : std::nullopt;
  }
}

/// `row_of` gives the row of a value.
any_tensor converted(const data::named_column& column, dtype type, const auto& row_of) {
  const std::optional<any_tensor> numbers = column.values.numbers();
  const std::size_t width = numbers ? cells::elements_per_row(*numbers) : 1;
  if (!numbers && !arrow_format(column.values).starts_with("d:")) refuse_type(column, name_of(type));
  const auto convert = [&](std::int64_t first, std::int64_t last) -> std::optional<any_tensor> {
    try {
      return cells::numbers_as({column.name, column.values.slice(first, last)}, type, width);
    } catch (const input_error&) {
      return std::nullopt;
    }
  };
  if (std::optional<any_tensor> all = convert(0, column.values.rows())) return std::move(*all);
  std::int64_t first = 0;
  for (std::int64_t last = column.values.rows(); last - first > 1;) {
    const std::int64_t middle = (first + last) / 2;
    (convert(first, middle) ? first : last) = middle;
  }
  throw bad_cell{
      column.name, row_of(first),
      fmt::format("the value does not fit {}, as which the feature is stored{}", name_of(type),
                  type == dtype::float64 && first_null(column.values) ? " because it has nulls" : "")};
}

}  // namespace

bool has_no_type(const data::any_column& column) {
  return arrow_format(column) == "n";
}

bool holds_text(const data::any_column& column) {
  return std::string_view{"uUzZw"}.find(arrow_format(column).front()) != std::string_view::npos;
}

bool holds_dates(const data::any_column& column) {
  return arrow_format(column).starts_with("td") || arrow_format(column).starts_with("ts");
}

feature_form form_of_column(std::int32_t id, const data::named_column& column) {
  const data::any_column values =
      holds_lists(column.values) ? cells::lists_in(column).items() : column.values;
  if (holds_text(column.values)) return {id, feature_kind::string};
  const auto dense = [&](dtype type, feature_kind kind = feature_kind::dense) {
    const feature_form form{id, kind, type};
    return first_null(column.values) ? holding_nulls(form) : form;
  };
  if (has_no_type(values)) return dense(dtype::uint8, feature_kind::untyped);
  if (holds_dates(column.values)) return dense(dtype::int64);
  if (arrow_format(values).starts_with("d:")) return dense(dtype::float64);
  if (const std::optional<any_tensor> numbers = values.numbers()) return dense(numbers->type());
  throw bad_cell{
      column.name,
      {},
      fmt::format("a feature is numbers, text or a date, not {}; `features` names the columns to take",
                  column.values.type())};
}

std::vector<std::int64_t> whole_numbers_in(const data::named_column& column,
                                           std::optional<std::int64_t> absent,
                                           const std::optional<std::string>& date_format) {
  const data::null_mask nulls = column.values.nulls();
  std::vector<std::int64_t> numbers(column.values.rows());
  if (holds_dates(column.values)) {
    numbers = seconds_in(detail::inside_of(column.values.plain()));
  } else if (date_format && holds_text(column.values)) {
    const data::text_column text = cells::text_in(column);
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      if (nulls[row]) continue;
      const auto date = detail::formats::parse_moment(text[row], *date_format);
      if (!date) refuse_cell(column, row, "a date like the others", detail::shown(text[row]));
      numbers[row] = date->seconds();
    }
  } else {
    cells::with_elements(scalars_in(column, "whole numbers"), [&](const auto all) {
      for (std::size_t row = 0; row < all.size(); ++row) {
        const std::optional<std::int64_t> number = exact(all[row]);
        if (!number && !nulls[row]) refuse_cell(column, row, "a whole number", all[row]);
        numbers[row] = number.value_or(0);
      }
    });
  }
  for (std::size_t row = 0; nulls.may_have_any() && row < numbers.size(); ++row) {
    if (nulls[row] && !absent) refuse_cell(column, row, "a whole number", "a null");
    if (nulls[row]) numbers[row] = *absent;
  }
  return numbers;
}

std::vector<float> weights_in(const data::named_column& column) {
  const data::null_mask nulls = column.values.nulls();
  std::vector<float> weights(column.values.rows());
  cells::with_elements(scalars_in(column, "weights"), [&](const auto all) {
    for (std::size_t row = 0; row < all.size(); ++row) {
      const std::optional<float> weight = as_weight(static_cast<double>(all[row]));
      constexpr std::string_view wanted =
          "a finite weight of 0 or more (name the column in `features` to make it one)";
      if (nulls[row]) refuse_cell(column, row, wanted, "a null");
      if (!weight) refuse_cell(column, row, wanted, all[row]);
      weights[row] = *weight;
    }
  });
  return weights;
}

id_cells::id_cells(const data::named_column& column, id_space space) : ids_(column.values.rows()) {
  if (const auto row = first_null(column.values)) refuse_cell(column, *row, "an id", "a null");
  if (holds_text(column.values)) {
    for (std::size_t row = 0; const std::string_view text : cells::text_in(column)) {
      if (text.empty()) refuse_cell(column, row, "an id", "empty text");
      const std::optional<std::int64_t> number = parse_plain_id(text);
      number ? set(row++, *number, space) : set_hashed(row++, text, space);
    }
    return;
  }
  cells::with_elements(scalars_in(column, "ids, which are whole numbers or text"),
                       [&]<class T>(std::span<const T> all) {
                         for (std::size_t row = 0; row < all.size(); ++row) {
                           const std::optional<std::int64_t> number = exact(all[row]);
                           if (number >= 0) {
                             set(row, *number, space);
                           } else if (std::same_as<T, std::uint64_t>) {
                             set_hashed(row, fmt::format("{}", all[row]), space);
                           } else {
                             refuse_cell(column, row, "a whole id of 0 or more", all[row]);
                           }
                         }
                       });
}

void id_cells::set(std::size_t row, std::int64_t own, id_space space) {
  const std::optional<std::int64_t> id = space.id_of(own);
  id ? void(ids_[row] = *id) : set_hashed(row, std::to_string(own), space);
}

void id_cells::set_hashed(std::size_t row, std::string_view name, id_space space) {
  names_.resize(ids_.size());
  names_[row] = name;
  ids_[row] = space.hashed(name);
}

bool null_keeps_value(const data::any_column& column, const feature_form& form) {
  return form.kind == feature_kind::dense &&
         (!cells::is_floating(form.type) || holds_lists(column) || has_no_type(column));
}

void refuse_nulls(const data::named_column& column, const feature_form& form) {
  if (holding_nulls(form) == form) return;
  if (const auto row = first_null(column.values)) {
    throw bad_cell{column.name, row,
                   fmt::format("the feature is stored as {} after its first rows, and cannot hold a null: "
                               "fill the nulls, or give the column as reals",
                               name_of(form.type))};
  }
}

feature_cells::feature_cells(const data::named_column& column, const feature_form& form)
    : nulls_{column.values.nulls()}, null_value_{null_value(form.type)} {
  if (has_no_type(column.values)) return;
  if (form.kind == feature_kind::string) {
    if (!holds_text(column.values)) refuse_type(column, "text, as which the feature is stored");
    text_ = cells::text_in(column);
  } else if (holds_lists(column.values) && !column.values.numbers()) {
    lists_ = cells::lists_in(column);
    const auto row_of = [&](std::int64_t item) {
      std::size_t row = 0;
      while (lists_->start(row + 1) <= item) ++row;
      return row;
    };
    const data::null_mask gaps = lists_->items().nulls();
    for (std::int64_t item = 0; gaps.may_have_any() && item < lists_->items().rows(); ++item) {
      if (gaps[item] && !nulls_[row_of(item)])
        refuse_cell(column, row_of(item), "numbers", "a null among them");
    }
    if (lists_->items().rows() > 0 && !has_no_type(lists_->items()))
      numbers_ = converted({column.name, lists_->items()}, form.type, row_of);
  } else {
    const data::any_column values =
        holds_dates(column.values) ? data::any_column{tensor<std::int64_t>::from(whole_numbers_in(column, 0))}
                                   : column.values;
    numbers_ = converted({column.name, values}, form.type, [](std::size_t row) { return row; });
  }
  row_bytes_ = cells::bytes_per_row(numbers_);
}

std::string_view feature_cells::operator[](std::size_t row) const {
  if (nulls_[row]) return null_value_;
  if (text_) return (*text_)[row];
  if (numbers_.size() == 0) return {};
  const std::size_t first = lists_ ? lists_->start(row) : row;
  const std::size_t count = lists_ ? lists_->start(row + 1) - first : 1;
  return detail::inside_of(numbers_).text().substr(first * row_bytes_, count * row_bytes_);
}

}  // namespace troupe::graph::internal
