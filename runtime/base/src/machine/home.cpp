#include "base/machine/home.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/machine/address.hpp"
#include "base/machine/credentials.hpp"
#include "base/machine/machine.hpp"
#include "base/versioned_json.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

struct flock whole_file() {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

/// 0 if nobody has the lock.
int lock_holder(const std::filesystem::path& lock) {
  const descriptor file{open(lock.c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock range = whole_file();
  return file && fcntl(file.get(), F_GETLK, &range) == 0 && range.l_type != F_UNLCK ? range.l_pid : 0;
}

std::filesystem::path default_home() {
  if (const auto given = environment_variable("TROUPE_HOME"); !given.empty()) return given;
  if (const auto state = environment_variable("XDG_STATE_HOME"); !state.empty()) return state + "/troupe";
  if (const auto user = environment_variable("HOME"); !user.empty()) return user + "/.local/state/troupe";
  throw input_error{"neither TROUPE_HOME nor HOME is set, so there is no folder for the cluster's state"};
}

bool is_on_a_network(std::filesystem::path folder) {
  // NFS, SMB, CIFS, SMB 2, AFS, Ceph, Lustre, GPFS, BeeGFS, 9P, FUSE. Adding one moves users' databases.
  constexpr std::array<std::uint32_t, 11> magic_numbers{0x6969,     0x517b,     0xff534d42, 0xfe534d42,
                                                        0x5346414f, 0x00c36400, 0x0bd00bd0, 0x47504653,
                                                        0x19830326, 0x01021997, 0x65735546};
  struct statfs system {};
  while (statfs(folder.c_str(), &system) != 0 && folder.has_relative_path()) folder = folder.parent_path();
  return std::ranges::count(magic_numbers, static_cast<std::uint32_t>(system.f_type)) > 0;
}

std::filesystem::path local_folder_for(const std::filesystem::path& home) {
  if (const auto given = environment_variable("TROUPE_LOCAL"); !given.empty())
    return std::filesystem::absolute(given);
  return is_on_a_network(home) ? default_local_folder(home, geteuid()) : home;
}

void create_private_folder(const std::filesystem::path& folder) {
  if (std::filesystem::create_directories(folder))
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
}

/// Refuses a folder of another user, since anyone can create a folder in /var/tmp first.
void require_own(const std::filesystem::path& folder) {
  struct stat status {};
  if (lstat(folder.c_str(), &status) != 0 || status.st_uid == geteuid()) return;
  throw input_error{
      fmt::format("{} belongs to another user: set TROUPE_LOCAL to a folder of your own on a local disk",
                  folder.string())};
}

}  // namespace

std::filesystem::path default_local_folder(const std::filesystem::path& home, unsigned user) {
  const std::string name = weakly_canonical(home / "state");
  return fmt::format("/var/tmp/troupe-{}-{:016x}", user, XXH3_64bits(name.data(), name.size()));
}

std::optional<node_folder> node_folder::claim(const std::filesystem::path& path) {
  create_private_folder(path);
  descriptor lock = open_file(path / "lock", O_RDWR | O_CREAT);
  struct flock range = whole_file();
  if (fcntl(lock.get(), F_SETLK, &range) != 0) return std::nullopt;
  std::error_code never_announced;
  std::filesystem::remove(path / "node.json", never_announced);
  return node_folder{path, std::move(lock)};
}

node_id node_folder::folder_id() const {
  const auto file = path_ / "seat.json";
  if (!exists(file)) write_json(file, {{"id", random_node_id()}});
  return read_json(file, [](const nlohmann::json& fields) -> node_id { return fields.at("id"); })
      .value_or(node_id{});
}

void node_folder::announce(const local_node& node) const {
  write_json(path_ / "node.json", {{"id", node.id}, {"address", node.address}, {"head", node.head}});
}

home::home() : path_{std::filesystem::absolute(default_home())}, local_{local_folder_for(path_)} {
  if (is_shared()) require_own(local_);
}

void home::create() const {
  create_private_folder(path_);
  create_private_folder(local_);
  if (is_shared()) require_own(local_);
}

std::optional<cluster_identity> home::identity() const {
  return read_json(path_ / "cluster.json", [&](const nlohmann::json& fields) {
    const bool is_of_another_host = is_shared() && fields.value("host", "") != host_name();
    return cluster_identity{fields.at("id"), fields.at("head"),
                            is_of_another_host ? "" : fields.at("listen")};
  });
}

void home::save(const cluster_identity& identity) const {
  write_json(path_ / "cluster.json", {{"id", identity.id},
                                      {"head", identity.head_address},
                                      {"listen", identity.listen},
                                      {"host", host_name()}});
}

void home::adopt(const std::filesystem::path& given, const std::string& head_address) const {
  const std::string id = identity_of(given).cluster;
  const auto known = identity();
  // The head's own files are left as they are, also by the other hosts that see them.
  if (known && known->id == id && exists(authority())) return;
  if (known && known->id != id && (exists(authority()) || !running_nodes().empty()))
    throw error{fmt::format("{} holds another cluster: use another TROUPE_HOME", path_.string())};
  // A service that starts with an old copy keeps the credentials that have replaced it.
  if (!known || known->id != id || !exists(credentials()) ||
      identity_of(credentials()).generation <= identity_of(given).generation) {
    const mapping contents{open_file(given, O_RDONLY), mapping::access::read};
    replace_file(credentials(),
                 {reinterpret_cast<const char*>(contents.bytes().data()), contents.bytes().size()});
  }
  // An offer that the given file has overtaken might open the cluster after that file is revoked.
  if (const auto offered = offered_beside(credentials());
      exists(offered) && identity_of(offered).generation <= identity_of(given).generation)
    remove(offered);
  save({id, head_address});
}

void home::remove_local_state() const {
  for (const char* each : {"nodes", "cache", "dashboard.json", "head.db", "head.db-wal", "head.db-shm"})
    std::filesystem::remove_all(local_ / each);
  std::error_code shared_with_a_host_that_was_quicker;
  std::filesystem::remove_all(converted_graphs(), shared_with_a_host_that_was_quicker);
  rmdir(local_.c_str());
}

void home::remove_identity() const {
  for (const char* each : {"cluster.json", "credentials.pem", "head.pem", "authority.pem"})
    std::filesystem::remove(path_ / each);
  std::filesystem::remove(offered_beside(credentials()));
  std::filesystem::remove_all(path_ / drafts_folder);
  rmdir(path_.c_str());
}

std::vector<local_node> home::running_nodes() const {
  std::map<long, local_node> by_number;
  std::error_code never_started;
  for (const auto& folder : std::filesystem::directory_iterator{local_ / "nodes", never_started}) {
    const int pid = lock_holder(folder.path() / "lock");
    if (pid == 0) continue;
    const auto announced = read_json(folder.path() / "node.json", [&](const nlohmann::json& fields) {
      return local_node{pid, fields.at("id"), fields.at("address"), fields.at("head")};
    });
    by_number.emplace(std::strtol(folder.path().filename().c_str(), nullptr, 10),
                      announced.value_or(local_node{pid}));
  }
  std::vector<local_node> nodes;
  nodes.reserve(by_number.size());
  for (const auto& [number, node] : by_number) nodes.push_back(node);
  return nodes;
}

node_id home::node_for(const std::string& wanted) const {
  std::vector<local_node> nodes = running_nodes();
  std::erase_if(nodes, [](const local_node& each) { return each.id == node_id{}; });
  std::ranges::stable_partition(nodes, std::not_fn(&local_node::head));
  if (wanted == "auto") {
    if (!nodes.empty()) return nodes.front().id;
    throw error{fmt::format("no cluster is running in {}: run `troupe start` first", path_.string())};
  }

  address given = address::parse_whole(wanted);
  if (given.host == "localhost") given.host = "127.0.0.1";
  for (const local_node& each : nodes) {
    if (each.address == to_string(given)) return each.id;
  }
  if (!nodes.empty() && identity().value_or(cluster_identity{}).head_address == to_string(given))
    return nodes.front().id;
  connect_to(given, std::chrono::seconds{3});
  throw error{
      fmt::format("no node of the cluster at {} runs from {}: set TROUPE_CREDENTIALS to attach without one",
                  wanted, path_.string())};
}

}  // namespace troupe::detail
