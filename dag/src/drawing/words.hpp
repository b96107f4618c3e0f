#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scenes/scene.hpp"

namespace troupe::detail::dag {

// These are part of the JSON format.
std::string_view kind_name(vertex_kind kind);
std::string_view status_name(pass_status status);
std::string_view change_name(change mark);
std::string_view role_name(arrow_kind kind);

std::string counted(std::int64_t count, std::string_view one, std::string_view many);
/// Such as `1,000,000`.
std::string count_text(std::int64_t count);
std::string duration_text(std::int64_t nanoseconds);
std::string bytes_text(std::uint64_t bytes);

/// Such as `41 µs on 5f0c19ab`. A group's name has its count already.
std::string where_and_how_long(const run_figures& ran, bool is_group);

/// Such as `2 running, 40 waiting`: the calls that have not run to their end.
std::string other_states(const run_figures& ran);

/// Such as `✗ failed, 3 retries`, or empty if all went well.
std::string trouble(const run_figures& ran);

/// Such as `ran: 1 added, 51 replaced`, or `disabled by option`.
std::string outcome_text(const pass_report& pass);

/// A line for each reason, such as "not folded: `f` is not marked pure (and 49 more)".
std::vector<std::string> near_miss_lines(const pass_report& pass, std::size_t lines_max);

}  // namespace troupe::detail::dag
