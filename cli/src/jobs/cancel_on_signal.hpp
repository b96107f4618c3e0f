#pragma once

#include <thread>

#include "base/system.hpp"
#include "jobs/head_connection.hpp"

namespace troupe::cli {

/// Ctrl-C and SIGTERM cancel the job, and then end this process as they would have. If the process ends any
/// other way, the job goes on. Construct this before any other thread starts.
class cancel_on_signal {
public:
  cancel_on_signal();
  ~cancel_on_signal();

  /// Call it before the job is submitted.
  void set_job(std::shared_ptr<head_connection> head, std::string name);

private:
  void await_signal();
  bool try_to_cancel();

  sigset_t caught_{};
  detail::descriptor signals_;
  detail::descriptor done_;
  std::mutex mutex_;
  std::shared_ptr<head_connection> head_;
  std::string job_;
  std::thread thread_;
};

}  // namespace troupe::cli
