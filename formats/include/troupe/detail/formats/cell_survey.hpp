#pragma once

#include <vector>

#include "troupe/detail/formats/array.hpp"
#include "troupe/detail/formats/cells.hpp"

namespace troupe::detail::formats {

/// Infers a column's date format and type from the cells seen so far.
class date_survey {
public:
  /// With a format, only that and ISO 8601 are tried.
  explicit date_survey(const std::optional<std::string>& format = {});

  void add(std::string_view cell);
  bool is_possible() const { return !formats_.empty() && !(has_zoned_ && has_local_); }
  /// Throws `input_error` if days and months could be swapped, or the century is missing.
  const std::string& format() const;
  array type() const;

private:
  std::vector<std::string> formats_;
  bool is_given_;

  bool has_time_ = false;
  bool has_fraction_ = false;
  bool has_zoned_ = false;
  bool has_local_ = false;
  bool has_far_year_ = false;  ///< Nanoseconds in 64 bits cannot reach it.
};

/// Tracks whether all the cells so far parse as numbers with one decimal mark.
struct number_survey {
  void add(std::string_view cell) {
    are_integers = are_integers && parse_integer(cell, decimal);
    are_reals = are_reals && parse_real(cell, decimal);
  }
  bool is_possible() const { return are_integers || are_reals; }

  char decimal;
  bool are_integers = true;
  bool are_reals = true;
};

/// The mark that a number must have been written with, or 0 if it is no number or could have either.
char decimal_mark_of(std::string_view cell);

}  // namespace troupe::detail::formats
