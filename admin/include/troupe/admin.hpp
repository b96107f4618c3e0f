#pragma once

#include <memory>
#include <string>

namespace troupe {

namespace detail {
class head_client;
}  // namespace detail

/// Asks a cluster what the `troupe` command can ask. Link `troupe::admin`. Safe on any thread.
class admin_client {
public:
  /// By default, the cluster of `TROUPE_ADDRESS` or `TROUPE_HOME`. Throws if its head does not answer.
  explicit admin_client(const std::string& address = {}, const std::string& credentials = {});

  // These return the JSON of `troupe list`, `troupe explain` and `troupe timeline`.
  std::string list(const std::string& what) const;
  std::string explain(const std::string& id) const;
  std::string timeline(const std::string& job) const;
  /// In Prometheus's text format.
  std::string metrics() const;

private:
  std::shared_ptr<detail::head_client> head_;
};

}  // namespace troupe
