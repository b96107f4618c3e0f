// A program's runtime is put together here, in the lowest module that has all its services and can draw its
// job.

#include "actors/extension.hpp"
#include "jobs/job_files.hpp"
#include "worker/start.hpp"

namespace troupe {

cluster detail::init_program(program_description described, const init_options& options) {
  const bool is_command = described.is_command;
  start_process(std::move(described), options, actor_extension());
  cluster started;
  if (!is_command) dag::dump_job_at_end();
  return started;
}

void serve_if_worker(int argc, const char* const* argv) {
  detail::serve_if_ordered({{argv, argv + std::max(argc, 0)}}, detail::actor_extension());
}

cluster init(int argc, const char* const* argv, const init_options& options) {
  return detail::init_program({{argv, argv + std::max(argc, 0)}}, options);
}

}  // namespace troupe
