#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/deployment.hpp"
#include "troupe/http.hpp"

namespace troupe {

/// An update that leaves `host`, `port`, `node`, `token` or the TLS files empty keeps the earlier values.
struct serve_options {
  std::string route = "/";
  /// Known to the whole cluster. Serving under a name that is in use updates that application.
  std::string name{};
  /// Outlives its `application` and its job until undeployed. It needs a name. Updates stay detached.
  bool detached = false;

  std::string host{};    ///< An IP address to listen on. The default is 127.0.0.1.
  number<int> port = 0;  ///< The default is any that is free.
  std::string node{};    ///< The id of the node to listen on. The default is the program's.
  bool every_node = false;

  /// If set, every request but the built-in health check needs the header `Authorization: Bearer TOKEN`.
  std::string token{};
  /// PEM files, which the program reads. With them the application speaks HTTPS only.
  std::string tls_certificate{};
  std::string tls_key{};

  /// How long a request may wait for its result, or a stream for its next item.
  std::chrono::duration<double> timeout{60};
  number<std::int64_t> max_body_bytes = 16 << 20;
  /// How long the replicas have to start.
  std::chrono::duration<double> start_timeout{300};
};

namespace detail {

/// Checks the class against `label`, unless empty. Without a `name`, finds the deployment bound last.
object find_deployment_named(const std::string& application, const std::string& name,
                             const std::string& label);

struct served_version {
  std::string name{};
  int number = 0;
  std::vector<std::string> origins{};  ///< One for each ingress, such as `http://127.0.0.1:8000`.
  std::string first_route{};
  object reference{};
};

}  // namespace detail

/// DAGs that are being served over HTTP. Unless it is detached, serving ends with the last copy of this.
class application {
public:
  application() = default;
  explicit application(detail::served_version served) : served_{std::move(served)} {}

  const std::string& name() const { return served_.name; }
  /// Starts at 1, and grows by one with each update.
  int version() const { return served_.number; }

  /// The application's URL, ending in `path` or by default in the first route.
  std::string url(std::string_view path = {}) const { return urls(path).front(); }
  /// The same for each node that was listening when `serve` returned.
  std::vector<std::string> urls(std::string_view path = {}) const;

  /// Returns when the application has been undeployed.
  void wait() const;

private:
  detail::served_version served_;
};

/// A deployment of an application, by the name of its node. The handle follows updates.
template <class Class>
handle<Class> find_deployment(const std::string& application, const std::string& name) {
  return handle<Class>{
      detail::find_deployment_named(application, name, detail::plain_name(detail::type_name<Class>))};
}

/// The same, for a class that this program does not have.
inline foreign_handle find_deployment(const std::string& application, const std::string& name) {
  return foreign_handle{detail::find_deployment_named(application, name, {})};
}

/// Goes back to the version before the last update or rollback, as an update would, and returns its number.
int rollback(const std::string& application);

/// Stops listening, and returns once the requests under way have been answered.
void undeploy(const std::string& application);

}  // namespace troupe
