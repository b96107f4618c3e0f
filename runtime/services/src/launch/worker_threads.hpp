#pragma once

#include <map>

#include "protocol/messages/launch.hpp"
#include "protocol/messages/scheduling.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/process_host.hpp"

namespace troupe::detail {

/// The launcher's workers, where those are threads of the program. A thread cannot be killed, so such a
/// worker is told to end, and says that it has with `worker_hung_up`.
class worker_threads {
public:
  worker_threads(outbox& out, process_host& host, worker_starter start)
      : out_{out}, host_{host}, start_{std::move(start)} {}

  explicit operator bool() const { return start_ != nullptr; }
  bool empty() const { return jobs_.empty(); }
  void start(const worker_wanted& wanted, double max_cpus);
  void end_job(endpoint job);

  void on(endpoint from, const worker_killed& message);
  void on(endpoint from, const worker_hung_up& message);

private:
  outbox& out_;
  process_host& host_;
  worker_starter start_;
  std::map<endpoint, endpoint> jobs_;  ///< By worker.
};

}  // namespace troupe::detail
