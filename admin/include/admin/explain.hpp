#pragma once

#include "admin/head_client.hpp"
#include "admin/listing.hpp"
#include "protocol/messages/causes.hpp"

namespace troupe::detail::observing {

/// How long a process has to answer a question that takes it no time.
inline constexpr std::chrono::seconds process_wait_limit{2};

/// Throws `input_error` if nothing has that id or name.
explanation explanation_of(head_client& head, const std::string& id);
json fields_of(const explanation& found);

}  // namespace troupe::detail::observing
