#include "node/home.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "node/address.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr int format_version = 1;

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

void write_json(const std::filesystem::path& path, nlohmann::json fields) {
  fields["version"] = format_version;
  replace_file(path, fields.dump(2) + "\n");
}

/// Returns what `read` makes of the file, or nothing if it is missing.
template <class Read>
auto read_json(const std::filesystem::path& path, const Read& read)
    -> std::optional<decltype(read(nlohmann::json{}))> {
  std::ifstream in{path};
  if (!in) return std::nullopt;
  try {
    const auto fields = nlohmann::json::parse(in);
    if (const int version = fields.at("version"); version > format_version) {
      throw input_error{fmt::format("{} has format version {}, and this troupe reads up to version {}",
                                    path.string(), version, format_version)};
    }
    return read(fields);
  } catch (const nlohmann::json::exception& cause) {
    throw input_error{fmt::format("{} is damaged: {}", path.string(), cause.what())};
  }
}

std::filesystem::path default_home() {
  if (const auto given = environment_variable("TROUPE_HOME"); !given.empty()) return given;
  if (const auto state = environment_variable("XDG_STATE_HOME"); !state.empty()) return state + "/troupe";
  if (const auto user = environment_variable("HOME"); !user.empty()) return user + "/.local/state/troupe";
  throw input_error{"neither TROUPE_HOME nor HOME is set, so there is no folder for the cluster's state"};
}

}  // namespace

std::optional<node_folder> node_folder::claim(const std::filesystem::path& path) {
  std::filesystem::create_directories(path);
  descriptor lock = open_file(path / "lock", O_RDWR | O_CREAT);
  struct flock range = whole_file();
  if (fcntl(lock.get(), F_SETLK, &range) != 0) return std::nullopt;
  std::filesystem::remove(path / "node.json");
  return node_folder{path, std::move(lock)};
}

void node_folder::announce(const local_node& node) const {
  write_json(path_ / "node.json", {{"id", node.id}, {"address", node.address}, {"head", node.head}});
}

home::home() : path_{std::filesystem::absolute(default_home())} {}

void home::create() const {
  if (std::filesystem::create_directories(path_))
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
}

std::optional<cluster_identity> home::identity() const {
  return read_json(path_ / "cluster.json", [](const nlohmann::json& fields) {
    return cluster_identity{fields.at("id"), fields.at("head"), fields.at("listen")};
  });
}

void home::save(const cluster_identity& identity) const {
  write_json(path_ / "cluster.json",
             {{"id", identity.id}, {"head", identity.head_address}, {"listen", identity.listen}});
}

std::vector<local_node> home::running_nodes() const {
  std::map<long, local_node> by_number;
  std::error_code never_started;
  for (const auto& folder : std::filesystem::directory_iterator{path_ / "nodes", never_started}) {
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
  require_reachable(given, std::chrono::seconds{3});
  throw error{
      fmt::format("no node of the cluster at {} runs from {}. A program attaches through a node on its own "
                  "machine: set TROUPE_HOME to that node's home, or use `troupe submit`",
                  wanted, path_.string())};
}

}  // namespace troupe::detail
