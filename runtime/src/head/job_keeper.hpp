#pragma once

#include <map>
#include <set>

#include "head/job_history.hpp"

namespace troupe::detail {

/// Follows each job from its submission until its last process has gone, and answers for it afterwards. It is
/// never on the path of a call.
class job_keeper final : public service {
public:
  job_keeper(outbox& out, const std::filesystem::path& database) : out_{out}, history_{database} {}

  void receive(const frame& in) override;

  void on(endpoint from, const job_submitted& message);
  void on(endpoint from, const job_attached& message);
  void on(endpoint from, const job_presence& message);
  void on(endpoint from, const program_started& message);
  void on(endpoint from, const program_ended& message);
  void on(endpoint from, const output_written& message);
  void on(endpoint from, const job_record_made& message);
  void on(endpoint from, const jobs_wanted& message);
  void on(endpoint from, const cancel_wanted& message);
  void on(endpoint from, const output_wanted& message);
  void on(endpoint from, const records_wanted& message);
  void on(endpoint from, const gone& message);

private:
  struct running_job {
    endpoint launcher;     ///< Of its program.
    endpoint submitter{};  ///< Whose going cancels it.
    object_id start_reply{};
    std::optional<program_ended> end{};
    bool cancelled = false;
    std::set<endpoint> present_at{};
    std::vector<output_wanted> followers{};
  };

  /// Answers with what `make` returns, or refuses with what it throws.
  template <class Make>
  void respond(const object_id& reply, const Make& make);
  void cancel(const std::string& name, running_job& job);
  void finish_if_done(const std::string& name);
  running_job* find(const std::string& name);

  outbox& out_;
  job_history history_;
  std::map<std::string, running_job> running_;
};

}  // namespace troupe::detail
