#pragma once

#include "troupe/data/expression.hpp"

namespace troupe::detail::datasets {

/// An expression, in a form that can be encoded.
struct formula {
  std::vector<formats::term> terms{};
  std::string text{};
};

inline formula formula_of(const data::expression& given) {
  return {inside_of(given), given.text()};
}

std::vector<std::string> columns_used(std::span<const formats::term> terms);

// These throw `input_error`, naming the expression.
data::any_column evaluate(const formula& wanted, const data::batch& rows);
/// A null counts as false.
data::batch rows_matching(const formula& condition, const data::batch& rows);

/// False only if no row can match. `constants` has one row, with the columns that are the same in all.
/// `bounds` has two, with the least and the greatest values of some others.
bool may_match(std::span<const formats::term> condition, const data::batch& constants,
               const data::batch& bounds);

/// The first row as JSON, cut if it is long, without whole values. It is for messages.
std::string row_text(const data::batch& rows);

}  // namespace troupe::detail::datasets
