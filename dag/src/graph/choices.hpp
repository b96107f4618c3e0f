#pragma once

#include <string>
#include <vector>

namespace troupe::detail::dag {

/// Joins the valid choices for an error message, leaving out the middle of a long list.
std::string list_choices(const std::vector<std::string>& choices);

}  // namespace troupe::detail::dag
