#pragma once

#include <set>

#include "cluster.hpp"
#include "launch/job_reports.hpp"

namespace troupe::simulation {

/// What a submitted program does, as its arguments say.
struct program_script {
  int lines = 0;
  int status = 0;

  static program_script of(const code_bundle& code) {
    return {std::stoi(code.arguments.at(0)), std::stoi(code.arguments.at(1))};
  }
  static std::string line(int number) { return "line " + std::to_string(number) + '\n'; }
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
  void go_on(const std::string& name, program_script program, int written);
  void end_program(const std::string& name, int status);

  outbox& out_;
  node& home_;
  job_reports reports_{out_};
  std::set<std::string> programs_;
  std::map<object_id, endpoint> forked_;  ///< By the object that each ends with.
  std::uint32_t last_forked_ = 0;
};

}  // namespace troupe::simulation
