#pragma once

#include <map>

#include "cluster.hpp"
#include "launch/job_reports.hpp"
#include "launch/program_fence.hpp"

namespace troupe::simulation {

/// What a submitted program does, as its arguments say.
struct program_script {
  int lines = 0;
  int status = 0;
  bool is_slow = false;

  static program_script of(const code_bundle& code) {
    return {std::stoi(code.arguments.at(0)), std::stoi(code.arguments.at(1)), code.arguments.at(2) == "slow"};
  }
  std::vector<std::string> arguments() const {
    return {std::to_string(lines), std::to_string(status), is_slow ? "slow" : "quick"};
  }
  static std::string line(int attempt, int number) {
    return "line " + std::to_string(attempt) + '.' + std::to_string(number) + '\n';
  }
};

/// Starts simulated workers, and acts out submitted programs. Its reports to the head take the real path.
class fake_launcher final : public service {
public:
  fake_launcher(outbox& out, node& home) : out_{out}, home_{home} {}

  void receive(const frame& in) override;

  void on(endpoint from, const worker_wanted& message);
  void on(endpoint from, const worker_killed& message);
  void on(endpoint from, const job_forked& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const program_wanted& message);
  void on(endpoint from, const program_cancelled& message);
  void on(endpoint from, const gone& message);

private:
  void go_on(const std::string& name, program_script program, int attempt, int written);
  void end_program(const std::string& name, int status);

  outbox& out_;
  node& home_;
  job_reports reports_{out_};
  std::map<std::string, deadline> programs_;  ///< Until when each may run.
  program_fence fence_{out_, [this](const std::string& name, deadline until) { programs_.at(name) = until; }};
  std::map<object_id, endpoint> forked_;  ///< By the object that each ends with.
  std::uint32_t last_forked_ = 0;
};

}  // namespace troupe::simulation
