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

std::string own_credentials_beside(const std::filesystem::path& authority) {
  const mapping file{open_file(authority.parent_path() / "credentials.pem", O_RDONLY), mapping::access::read};
  return std::string{buffer{nullptr, file.bytes()}.text()};
}

}  // namespace

void credential_issuer::receive(const frame& in) {
  dispatch<credentials_wanted, revocation_wanted, replacement_prepared, replacement_wanted, issued_wanted>(
      *this, in);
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
    return issue(authority_, message.name,
                 message.is_for_node ? credential_role::node : credential_role::teammate)
        .second;
  });
}

// `is_revoked` is 2 for a file whose authority is not the one in use.
credential_issuer::issued_file credential_issuer::issue(const std::filesystem::path& authority,
                                                        const std::string& name, credential_role role) {
  issued_file made = issue_credentials(authority, name, role);
  database_.transact(database::durability::lasting, [&] {
    database_.execute("INSERT INTO credentials (serial, name, issued_ns, is_revoked) VALUES (?, ?, ?, ?)",
                      static_cast<std::int64_t>(made.first), name, wall_clock_ns(),
                      std::int64_t{authority == authority_ ? 0 : 2});
  });
  return made;
}

std::optional<credential_issuer::issued_file> credential_issuer::issue_to(
    const std::filesystem::path& authority, node_id node) {
  const credential_identity holder = identity_of_(node);
  if (holder.role == credential_role::node) return issue(authority, holder.name, holder.role);
  if (holder.role < credential_role::node) return std::nullopt;
  return issued_file{0, own_credentials_beside(authority)};
}

void credential_issuer::on(endpoint from, const replacement_prepared& message) {
  respond(out_, message.reply, [&] {
    require_administrator(from);
    offers_.reset();
    const std::filesystem::path drafted = draft_authority(authority_);
    std::map<node_id, issued_file> offers;
    for (const node_id node : linked_nodes_()) {
      const auto file = issue_to(drafted, node);
      if (!file) continue;
      offers[node] = *file;
      out_.send(service_at(node, keeper_port), credentials_offered{file->second});
    }
    offers_ = std::move(offers);
    return std::monostate{};
  });
}

void credential_issuer::on(endpoint from, const replacement_wanted& message) {
  respond(out_, message.reply, [&] {
    require_administrator(from);
    if (!offers_) throw error{"another command was replacing the credentials: run this one again"};
    const std::map<node_id, issued_file> offers = *std::exchange(offers_, std::nullopt);
    replace_authority(authority_);
    // The nodes keep their links. They hear first, in case the database cannot be written.
    for (const auto& [node, file] : offers)
      out_.send(service_at(node, keeper_port), credentials_replaced{file.second});
    out_.send(out_.local(keeper_port), credentials_replaced{{}, from.node});
    database_.transact(database::durability::lasting, [&] {
      database_.execute("UPDATE credentials SET is_revoked = 2 WHERE is_revoked = 0");
      for (const auto& [node, file] : offers) {
        database_.execute("UPDATE credentials SET is_revoked = 0 WHERE is_revoked = 2 AND serial = ?",
                          static_cast<std::int64_t>(file.first));
      }
    });
    for (const node_id node : linked_nodes_()) {
      if (const auto file = offers.contains(node) ? std::nullopt : issue_to(authority_, node))
        out_.send(service_at(node, keeper_port), credentials_replaced{file->second});
    }
    return own_credentials_beside(authority_);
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
