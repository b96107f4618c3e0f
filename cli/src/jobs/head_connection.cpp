#include "jobs/head_connection.hpp"

#include "troupe/errors.hpp"

namespace troupe::cli {

using namespace detail;

head_connection::head_connection(const target& cluster)
    : cluster_{resolve(cluster)},
      client_{std::make_shared<head_client>(address::parse_whole(cluster_.address), cluster_.credentials)} {}

std::shared_ptr<head_client> head_connection::client() const {
  const std::lock_guard lock{mutex_};
  return client_;
}

bool head_connection::reconnect() try {
  auto made = std::make_shared<head_client>(address::parse(cluster_.address), cluster_.credentials);
  const std::lock_guard lock{mutex_};
  client_.swap(made);
  return true;
} catch (const error&) {
  return false;
}

}  // namespace troupe::cli
