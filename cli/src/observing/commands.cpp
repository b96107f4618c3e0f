#include <fcntl.h>
#include <unistd.h>

#include "admin/connect.hpp"
#include "admin/explain.hpp"
#include "admin/listings.hpp"
#include "admin/metrics.hpp"
#include "admin/timeline.hpp"
#include "base/machine/credentials.hpp"
#include "commands.hpp"

namespace troupe::cli {

using namespace detail;

int list(const target& cluster, const std::string& what, bool json) {
  head_client head = connect(cluster);
  make_listing(head, what).value().print(json);
  return 0;
}

int status(const target& cluster, bool json) {
  const target found = resolve(cluster);
  head_client head = connect(found);
  const listing nodes = make_listing(head, "nodes").value();
  const std::string id = identity_of(found.credentials).cluster;
  if (!json) fmt::print("Cluster {} at {}\n\n", id, found.address);
  nodes.print(json, {{"cluster", id}, {"address", found.address}});
  return 0;
}

int print_explanation(const target& cluster, const std::string& id, bool json) {
  head_client head = connect(cluster);
  const explanation found = explanation_of(head, id);
  if (json) return print_json(fields_of(found)), 0;
  fmt::print("{}{}", printable(found.text()),
             found.is_stuck ? "Nothing that is under way will end this.\n" : "");
  return 0;
}

int print_metrics(const target& cluster) {
  head_client head = connect(cluster);
  fmt::print("{}", cluster_metrics(head));
  return 0;
}

int write_timeline(const target& cluster, const std::string& job, const std::string& output) {
  head_client head = connect(cluster);
  const timeline whole = timeline::load(head, job);
  const std::string path = output.empty() ? whole.job.name + ".trace.json" : output;
  const descriptor file =
      path == "-" ? descriptor{dup(STDOUT_FILENO)} : open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  write_all(file, bytes_of(whole.chrome_trace()), "write the trace");
  if (const std::string missing = whole.what_is_missing(); !missing.empty())
    fmt::print(stderr, "troupe: {}\n", missing);
  if (path != "-") fmt::print("Wrote {}. Open it in Perfetto.\n", path);
  return 0;
}

}  // namespace troupe::cli
