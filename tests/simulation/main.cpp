// Runs the real schedulers, directories, stores, supervisors and callers of a whole cluster on one thread.
//
//     simulate [RUNS [FIRST]]
//     simulate --replay NUMBER    prints every frame of one run, each time it is passed on
//     simulate --nodes COUNT      counts the messages of 500 tasks for each node
//     simulate --joins COUNT      counts the head's messages while so many nodes join

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>

#include "head/database.hpp"
#include "job.hpp"
#include "joins.hpp"
#include "large_job.hpp"

namespace troupe::simulation {
namespace {

constexpr auto time_max = 1h;
/// One run in this many is repeated, to check that the number alone decides it.
constexpr std::uint64_t repeat_period = 20;

std::array<char, 80> replay_hint{};

void print_replay_hint() {
  [[maybe_unused]] const ssize_t lost_if_it_fails =
      write(STDERR_FILENO, replay_hint.data(), std::strlen(replay_hint.data()));
}

std::vector<member> draw_members(world& time) {
  std::vector<member> members(2 + time.below(4));
  for (std::uint32_t i = 0; i < members.size(); ++i) {
    members[i] = {.id = node_id{i + 1},
                  .head = i == 0,
                  .cpus = 1.0 + static_cast<double>(time.below(2)),
                  .store_bytes = (6 + time.below(8)) * 4096,
                  .pid = static_cast<int>(time.below(2))};
    if (i == 0 || time.one_in(2)) members[i].resources[gpu_resource] = 1;
  }
  return members;
}

void plan_faults(cluster& nodes, const faults& coming) {
  world& time = nodes.time();
  const auto any_node = [&nodes, &time](std::size_t first) -> node& {
    return *nodes.nodes()[first + time.below(nodes.nodes().size() - first)];
  };
  for (int i = 0; i < coming.worker_crashes; ++i) {
    time.after(time.about(10ms), [any_node, &time] {
      node& home = any_node(0);
      const std::vector<process*> processes = home.processes();
      process* const victim = processes.empty() ? nullptr : processes[time.below(processes.size())];
      if (!victim || !victim->self().is_worker()) return;
      time.one_in(2) ? home.end_process(victim->self())
                     : victim->crash_after(static_cast<int>(time.below(8)));
    });
  }
  for (int i = 0; i < coming.lost_nodes; ++i) {
    time.after(time.about(15ms), [any_node, &nodes, &time] {
      time.one_in(2) ? nodes.crash(any_node(1)) : nodes.partition({&any_node(1), &any_node(1)});
    });
  }
}

/// A head without a majority keeps a lost node's job in doubt, until a person says that the node has ended.
void dismiss_the_dead(const cluster& nodes) {
  const endpoint command = service_at(nodes.head().id(), port::head_caller);
  for (const auto& each : nodes.nodes()) {
    if (!each->is_alive())
      nodes.head().routes().tell(port::membership, dismissal_wanted{{command, 1}, each->id()});
  }
}

void run_until_quiet(world& time) {
  while (time.step()) require(time.now() < deadline{time_max}, "everything ends within an hour");
}

/// An empty database for the head, in memory.
struct scratch_database {
  scratch_database() { database::check_or_create(path); }
  scratch_database(const scratch_database&) = delete;
  scratch_database& operator=(const scratch_database&) = delete;
  ~scratch_database() { unlink(path.c_str()); }

  const std::filesystem::path path = "/dev/shm/troupe-simulation-" + random_name();
};

/// Returns the run's digest.
std::uint64_t run(std::uint64_t replay_id, counts& seen, bool prints_frames = false) {
  world time{replay_id, prints_frames};
  const faults coming{static_cast<int>(time.below(4)),
                      time.one_in(2) ? static_cast<int>(1 + time.below(2)) : 0};
  random_job job{time, coming, seen};
  std::optional<scratch_database> history;
  if (time.one_in(6)) history.emplace();
  cluster nodes{time, draw_members(time), job, history ? history->path : ""};
  plan_faults(nodes, coming);
  if (history) time.after(5min, [&nodes] { dismiss_the_dead(nodes); });

  const endpoint self{nodes.head().id(), endpoint::first_program};
  process& program = nodes.head().start_process(self, {self, job.max_cpus()});
  program.run(job.run_program(program, nodes));
  run_until_quiet(time);
  require(program.is_finished(), "the program finishes");

  // The job goes on, so nothing here has been swept up by its end.
  for (const auto& each : nodes.nodes()) {
    if (each->is_alive()) each->require_idle();
  }
  nodes.head().end_process(self);
  run_until_quiet(time);
  for (const auto& each : nodes.nodes()) require(each->processes().empty(), "a job's workers end with it");
  seen["steps"] += time.steps();
  seen["direct frames"] += nodes.direct_frames;
  return time.digest();
}

int run_all(std::uint64_t count, std::uint64_t first) {
  counts seen;
  for (std::uint64_t id = first; id < first + count; ++id) {
    *fmt::format_to(replay_hint.data(), "simulate: to replay this run: ./dev simulate --replay {}\n", id) =
        '\0';
    const std::uint64_t digest = run(id, seen);
    counts unseen;
    require(id % repeat_period != 0 || run(id, unseen) == digest, "a run repeats exactly");
  }
  fmt::print("{} runs from {} passed:", count, first);
  for (const auto& [what, times] : seen) fmt::print(" {} {},", times, what);
  fmt::print(" and no violation\n");
  return 0;
}

}  // namespace
}  // namespace troupe::simulation

int main(int argc, char** argv) try {
  spdlog::set_level(spdlog::level::off);
  for (const int number : {SIGABRT, SIGSEGV}) {
    std::signal(number, [](int) {
      troupe::simulation::print_replay_hint();
      _exit(1);
    });
  }
  if (argc == 3 && std::string_view{argv[1]} == "--nodes") {
    troupe::simulation::run_large_job(std::stoul(argv[2]));
    return 0;
  }
  if (argc == 3 && std::string_view{argv[1]} == "--joins") {
    troupe::simulation::run_joins(std::stoul(argv[2]));
    return 0;
  }
  if (argc == 3 && std::string_view{argv[1]} == "--replay") {
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    troupe::simulation::counts seen;
    troupe::simulation::run(std::stoull(argv[2]), seen, true);
    return 0;
  }
  return troupe::simulation::run_all(argc > 1 ? std::stoull(argv[1]) : 200,
                                     argc > 2 ? std::stoull(argv[2]) : 0);
} catch (const std::exception& failure) {
  fmt::print(stderr, "simulate: {}\n", failure.what());
  troupe::simulation::print_replay_hint();
  return 1;
}
