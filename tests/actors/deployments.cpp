#include <unistd.h>

#include <atomic>
#include <csignal>
#include <set>
#include <thread>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"

namespace {

using namespace troupe;
using namespace troupe::test;
using namespace std::chrono_literals;

class server {
public:
  explicit server(signals board) : board_{std::move(board)} {
    board_.count("constructed");
    if (board_.is_raised("broken")) throw std::runtime_error{"the model file is missing"};
  }

  int pid() const { return getpid(); }
  std::string node() const { return this_node(); }
  int setting() const { return setting_; }
  void crash() const { _exit(3); }

  /// Returns its process, once `name` is released.
  int hold(const std::string& name) const {
    board_.count(name + " started");
    return board_.await(name) ? getpid() : 0;
  }
  void crash_when_told() const {
    if (hold("crash") != 0) _exit(3);
  }
  void notice_cancellation() const {
    board_.raise("started");
    if (eventually(is_cancelled)) board_.raise("noticed");
  }
  /// Returns how many calls were running, this one included.
  int crowd() {
    const int running = ++running_;
    std::this_thread::sleep_for(2ms);
    --running_;
    return running;
  }
  std::vector<std::string> label(const std::vector<int>& items) const {
    std::vector<std::string> labels;
    for (const int each : items) {
      if (each >= 0) labels.push_back(std::to_string(each) + " of " + std::to_string(items.size()));
    }
    return labels;
  }

  void reconfigure(int setting) {
    if (setting < 0) throw std::invalid_argument{"no such setting"};
    setting_ = setting;
  }
  void check_health() const {
    if (board_.is_raised("sick " + std::to_string(getpid()))) throw std::runtime_error{"out of file handles"};
  }

private:
  signals board_;
  int setting_ = 0;
  std::atomic<int> running_ = 0;
};

int pid_of(const handle<server>& replicas) {
  return replicas.method<&server::pid>().remote().get(wait_limit);
}

/// Keeps that many replicas busy at once, which shows that they exist, and returns their processes.
std::set<int> occupy(const handle<server>& replicas, const signals& board, int count) {
  static int round = 0;
  const std::string name = "round " + std::to_string(++round);
  std::vector<ref<int>> calls(count);
  for (ref<int>& each : calls) each = replicas.method<&server::hold>().remote(name);
  REQUIRE(board.await(name + " started" + std::to_string(count)));
  board.raise(name);
  const std::vector<int> pids = get(calls);
  return {pids.begin(), pids.end()};
}

int greatest_crowd(const handle<server>& replicas) {
  std::vector<ref<int>> calls(40);
  for (ref<int>& each : calls) each = replicas.method<&server::crowd>().remote();
  return std::ranges::max(get(calls));
}

std::vector<int> doubled(std::vector<int> items) {
  for (int& each : items) each *= 2;
  return items;
}

struct front {
  explicit front(handle<server> inner) : inner{std::move(inner)} {}
  int inner_pid() const { return pid_of(inner); }
  handle<server> inner;
};

}  // namespace

TEST_CASE_METHOD(with_signals, "replicas are spread over the nodes, and the caller's own is preferred") {
  const auto replicas = deployment<server>({.replicas = 3}).remote(board);
  CHECK(occupy(replicas, board, 3).size() == 3);
  std::set<std::string> seen;
  CHECK(eventually([&] {
    std::vector<ref<std::string>> calls(3);
    for (auto& each : calls) each = replicas.method<&server::node>().remote();
    for (const auto& each : calls) seen.insert(each.get());
    return seen.size() == nodes().size();
  }));
  for (int i = 0; i < 20; ++i) CHECK(replicas.method<&server::node>().remote().get() == this_node());
}

TEST_CASE_METHOD(with_signals, "a call avoids a replica that another caller keeps busy") {
  const auto replicas = deployment<server>({.replicas = 2}).remote(board);
  occupy(replicas, board, 2);
  const auto slow =
      task<[](const handle<server>& r) { return r.method<&server::hold>().remote("slow").get(); }>().remote(
          replicas);
  REQUIRE(board.await("slow started1"));
  std::set<int> pids;
  for (int i = 0; i < 20; ++i) pids.insert(pid_of(replicas));
  board.raise("slow");
  CHECK(pids.size() == 1);
  CHECK(!pids.contains(slow.get()));
}

TEST_CASE_METHOD(with_signals, "calls that were sent ahead do not stay behind a slow one") {
  const auto replicas = deployment<server>({.replicas = 2}).remote(board);
  occupy(replicas, board, 2);
  for (int i = 0; i < 200; ++i) pid_of(replicas);
  const auto slow = replicas.method<&server::hold>().remote("slow");
  std::vector<ref<int>> quick(100);
  for (ref<int>& each : quick) each = replicas.method<&server::pid>().remote();
  CHECK(wait(quick, quick.size(), wait_limit / 2).ready.size() == quick.size());
  board.raise("slow");
}

TEST_CASE_METHOD(with_signals, "a replica's death fails only the call that it had started") {
  const auto only = deployment<server>().remote(board);
  for (int i = 0; i < 200; ++i) pid_of(only);
  const auto doomed =
      task<[](const handle<server>& r) { r.method<&server::crash_when_told>().remote().get(); }>().remote(
          only);
  REQUIRE(board.await("crash started1"));
  std::vector<ref<int>> queued(10);
  for (ref<int>& each : queued) each = only.method<&server::setting>().remote();
  board.raise("crash");
  CHECK_THROWS_MATCHES(doomed.get(wait_limit), actor_died_error, says("a replica of server died"));
  CHECK(get(queued) == std::vector(10, 0));
}

TEST_CASE_METHOD(with_signals, "a call that had started is sent again only by option") {
  const auto only = deployment<server>().remote(board);
  const int first = pid_of(only);
  const auto retried = only.method<&server::hold>({.max_retries = 1}).remote("call");
  REQUIRE(board.await("call started1"));
  ::kill(first, SIGKILL);
  REQUIRE(board.await("call started2"));
  board.raise("call");
  CHECK(retried.get(wait_limit) != first);
}

TEST_CASE_METHOD(with_signals, "one call more than max_queued is refused, and a cancelled one makes room") {
  const auto only = deployment<server>({.max_queued = 2}).remote(board);
  const auto running = only.method<&server::hold>().remote("call");
  REQUIRE(board.await("call started1"));
  const auto first = only.method<&server::setting>().remote();
  const auto second = only.method<&server::setting>().remote();
  CHECK_THROWS_MATCHES(only.method<&server::setting>().remote().get(0s), overloaded_error,
                       says("max_queued (2)"));
  cancel(first);
  const auto third = only.method<&server::setting>().remote();
  board.raise("call");
  CHECK(get(std::vector{second, third}) == std::vector{0, 0});
}

TEST_CASE_METHOD(with_signals, "max_queued holds at a replica for all its callers") {
  const auto only = deployment<server>({.max_queued = 0}).remote(board);
  const auto running = only.method<&server::hold>().remote("call");
  REQUIRE(board.await("call started1"));
  CHECK_THROWS_AS(task<pid_of>().remote(only).get(wait_limit), overloaded_error);
  board.raise("call");
}

TEST_CASE_METHOD(with_signals, "a deadline and a cancellation reach the replica") {
  const auto only = deployment<server>().remote(board);
  pid_of(only);
  const bool has_deadline = GENERATE(true, false);
  std::filesystem::remove(scratch / "started");
  std::filesystem::remove(scratch / "noticed");
  const auto call =
      only.method<&server::notice_cancellation>({.deadline = has_deadline ? time_limit{1s} : time_limit{}})
          .remote();
  REQUIRE(board.await("started"));
  if (!has_deadline) cancel(call);
  CHECK(board.await("noticed"));
  CHECK_THROWS_MATCHES(call.get(), error, says(has_deadline ? "deadline" : "cancelled"));
}

TEST_CASE_METHOD(with_signals, "max_ongoing holds across callers, and can be changed") {
  const auto only = deployment<server>({.max_ongoing = 8}).remote(board);
  CHECK(occupy(only, board, 8).size() == 1);
  scale(only, {.max_ongoing = 2});
  REQUIRE(eventually([&] { return greatest_crowd(only) <= 2; }));
  std::vector<ref<int>> callers(4);
  for (ref<int>& each : callers) each = task<greatest_crowd>({.cpus = 0}).remote(only);
  CHECK(std::ranges::max(get(callers)) == 2);
  scale(only, {.max_ongoing = 5});
  CHECK(occupy(only, board, 5).size() == 1);
}

TEST_CASE_METHOD(with_signals, "a replica that is scaled away finishes its call first") {
  const auto replicas = deployment<server>().remote(board);
  scale(replicas, {.replicas = 2});
  const std::vector calls{replicas.method<&server::hold>().remote("call"),
                          replicas.method<&server::hold>().remote("call")};
  REQUIRE(board.await("call started2"));
  scale(replicas, {.replicas = 1});
  board.raise("call");
  const std::vector<int> pids = get(calls);
  CHECK(eventually([&] { return std::ranges::count_if(pids, is_running) == 1; }));
  CHECK(is_running(pid_of(replicas)));
}

TEST_CASE_METHOD(with_signals, "a replica that outstays its drain_timeout is killed") {
  const auto replicas = deployment<server>({.replicas = 2, .drain_timeout = 50ms}).remote(board);
  const std::vector calls{replicas.method<&server::hold>().remote("call"),
                          replicas.method<&server::hold>().remote("call")};
  REQUIRE(board.await("call started2"));
  scale(replicas, {.replicas = 1});
  CHECK_THROWS_AS(wait(calls, 1, wait_limit / 2).ready.at(0).get(), actor_died_error);
  board.raise("call");
}

TEST_CASE_METHOD(with_signals, "autoscaling follows the load up, down to nothing, and back") {
  const auto replicas =
      deployment<server>(
          {.min_replicas = 0, .max_replicas = 3, .upscale_delay = 0s, .downscale_delay = 300ms})
          .remote(board);
  const std::set<int> pids = occupy(replicas, board, 3);
  CHECK(pids.size() == 3);
  CHECK(eventually([&] { return std::ranges::none_of(pids, is_running); }));
  CHECK(!pids.contains(pid_of(replicas)));
}

TEST_CASE_METHOD(with_signals, "a replica that fails its health check, or is frozen, is replaced") {
  const auto only = deployment<server>({.health_period = 50ms, .health_timeout = 1s}).remote(board);
  const int sick = pid_of(only);
  board.raise("sick " + std::to_string(sick));
  CHECK(eventually([&] { return pid_of(only) != sick; }));
  const int frozen = pid_of(only);
  ::kill(frozen, SIGSTOP);
  CHECK(eventually([&] { return !is_running(frozen); }));
  CHECK(pid_of(only) != frozen);
}

TEST_CASE_METHOD(with_signals, "a deployment whose constructor throws says why") {
  board.raise("broken");
  CHECK_THROWS_MATCHES(pid_of(deployment<server>().remote(board)), actor_died_error,
                       says("the model file is missing"));
}

TEST_CASE_METHOD(with_signals, "while no replica can start calls fail, and the controller goes on trying") {
  const auto only = deployment<server>().remote(board);
  pid_of(only);
  board.raise("broken");
  CHECK_THROWS_AS(only.method<&server::crash>().remote().get(wait_limit), actor_died_error);
  CHECK_THROWS_MATCHES(pid_of(only), actor_died_error, says("has no replica: its constructor failed"));
  std::filesystem::remove(scratch / "broken");
  CHECK(eventually([&] {
    return detail::has_value(
        detail::inside_of(wait(std::vector{only.method<&server::pid>().remote()}, 1).ready.front()));
  }));
}

TEST_CASE_METHOD(with_signals, "reconfigure reaches every replica without a restart, and later ones too") {
  const auto replicas = deployment<server>({.replicas = 2}).remote(board);
  const auto settings = [&] {
    std::vector<ref<int>> calls(50);
    for (ref<int>& each : calls) each = replicas.method<&server::setting>().remote();
    const std::vector<int> all = get(calls);
    return std::set(all.begin(), all.end());
  };
  const std::set<int> pids = occupy(replicas, board, 2);
  reconfigure(replicas, 7);
  CHECK(settings() == std::set{7});
  CHECK_THROWS_MATCHES(reconfigure(replicas, -1), task_error, says("no such setting"));
  CHECK(occupy(replicas, board, 2) == pids);

  for (const int pid : pids) ::kill(pid, SIGKILL);
  REQUIRE(eventually([&] { return std::ranges::none_of(pids, is_running); }));
  occupy(replicas, board, 2);
  CHECK(settings() == std::set{7});
}

TEST_CASE_METHOD(with_signals, "a configuration is tried even if no replica is up yet") {
  const auto replicas = deployment<server>().remote(board);
  CHECK_THROWS_MATCHES(reconfigure(replicas, -1), task_error, says("no such setting"));
  CHECK(replicas.method<&server::setting>().remote().get() == 0);
}

TEST_CASE_METHOD(with_signals, "a batch starts when it is full, or has waited long enough") {
  const auto patient = deployment<server>({.max_batch = 3, .batch_wait = 1h}).remote(board);
  std::vector<ref<std::string>> calls(6);
  for (int item = 0; auto& each : calls) each = patient.method<batched<&server::label>>().remote(item++);
  CHECK(get(calls) == std::vector<std::string>{"0 of 3", "1 of 3", "2 of 3", "3 of 3", "4 of 3", "5 of 3"});
  CHECK(patient.method<&server::label>().remote(std::vector{1, 2}).get(wait_limit).size() == 2);

  const auto hasty = deployment<server>({.batch_wait = 10ms}).remote(board);
  CHECK(hasty.method<batched<&server::label>>().remote(4).get(wait_limit) == "4 of 1");
}

TEST_CASE_METHOD(with_signals, "a batch with too few results fails all its calls") {
  const auto label =
      deployment<server>({.max_batch = 2, .batch_wait = 1h}).remote(board).method<batched<&server::label>>();
  for (const auto& each : {label.remote(1), label.remote(-1)})
    CHECK_THROWS_MATCHES(each.get(wait_limit), task_error, says("a batch of 2 calls gave 1 results"));
}

TEST_CASE("a function can be a deployment, batched or not") {
  const auto twice = deployment<[](int n) { return 2 * n; }>({.replicas = 2}).remote();
  CHECK(twice.remote(twice.remote(4)).get() == 16);
  CHECK(deployment<batched<doubled>>().remote().remote(21).get() == 42);
}

TEST_CASE_METHOD(with_signals, "a deployment lives while a handle or another deployment holds it") {
  auto outer = deployment<front>().remote(deployment<server>().remote(board));
  const int inner = outer.method<&front::inner_pid>().remote().get(wait_limit);
  CHECK(outer.method<&front::inner_pid>().remote().get(wait_limit) == inner);
  outer = {};
  CHECK(eventually([&] { return !is_running(inner); }));
}

TEST_CASE_METHOD(with_signals, "wrong options, and wrong uses of scale, are refused by name") {
  CHECK_THROWS_MATCHES(deployment<server>({.replicas = 0}).remote(board), input_error,
                       says("replicas must be"));
  CHECK_THROWS_MATCHES(deployment<server>({.min_replicas = 0}).remote(board), input_error,
                       says("needs max_replicas"));
  CHECK_THROWS_MATCHES(deployment<server>({.batch_wait = -1s}).remote(board), input_error,
                       says("batch_wait"));
  CHECK_THROWS_AS(pid_of(deployment<server>({.resources = {{"unobtainium", 1}}}).remote(board)),
                  unschedulable_error);
  CHECK_THROWS_MATCHES(scale(actor<server>().remote(board), {.replicas = 2}), input_error,
                       says("this is an actor"));
  const auto only = deployment<server>().remote(board);
  CHECK_THROWS_MATCHES(scale(only, {.max_ongoing = 0}), input_error, says("max_ongoing must be"));
  troupe::kill(only);
  CHECK_THROWS_MATCHES(pid_of(only), actor_died_error, says("troupe::kill"));
}
