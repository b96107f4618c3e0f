#include <fcntl.h>
#include <fmt/chrono.h>

#include "admin/connect.hpp"
#include "admin/listings.hpp"
#include "commands.hpp"

namespace troupe::cli {

using namespace detail;

int issue_credentials(const target& cluster, const std::string& name, const std::string& output) {
  const std::filesystem::path file = output.empty() ? name + ".pem" : output;
  if (exists(symlink_status(file)))
    throw error{fmt::format("{} exists already: give another -o FILE", file.string())};
  const auto text = connect(cluster).ask<std::string>(port::credential_issuer, credentials_wanted{{}, name});
  write_all(open_file(file, O_WRONLY | O_CREAT | O_EXCL), bytes_of(text), "write " + file.string());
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
