#pragma once

// Reads the text of a cell as a value. Unless a type `is_declared`, text that looks like an id, such as
// `007`, is no number.

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe::detail::datasets {

std::optional<bool> parse_truth(std::string_view cell);

/// Whichever of `.` and `,` is not the `decimal` mark may group thousands.
std::optional<std::int64_t> parse_integer(std::string_view cell, char decimal, bool is_declared = false);

/// An integer beyond 2^53 would change, so it is none.
std::optional<double> parse_real(std::string_view cell, char decimal, bool is_declared = false);

}  // namespace troupe::detail::datasets
