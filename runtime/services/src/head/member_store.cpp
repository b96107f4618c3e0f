#include "head/member_store.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/machine/address.hpp"
#include "base/machine/machine.hpp"
#include "base/system.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

std::vector<member_store::record> member_store::remembered() {
  std::vector<record> members;
  for (query rows =
           database_.select("SELECT description, seat, is_known_to_all FROM members ORDER BY position");
       rows.next();)
    members.push_back({decode<member>({.bytes = rows.bytes(0)}), static_cast<node_id>(*rows.integer(1)),
                       rows.integer(2) == 1});
  return members;
}

void member_store::remember(const record& changed) {
  database_.transact(database::durability::lasting, [&] {
    database_.execute(
        "INSERT INTO members (node, description, is_known_to_all, seat) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT DO UPDATE SET description = ?2, is_known_to_all = ?3",
        static_cast<std::int64_t>(changed.node.id), pack(changed.node).bytes,
        std::int64_t{changed.is_known_to_all}, static_cast<std::int64_t>(changed.folder_id));
  });
}

void member_store::forget(node_id node) try {
  node_.expel(node);
  database_.transact(database::durability::lasting, [&] {
    database_.execute("DELETE FROM members WHERE node = ?", static_cast<std::int64_t>(node));
  });
} catch (const error& cause) {
  spdlog::error("{}", cause.what());
}

bool member_store::has_ended(const member& node) {
  if (node.machine != self_.machine) {
    const bool is_of_this_host =
        node.host == self_.host && address::parse(node.address).host == address::parse(self_.address).host;
    return is_of_this_host && !is_same_boot(node.machine, self_.machine);
  }
  const descriptor process{static_cast<int>(syscall(SYS_pidfd_open, node.pid, 0))};
  pollfd ended{process.get(), POLLIN, 0};
  return process ? poll(&ended, 1, 0) > 0 : errno == ESRCH;
}

}  // namespace troupe::detail
