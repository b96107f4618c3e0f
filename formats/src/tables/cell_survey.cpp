#include "troupe/detail/formats/cell_survey.hpp"

#include <fmt/format.h>

#include "troupe/errors.hpp"

namespace troupe::detail::formats {

date_survey::date_survey(const std::optional<std::string>& format)
    : formats_{date_formats().begin(), date_formats().end()}, is_given_{format.has_value()} {
  if (format) formats_ = {*format, ""};
}

void date_survey::add(std::string_view cell) {
  std::optional<moment> first;
  std::erase_if(formats_, [&](const std::string& format) {
    const std::optional<moment> found = parse_moment(cell, format);

    if (!first) first = found;
    return !found;
  });
  if (!first) return;
  has_time_ = has_time_ || first->time;
  has_fraction_ = has_fraction_ || !first->fraction.empty();
  (first->zone ? has_zoned_ : has_local_) = true;
  has_far_year_ = has_far_year_ || int{first->day.year()} < 1678 || int{first->day.year()} > 2261;
}

const std::string& date_survey::format() const {
  if (!is_given_ && (formats_.size() > 1 || formats_.front().ends_with("%y"))) {
    throw input_error{fmt::format("could be a date written as {}{}; give that as the option `date_format`",
                                  fmt::join(formats_, " or "),
                                  formats_.front().ends_with("%y") ? ", from 1969 to 2068" : "")};
  }
  return formats_.front();
}

array date_survey::type() const {
  if (!has_time_) return typed("tdD");
  return typed(fmt::format("ts{}:{}",
                           !has_fraction_  ? 's'
                           : has_far_year_ ? 'u'
                                           : 'n',
                           has_zoned_ ? "UTC" : ""));
}

char decimal_mark_of(std::string_view cell) {
  const bool takes_point = parse_real(cell, '.', true).has_value();
  return takes_point == parse_real(cell, ',', true).has_value() ? '\0' : takes_point ? '.' : ',';
}

}  // namespace troupe::detail::formats
