#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/system.hpp"

namespace troupe::detail {

/// A node that runs from this home.
struct local_node {
  int pid = 0;
  node_id id{};  ///< 0 while it starts.
  std::string address{};
  bool head = false;
};

/// An exclusive lock on a node's folder. The kernel releases the lock if the node is killed, so a stale home
/// is never taken for a running one.
class node_folder {
public:
  /// None if another process has locked the folder.
  static std::optional<node_folder> claim(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  /// The same for every node that ever runs from here.
  node_id folder_id() const;
  void announce(const local_node& node) const;

private:
  node_folder(std::filesystem::path path, descriptor lock) : path_{std::move(path)}, lock_{std::move(lock)} {}

  std::filesystem::path path_;
  descriptor lock_;
};

struct cluster_identity {
  std::string id;
  std::string head_address;
  std::string listen{};  ///< What the head binds, if it runs from this home on this host.
};

/// For a home on a network file system.
std::filesystem::path default_local_folder(const std::filesystem::path& home, unsigned user);

/// The folder that holds one cluster's state. Hosts may share it, and then each keeps what needs locks or a
/// fast disk in a local folder.
class home {
public:
  /// `TROUPE_HOME`, or else `troupe` in the user's state folder.
  home();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& local() const { return local_; }
  bool is_shared() const { return local_ != path_; }
  void create() const;

  /// Call when no node runs. It removes only what troupe has put there.
  void remove_local_state() const;
  void remove_identity() const;

  std::filesystem::path credentials() const { return path_ / "credentials.pem"; }
  std::filesystem::path head_credentials() const { return path_ / "head.pem"; }
  std::filesystem::path authority() const { return path_ / "authority.pem"; }
  std::filesystem::path database() const { return local_ / "head.db"; }
  std::filesystem::path dashboard() const { return local_ / "dashboard.json"; }
  std::filesystem::path cache() const { return local_ / "cache"; }
  std::filesystem::path converted_graphs() const { return path_ / "converted-graphs"; }
  /// The head uses folder number 0.
  std::filesystem::path node_path(int number) const { return local_ / "nodes" / std::to_string(number); }

  std::optional<cluster_identity> identity() const;
  void save(const cluster_identity& identity) const;

  /// Copies the credentials here for later commands. Throws if another cluster uses this home.
  void adopt(const std::filesystem::path& given, const std::string& head_address) const;

  /// Sorted by folder number.
  std::vector<local_node> running_nodes() const;
  /// The node through which a program attaches to `auto` or `HOST:PORT`. Throws if there is none. Prefers a
  /// node other than the head, so that the program can outlive the head.
  node_id node_for(const std::string& address) const;

private:
  std::filesystem::path path_;
  std::filesystem::path local_;
};

}  // namespace troupe::detail
