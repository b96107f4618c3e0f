#include "head/credential_issuer.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/system.hpp"
#include "protocol/messages/membership.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t name_size_max = 64;

void check_name(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) || std::string_view{"._-@"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!name.empty() && name.size() <= name_size_max && std::ranges::all_of(name, is_allowed)) return;
  throw input_error{
      fmt::format("a name takes 1 to {} letters, digits, '.', '_', '-' and '@'", name_size_max)};
}

}  // namespace

void credential_issuer::receive(const frame& in) {
  dispatch<credentials_wanted, revocation_wanted, replacement_wanted, issued_wanted>(*this, in);
}

std::vector<std::uint64_t> credential_issuer::revoked() {
  std::vector<std::uint64_t> serials;
  for (query rows = database_.select("SELECT serial FROM credentials WHERE is_revoked = 1"); rows.next();)
    serials.push_back(static_cast<std::uint64_t>(*rows.integer(0)));
  return serials;
}

void credential_issuer::require_administrator(endpoint asker) const {
  // What the head's relay passes on for anyone comes from this node.
  if (identity_of_(asker.node).role >= credential_role::administrator && asker.node != out_.self().node)
    return;
  throw input_error{"that takes the cluster's own credentials, credentials.pem in the head's TROUPE_HOME"};
}

void credential_issuer::on(endpoint from, const credentials_wanted& message) {
  respond(out_, message.reply, [&] {
    require_administrator(from);
    check_name(message.name);
    return issue(message.name, message.is_for_node ? credential_role::node : credential_role::teammate);
  });
}

std::string credential_issuer::issue(const std::string& name, credential_role role) {
  const auto [serial, text] = issue_credentials(authority_, name, role);
  database_.transact(database::durability::lasting, [&, serial = serial] {
    database_.execute("INSERT INTO credentials (serial, name, issued_ns) VALUES (?, ?, ?)",
                      static_cast<std::int64_t>(serial), name, wall_clock_ns());
  });
  return text;
}

void credential_issuer::on(endpoint from, const replacement_wanted& message) {
  respond(out_, message.reply, [&] {
    require_administrator(from);
    replace_authority(authority_);
    const mapping file{open_file(authority_.parent_path() / "credentials.pem", O_RDONLY),
                       mapping::access::read};
    std::string own{buffer{nullptr, file.bytes()}.text()};
    // These are of the former authority. The nodes that linked with one keep their links.
    database_.transact(database::durability::lasting, [&] {
      database_.execute("UPDATE credentials SET is_revoked = 2 WHERE is_revoked = 0");
    });
    for (const node_id node : linked_nodes_()) {
      const credential_identity holder = identity_of_(node);
      out_.send(
          service_at(node, keeper_port),
          credentials_replaced{holder.role == credential_role::node ? issue(holder.name, holder.role) : own});
    }
    out_.send(out_.local(keeper_port), credentials_replaced{{}, from.node});
    return own;
  });
}

void credential_issuer::on(endpoint from, const revocation_wanted& message) {
  respond(out_, message.reply, [&] {
    require_administrator(from);
    int count = 0;
    database_.transact(database::durability::lasting, [&] {
      query rows =
          database_.select("UPDATE credentials SET is_revoked = 1 WHERE name = ? RETURNING 1", message.name);
      while (rows.next()) ++count;
    });
    if (count == 0)
      throw input_error{
          fmt::format("no credentials were issued to '{}': see `troupe credentials list`", message.name)};
    out_.send(out_.local(port::membership), revocations_changed{revoked()});
    return count;
  });
}

void credential_issuer::on(endpoint, const issued_wanted& message) {
  respond(out_, message.reply, [&] {
    std::vector<issued_credentials> all;
    for (query rows =
             database_.select("SELECT name, issued_ns, is_revoked FROM credentials ORDER BY issued_ns");
         rows.next();)
      all.push_back({rows.text(0), *rows.integer(1), rows.integer(2) != 0});
    return all;
  });
}

}  // namespace troupe::detail
