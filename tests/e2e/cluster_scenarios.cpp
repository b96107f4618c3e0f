// Programs for the tests of lost heads, lost nodes and drains. See scenario.hpp.

#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "scenario.hpp"

using namespace troupe;
using namespace std::chrono_literals;

namespace {

bool is_released(const fs::path& folder) {
  return fs::exists(folder / "release");
}

std::int64_t now_ns() {
  return std::chrono::steady_clock::now().time_since_epoch().count();
}

class counter {
public:
  counter() = default;
  counter(const std::vector<std::int64_t>& large, const std::vector<ref<int>>& inner)
      : base_{std::reduce(large.begin(), large.end()) + inner.at(0).get()} {}

  std::int64_t bump() { return base_ + ++count_; }
  std::pair<std::int64_t, int> testify() const { return {now_ns(), getpid()}; }
  std::string node() const { return this_node(); }

private:
  std::int64_t base_ = 0;
  std::int64_t count_ = 0;
};

int twice(int number) {
  return 2 * number;
}

/// FOLDER. Calls tasks and a named actor until it is released. Each step is printed, and added to a file.
int steady(const arguments& args) {
  const auto steps = actor<counter>({.name = "steps", .node = this_node()}).remote();
  std::ofstream progress{fs::path{args.at(0)} / "progress"};
  for (int step = 1; !is_released(args.at(0)); ++step) {
    if (task<twice>({.spread = true}).remote(step).get() != 2 * step) return 1;
    std::cout << steps.method<&counter::bump>().remote().get() << std::endl;
    progress << '.' << std::flush;
    std::this_thread::sleep_for(5ms);
  }
  return 0;
}

/// FOLDER MEBIBYTES. Prints that much once it is released.
int chatter(const arguments& args) {
  stall(args.at(0));
  for (int line = 0; line < 1024 * std::stoi(args.at(1)); ++line) std::cout << std::string(1023, 'x') << '\n';
  std::cout << "the end" << std::endl;
  return 0;
}

/// NAME RESTARTS. Its count starts from 1,000,000, which it gets from the store and from a ref.
int detach(const arguments& args) {
  actor<counter>({.name = args.at(0),
                  .detached = true,
                  .max_restarts = std::stoi(args.at(1)),
                  .prefer_node = this_node()})
      .remote(std::vector<std::int64_t>(100'000, 9), std::vector{put(100'000)})
      .method<&counter::node>()
      .remote()
      .get();
  std::cout << this_node() << '\n';
  return 0;
}

int bump(const arguments& args) {
  std::cout << find_actor<counter>(args.at(0)).method<&counter::bump>({.max_retries = 5}).remote().get()
            << '\n';
  return 0;
}

int end(const arguments& args) {
  kill(find_actor<counter>(args.at(0)));
  return 0;
}

/// Writes a line for each answer: when it was given, and by which process.
void listen_to(const handle<counter>& witness, const std::string& folder) {
  std::ofstream answers{fs::path{folder} / ("heard on " + this_node())};
  while (!is_released(folder)) {
    const auto [time, pid] = witness.method<&counter::testify>({.max_retries = 5}).remote().get();
    answers << time << ' ' << pid << std::endl;
    std::this_thread::sleep_for(2ms);
  }
}

/// FOLDER NODE. A named actor on that node is called from there and from here.
int witness(const arguments& args) {
  const auto named =
      actor<counter>({.name = "witness", .max_restarts = -1, .prefer_node = args.at(1)}).remote();
  const auto beside_it = task<listen_to>({.max_retries = 0, .node = args.at(1)}).remote(named, args.at(0));
  listen_to(named, args.at(0));
  return 0;
}

/// Takes 300 MB, unless it has done so before and may repent.
std::string hog(const std::string& folder, bool repents) {
  if (!fs::create_directory(fs::path{folder} / "hogged") && repents) return "modest";
  const std::vector<char> memory(300'000'000, 1);
  return stall(folder) + memory.back();
}

/// FOLDER REPENTS. An older task is running when the hog starts.
int run_short(const arguments& args) {
  const fs::path folder = args.at(0);
  const auto older = task<stall>({.max_retries = 1}).remote(folder);
  while (!fs::exists(folder / this_node())) std::this_thread::sleep_for(5ms);
  report(task<hog>({.max_retries = 1}).remote(folder, args.at(1) == "repents"));
  touch(folder / "release");
  older.get();
  std::cout << "attempts of the older: " << detail::timing_of(detail::inside_of(older)).attempts << '\n';
  return 0;
}

/// COUNT. Asks for that many actors at once, and then for as many tasks at once.
int overfill(const arguments& args) {
  std::vector<handle<counter>> actors(std::stoul(args.at(0)));
  for (auto& each : actors) each = actor<counter>().remote();
  for (const auto& each : actors) report(each.method<&counter::node>().remote());
  actors.clear();

  std::vector<ref<int>> naps(std::stoul(args.at(0)));
  for (auto& each : naps) each = task<[] { return usleep(50'000); }>({.cpus = 0.001}).remote();
  std::cout << "tasks that ended: " << wait(naps, naps.size()).ready.size() << std::endl;
  return 0;
}

/// A child calls, and then returns from `main` while its parent has a ref, an actor and a call under way.
int fork_child(const arguments&) {
  const auto steps = actor<counter>().remote();
  const auto stored = put(std::vector<std::int64_t>(100'000, 1));
  const auto first = steps.method<&counter::bump>().remote();
  const pid_t child = fork();
  if (child == 0) {
    try {
      task<twice>().remote(1).get();
    } catch (const input_error& refusal) {
      std::cout << refusal.what() << std::endl;
    }
    return 7;
  }
  int status = 0;
  waitpid(child, &status, 0);
  std::cout << WEXITSTATUS(status) << ' ' << first.get() << ' '
            << steps.method<&counter::bump>().remote().get() << ' ' << stored.get().size() << '\n';
  return 0;
}

std::pair<ref<std::vector<std::int64_t>>, ref<int>> make_objects(int seed) {
  return {put(std::vector<std::int64_t>(1'000'000, seed)), put(seed)};
}

bool are_whole(const std::pair<ref<std::vector<std::int64_t>>, ref<int>>& objects, int seed) {
  return objects.first.get() == std::vector<std::int64_t>(1'000'000, seed) && objects.second.get() == seed;
}

/// FOLDER NODE. Leaves objects that cannot be computed again on that node, and an actor that can restart.
int occupy(const arguments& args) {
  const auto made = task<make_objects>({.max_retries = 0, .node = args.at(1)}).remote(7);
  const auto movable = actor<counter>({.max_restarts = 1, .prefer_node = args.at(1)}).remote();
  std::cout << movable.method<&counter::node>().remote().get() << '\n';
  made.get();
  stall(args.at(0));
  std::cout << movable.method<&counter::node>().remote().get() << '\n';
  for (const node_info& each : nodes()) {
    if (!task<are_whole>({.node = each.id}).remote(made, 7).get()) return 1;
  }
  return 0;
}

std::string attempt() {
  return std::getenv("TROUPE_ATTEMPT");
}

/// FOLDER BUNDLES. Takes a name and whole nodes, which an earlier attempt must have given up. Prints the file
/// `motto` if it has one, and exits with 40 plus its attempt.
int restartable(const arguments& args) {
  const placement_group group =
      reserve(std::vector<bundle_size>(std::stoul(args.at(1)), {.cpus = 1}), {placement::strict_spread})
          .get();
  const auto named =
      actor<counter>({.name = "only", .name_space = "lasting", .bundle = group.back()}).remote();
  named.method<&counter::bump>().remote().get();
  std::string motto;
  std::ifstream{"motto"} >> motto;
  const std::string in_task = task<attempt>({.bundle = group[0]}).remote().get();
  std::cout << "attempt " << attempt() << ' ' << in_task << ' ' << motto << std::endl;
  stall(args.at(0));
  return 40 + std::stoi(attempt());
}

/// FOLDER COUNT. No task is retried, so one that is lost fails the job.
int burst(const arguments& args) {
  std::vector<ref<std::string>> all;
  for (int left = std::stoi(args.at(1)); left > 0; --left)
    all.push_back(task<stall>({.max_retries = 0}).remote(args.at(0)));
  std::cout << get(all).size() << " tasks ran once each\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"steady", steady},
                       {"chatter", chatter},
                       {"detach", detach},
                       {"bump", bump},
                       {"end", end},
                       {"witness", witness},
                       {"run_short", run_short},
                       {"overfill", overfill},
                       {"fork_child", fork_child},
                       {"occupy", occupy},
                       {"burst", burst},
                       {"restartable", restartable}});
}
