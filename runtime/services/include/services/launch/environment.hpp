#pragma once

// What a node tells the processes that it starts, through their environment.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

struct worker_orders {
  endpoint self;
  job_terms job;
  bool keeps_records = false;
  std::int64_t launched_ns = 0;
};

using worker_starter = std::function<void(const worker_orders&)>;

struct program_orders {
  node_id node{};
  std::string job_name;
  double max_cpus = 0;
  std::int64_t recovery = 0;
  std::vector<std::string> environment;  ///< The submitter's variables, which the job's workers get too.
};

std::string as_variable(const worker_orders& orders);
std::string as_variable(const program_orders& orders);

/// Removes the orders from the environment, so that a program run by a task is not taken for this worker.
std::optional<worker_orders> take_worker_orders();
std::optional<program_orders> read_program_orders();

/// This process's `TROUPE_` variables as `NAME=value`, except those that name its cluster or job.
std::vector<std::string> troupe_variables();

/// This process's environment without any orders, and with `changes` on top.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

/// Empty if the working folder has been removed.
std::string working_folder();

}  // namespace troupe::detail
