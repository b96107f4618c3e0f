#pragma once

#include <memory>

#include "protocol/wire/message.hpp"

namespace troupe::cli {

inline constexpr detail::port dashboard_port{20};

/// Answered with the page's address on the head's machine.
struct dashboard_wanted {
  detail::object_id reply{};
  int port = 0;
};

/// The head's service that runs the dashboard, from when it is first asked for. The dashboard is a separate
/// process, so that no drawing and no large trace can hold up the head.
std::unique_ptr<detail::service> make_dashboard_manager(detail::outbox& out);

}  // namespace troupe::cli
