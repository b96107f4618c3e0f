#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "launch/job_reports.hpp"
#include "launch/watchdog.hpp"
#include "services/launch/bundle_cache.hpp"
#include "services/launch/fork_server.hpp"
#include "services/launch/job_folder.hpp"
#include "services/launch/process_host.hpp"

namespace troupe::detail {

/// While this object lives, the head counts the job as present on this node. The head calls a job finished
/// only once it is present nowhere, so no output is late and no worker is left.
class job_on_node {
public:
  /// A private node has no `head`.
  job_on_node(outbox& out, job_reports* head, std::string name);
  job_on_node(job_on_node&&) = delete;
  ~job_on_node();

  const std::string& name() const { return name_; }
  bool has_head() const { return head_ != nullptr; }

  node_id node() const { return out_.self().node; }

  template <class Message>
  void tell_head(const Message& message) const {
    if (head_) head_->tell(message);
  }

  /// Sends output to an attached program too. That program then sends the receipts in place of the head.
  void show_output_in(endpoint program) { terminal_ = program; }
  bool send_output(output_written output) const;

private:
  outbox& out_;
  job_reports* head_;
  endpoint terminal_;
  std::string name_;
};

struct installed_code : code_files {
  code_bundle code{};
  std::shared_ptr<job_folder> folder{};  ///< Null if the node has `code.folder`.
};

child_config config_for(const installed_code& installed, const std::vector<std::string>& variables);

/// A program or worker, whose output goes to the head. On a private node it writes to the terminal instead.
class job_process {
public:
  /// Throws if the process cannot be started. `orders` is one more variable. A `server` must have been
  /// started with the same `variables`.
  job_process(process_host& host, std::shared_ptr<job_on_node> presence, installed_code code,
              std::vector<std::string> variables, const std::string& orders, endpoint worker = {},
              fork_server* server = nullptr);
  job_process(job_process&&) = delete;
  ~job_process();

  const job_on_node& presence() const { return *presence_; }
  const installed_code& code() const { return code_; }
  int pid() const { return child_->pid(); }
  void signal(int number) const { child_->signal(number); }
  void start_watchdog() { watchdog_.emplace(pid()); }
  void let_run_until(deadline until) const { watchdog_->let_run_until(until); }

  bool owns(int fd) const;
  /// Reads from `fd`. If the process has ended, forwards its remaining output and returns its status.
  std::optional<exit_status> on_ready(int fd);
  void on_output_stored(int fd);

private:
  struct stream {
    int number;
    descriptor pipe;
    std::string unfinished_line{};
    bool awaits_receipt = false;
    bool has_returned = false;  ///< The last character was a carriage return.
    bool is_progress = false;   ///< The line has begun anew after one.
  };

  enum class read_result : std::uint8_t { more, dry, closed };
  read_result forward(stream& from);
  std::string tag_lines(stream& from, std::string_view text, bool is_last) const;

  process_host& host_;
  std::shared_ptr<job_on_node> presence_;
  installed_code code_;
  descriptor crash_trace_;
  std::vector<stream> streams_;
  std::optional<child> child_;
  std::optional<watchdog> watchdog_;
  std::string first_errors_;
  std::string tag_;  ///< Prefixes each line of a worker's output.
};

}  // namespace troupe::detail
