#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "troupe/number.hpp"
#include "troupe/task.hpp"

namespace troupe {

struct init_options {
  /// The CPUs of a private node. 0 means all that this process may use.
  number<double> cpus = 0;
  /// The store size of a private node. 0 means 30% of the machine's memory; only what is used is touched.
  number<std::int64_t> store_bytes = 0;
  /// `auto` for the cluster in `TROUPE_HOME`, or its `HOST:PORT`. Overrides `TROUPE_ADDRESS`. With neither,
  /// the program gets a private node.
  std::string address{};
  /// The named resources of a private node.
  resource_amounts resources{};
  /// The GPUs of a private node. The default is the NVIDIA GPUs that the process can see.
  std::optional<number<int>> gpus{};
  /// Where a private node puts what its store has no room for. The default is `TMPDIR`, or else `/var/tmp`.
  std::string spill_dir{};
  /// Runs all tasks and actors on threads of this process, with a private node whatever the address. Setting
  /// `TROUPE_IN_PROCESS=1` does the same.
  bool in_process = false;
};

class cluster;

namespace detail {

struct program_description {
  std::vector<std::string> arguments{};
  /// If set, workers run this instead of the program's executable. Every node must have it.
  std::vector<std::string> worker_command{};
  std::vector<std::string> environment{};  ///< `NAME=value`, for the workers.
  bool is_command = false;                 ///< A `troupe` command, whose job never counts as `last`.
};

/// `init`, for a program in any language.
cluster init_program(program_description described, const init_options& options);

}  // namespace detail

/// The program's link to its cluster. Destroying it ends the job, with all its tasks and actors.
class [[nodiscard]] cluster {
public:
  cluster(cluster&& other) noexcept : active_{std::exchange(other.active_, false)} {}
  cluster& operator=(cluster&&) = delete;
  ~cluster();

private:
  friend cluster detail::init_program(detail::program_description described, const init_options& options);
  cluster() = default;

  bool active_ = true;
};

/// Call this first in `main`. Workers run the same executable with the same arguments, and in them it serves
/// calls and never returns.
[[nodiscard]] cluster init(int argc, const char* const* argv, const init_options& options = {});

/// In a worker, serves calls and never returns, as `init` does. In the program it does nothing. Call it first
/// in a `main` that reaches `init` only later, such as a test runner's.
void serve_if_worker(int argc, const char* const* argv);

struct node_info {
  std::string id{};
  std::string address{};  ///< Empty for a private node.
  bool head = false;
  double cpus = 0;
  double gpus = 0;
  std::int64_t memory_bytes = 0;  ///< What tasks and actors can reserve.
  std::map<std::string, double> resources{};
};

/// What a node's object store holds now.
struct store_usage {
  std::int64_t capacity_bytes = 0;
  std::int64_t used_bytes = 0;
  std::int64_t spilled_bytes = 0;  ///< On disk.
  std::int64_t objects = 0;
  std::int64_t sent_bytes = 0;          ///< To other nodes, since the node started.
  std::int64_t ever_spilled_bytes = 0;  ///< Written to disk, since the node started.
};

/// The living nodes, in the order in which they joined.
std::vector<node_info> nodes();

/// The id of the node that runs the calling code.
std::string this_node();

/// Throws `input_error` unless `node` is the id of a living node.
store_usage store_of(const std::string& node);

}  // namespace troupe
