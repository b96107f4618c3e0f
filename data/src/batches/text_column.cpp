#include "troupe/data/text_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "troupe/errors.hpp"

namespace troupe::data {

text_column::text_column(tensor<std::int64_t> offsets, detail::buffer bytes)
    : offsets_{std::move(offsets)}, bytes_{std::move(bytes)} {
  const auto all = offsets_.values();
  if (offsets_.shape().size() != 1 || all.empty() || all.front() < 0 || !std::ranges::is_sorted(all) ||
      std::cmp_greater(all.back(), bytes_.size())) {
    throw input_error{fmt::format(
        "the offsets of a text column must be one list that ascends from 0 to at most its {} bytes",
        bytes_.size())};
  }
}

text_column text_column::slice(std::int64_t first, std::int64_t last) const {
  if (first < 0 || first > last || std::cmp_greater(last, size())) {
    throw input_error{fmt::format("a text column of {} rows has no rows [{}, {})", size(), first, last)};
  }
  text_column part = *this;
  part.offsets_ = offsets_.slice(first, last + 1);
  return part;
}

bool operator==(const text_column& a, const text_column& b) {
  return std::ranges::equal(a, b);
}

text_column text_column::builder::finish() && {
  const auto bytes = std::make_shared<const std::string>(std::move(bytes_));
  return {tensor<std::int64_t>::from(offsets_), detail::buffer{bytes, detail::bytes_of(*bytes)}};
}

}  // namespace troupe::data

namespace troupe {

auto codec<data::text_column>::encode(const data::text_column& text) -> encoded {
  tensor<std::int64_t> offsets = text.offsets();
  const std::int64_t start = offsets[0];
  if (start > 0) {
    for (std::int64_t& offset : offsets.mutable_values()) offset -= start;
  }
  return {offsets, detail::inside_of(text).slice(start, offsets.values().back())};
}

}  // namespace troupe
