#include "troupe/admin.hpp"

#include "admin/connect.hpp"
#include "admin/explain.hpp"
#include "admin/listings.hpp"
#include "admin/metrics.hpp"
#include "admin/timeline.hpp"

namespace troupe {

using namespace detail::observing;

admin_client::admin_client(const std::string& address, const std::string& credentials)
    : head_{new detail::head_client{connect(
          {address.empty() ? detail::environment_variable("TROUPE_ADDRESS") : address, credentials})}} {}

std::string admin_client::list(const std::string& what) const {
  const std::optional<listing> found = make_listing(*head_, what);
  if (!found) throw input_error{fmt::format("there is no list '{}': see `troupe list --help`", what)};
  return json_text(found->as_json());
}

std::string admin_client::explain(const std::string& id) const {
  return json_text(fields_of(explanation_of(*head_, id)));
}

std::string admin_client::timeline(const std::string& job) const {
  return detail::observing::timeline::load(*head_, job).chrome_trace();
}

std::string admin_client::metrics() const {
  return cluster_metrics(*head_);
}

}  // namespace troupe
