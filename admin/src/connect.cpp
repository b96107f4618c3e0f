#include "admin/connect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/machine/home.hpp"
#include "base/time.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::observing {

void warn_if_exposed(const std::filesystem::path& credentials) {
  using std::filesystem::perms;
  std::error_code missing;
  const perms mode = status(credentials, missing).permissions();
  if (missing || (mode & (perms::group_read | perms::others_read)) == perms::none) return;
  fmt::print(stderr, "troupe: other users can read {0}, and so run code on the cluster: chmod 600 {0}\n",
             credentials.string());
}

namespace {

bool is_at_home(const target& cluster) {
  return cluster.address.empty() || cluster.address == "auto";
}

}  // namespace

bool is_stopped(const target& cluster) {
  if (!is_at_home(cluster)) return false;
  const home state;
  const auto known = state.identity();
  const bool is_elsewhere = known && known->listen.empty();
  return !known || !(is_elsewhere || std::ranges::any_of(state.running_nodes(), &local_node::head));
}

target resolve(target cluster) {
  if (is_at_home(cluster)) {
    const home state;
    if (is_stopped(cluster)) {
      throw error{
          state.running_nodes().empty()
              ? fmt::format("no cluster is running in {}: run `troupe start` first", state.path().string())
              : fmt::format("the head of the cluster in {} is not running: `troupe start` brings it back",
                            state.path().string())};
    }
    cluster.address = state.identity().value().head_address;
  }
  if (cluster.credentials.empty()) cluster.credentials = environment_variable("TROUPE_CREDENTIALS");
  if (cluster.credentials.empty()) cluster.credentials = home{}.credentials();
  if (!std::filesystem::exists(cluster.credentials)) {
    connect_to(address::parse_whole(cluster.address), 5s);
    throw error{
        fmt::format("there are no credentials at {}: give --credentials, a file from "
                    "`troupe credentials issue`",
                    cluster.credentials)};
  }
  warn_if_exposed(cluster.credentials);
  return cluster;
}

head_client connect(const target& cluster) {
  const target resolved = resolve(cluster);
  return {address::parse_whole(resolved.address), resolved.credentials};
}

}  // namespace troupe::detail::observing
