#include <fmt/chrono.h>

#include "admin/connect.hpp"
#include "admin/listings.hpp"
#include "admin/survey.hpp"
#include "base/machine/credentials.hpp"
#include "base/system.hpp"
#include "commands.hpp"
#include "protocol/messages/credentials.hpp"

namespace troupe::cli {

using namespace detail;

int issue_credentials(const target& cluster, const std::string& name, const std::string& output,
                      bool is_for_node) {
  const std::filesystem::path file = output.empty() ? name + ".pem" : output;
  if (exists(symlink_status(file)))
    throw error{fmt::format("{} exists already: give another -o FILE", file.string())};
  const auto text =
      connect(cluster).ask<std::string>(port::credential_issuer, credentials_wanted{{}, name, is_for_node});
  replace_file(file, text);
  fmt::print("Wrote {}. Whoever has it can run code on the cluster, as {}.\n", file.string(), name);
  return 0;
}

int revoke_credentials(const target& cluster, const std::string& name) {
  const int count = connect(cluster).ask<int>(port::credential_issuer, revocation_wanted{{}, name});
  fmt::print(
      "Revoked {} file{} of {}. Their nodes are cut off, and their jobs on others go on: see `troupe list "
      "jobs`.\n",
      count, count == 1 ? "" : "s", name);
  return 0;
}

int replace_credentials(const target& cluster) {
  const target resolved = resolve(cluster);
  head_client head = connect(resolved);
  head.skip_silent_nodes(10s);
  const auto members = [&] {
    return head.ask<std::vector<member_status>>(port::membership, status_wanted{});
  };
  // A node answers only after it has dealt with what the head sent it before.
  const auto generation_at = [&](const member_status& each) {
    return each.is_alive() ? head.poll<int>(each.node.id, keeper_port, generation_wanted{}) : std::nullopt;
  };
  head.ask<std::monostate>(port::credential_issuer, replacement_prepared{});
  for (const member_status& each : members()) generation_at(each);

  const auto text = head.ask<std::string>(port::credential_issuer, replacement_wanted{});
  replace_file(resolved.credentials, text);
  fmt::print("Wrote {}. No earlier file opens the cluster: issue each teammate a new one.\n",
             resolved.credentials);

  const int generation = identity_of(resolved.credentials).generation;
  int status = 0;
  for (const member_status& each : members()) {
    if (each.state == member_state::dead || generation_at(each) == generation) continue;
    fmt::print(stderr, "troupe: node {} on {} has not taken its new file: start it again with that one\n",
               to_string(each.node.id), each.node.host);
    status = 1;
  }
  return status;
}

int list_credentials(const target& cluster, bool json) {
  listing table{"credentials", {"NAME", "ISSUED", "STATE"}};
  for (const auto& each :
       connect(cluster).ask<std::vector<issued_credentials>>(port::credential_issuer, issued_wanted{})) {
    const std::time_t issued = each.issued_ns / 1'000'000'000;
    table.add(
        {each.name, fmt::format("{:%F %T}", fmt::localtime(issued)), each.is_revoked ? "revoked" : "valid"},
        {{"name", each.name}, {"issued", time_text(each.issued_ns)}, {"revoked", each.is_revoked}});
  }
  table.print(json);
  return 0;
}

}  // namespace troupe::cli
