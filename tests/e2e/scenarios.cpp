// Scenarios of programs, tasks and actors that print, throw, crash or stall on request.

#include <unistd.h>

#include <csignal>

#include "ledger.hpp"
#include "scenario.hpp"

namespace {

std::string where() {
  return troupe::this_node();
}

std::string refuse() {
  throw std::out_of_range{"no row 17"};
}

/// Kills its own process on the first `crashes` attempts, which it counts in `folder`.
std::string crash(const std::string& folder, int crashes) {
  const auto attempt = std::distance(fs::directory_iterator{folder}, {}) + 1;
  touch(fs::path{folder} / std::to_string(attempt));
  if (attempt <= crashes) std::raise(SIGKILL);
  return "attempt " + std::to_string(attempt);
}

struct host {
  std::string stall(const std::string& folder) const { return ::stall(folder); }
  std::string crash(const std::string& folder) const { return ::crash(folder, 1); }
};

/// STATUS WORDS...
int echo(const arguments& args) {
  for (std::size_t i = 1; i < args.size(); ++i) std::cout << args[i] << '\n';
  std::cerr << "a line on stderr\n";
  return std::stoi(args.at(0));
}

/// FOLDER
int stream(const arguments& args) {
  std::cout << "early output\n";
  std::cerr << "early complaint" << std::endl;
  stall(args.at(0));
  std::cout << "late output" << std::endl;
  return 0;
}

/// Prints, for each node, where a task sent there ran, and the node's CPUs.
int visit_nodes(const arguments&) {
  for (const troupe::node_info& node : troupe::nodes()) {
    std::cout << troupe::task<where>({.node = node.id}).remote().get() << ' ' << node.cpus << '\n';
  }
  return 0;
}

/// RESOURCE AMOUNT
int use_resource(const arguments& args) {
  report(troupe::task<where>({.resources = {{args.at(0), std::stod(args.at(1))}}}).remote());
  return 0;
}

/// BYTES
int put_bytes(const arguments& args) {
  const auto stored = troupe::put(troupe::tensor<std::uint8_t>::zeros({std::stol(args.at(0))}));
  std::cout << stored.get().size() << '\n';
  return 0;
}

int throw_in_task(const arguments&) {
  report(troupe::task<refuse>().remote());
  report(troupe::task<where>().remote());
  return 0;
}

/// FOLDER CRASHES MAX_RETRIES
int crash_in_task(const arguments& args) {
  report(
      troupe::task<crash>({.max_retries = std::stoi(args.at(2))}).remote(args.at(0), std::stoi(args.at(1))));
  report(troupe::task<where>().remote());
  return 0;
}

/// FOLDER
int crash_in_actor(const arguments& args) {
  report(troupe::actor<host>().remote().method<&host::crash>().remote(args.at(0)));
  return 0;
}

int crash_in_main(const arguments&) {
  return std::raise(SIGKILL);
}

/// FOLDER COUNT MAX_RETRIES
int stall_in_tasks(const arguments& args) {
  std::vector<troupe::ref<std::string>> results(std::stoul(args.at(1)));
  for (auto& result : results) {
    result = troupe::task<stall>({.max_retries = std::stoi(args.at(2))}).remote(args.at(0));
  }
  for (const auto& result : results) report(result);
  return 0;
}

/// FOLDER NODE
int stall_in_actor(const arguments& args) {
  report(troupe::actor<host>({.node = args.at(1)}).remote().method<&host::stall>().remote(args.at(0)));
  return 0;
}

/// TASK_FOLDER ACTOR_FOLDER
int stall_in_both(const arguments& args) {
  const auto in_task = troupe::task<stall>().remote(args.at(0));
  report(troupe::actor<host>().remote().method<&host::stall>().remote(args.at(1)));
  report(in_task);
  return 0;
}

/// FOLDER. Each call leaves a file named after it, and waits until `release` is there.
int hold_cpus(const arguments& args) {
  constexpr auto hold = [](const std::string& folder, int number) {
    touch(fs::path{folder} / ("task " + std::to_string(number)));
    stall(folder);
  };
  std::vector<troupe::ref<void>> calls(6);
  for (int i = 0; i < 6; ++i) calls[i] = troupe::task<hold>({.spread = true}).remote(args.at(0), i);
  troupe::get(calls);
  return 0;
}

/// FOLDER. Keeps every CPU busy with short tasks until `release` is there.
int flood(const arguments& args) {
  std::vector<troupe::ref<int>> calls(100'000);
  for (auto& each : calls) each = troupe::task<[] { return usleep(10'000); }>().remote();
  troupe::wait(calls, 20);
  stall(args.at(0));
  return 0;
}

int show_gpus(const arguments&) {
  constexpr auto visible = [] {
    return std::to_string(getpid()) + " [" + std::getenv("CUDA_VISIBLE_DEVICES") + "]";
  };
  struct holder {
    std::string visible() const { return std::getenv("CUDA_VISIBLE_DEVICES"); }
  };
  for (const double gpus : {0, 2, 1, 1})
    std::cout << troupe::task<visible>({.gpus = gpus}).remote().get() << '\n';
  const auto first = troupe::actor<holder>({.gpus = 1}).remote();
  std::cout << first.method<&holder::visible>().remote().get() << '\n';
  std::cout << troupe::task<visible>({.gpus = 1}).remote().get() << '\n';
  return 0;
}

/// RESOURCE
int await_resource(const arguments& args) {
  report(troupe::task<where>({.resources = {{args.at(0), 1}}, .wait_for_nodes = true}).remote());
  return 0;
}

/// Each node's task prints a line, and moves `in/seed.txt` to a file named after the node and to `same.txt`.
int write_files(const arguments&) {
  constexpr auto write = [] {
    std::cout << "writing on " << troupe::this_node() << '\n';
    fs::create_directories("out");
    fs::rename("in/seed.txt", "out/" + troupe::this_node());
    std::ofstream{"same.txt"} << troupe::this_node();
  };
  for (const troupe::node_info& node : troupe::nodes()) troupe::task<write>({.node = node.id}).remote().get();
  return 0;
}

/// FOLDER
int print_in_task(const arguments& args) {
  troupe::task<[] { std::cout << "from a task\n"; }>({.node = troupe::nodes().back().id}).remote().get();
  stall(args.at(0));
  return 0;
}

[[gnu::noinline]] int abort_in_main(const arguments&) {
  std::abort();
}

/// NAMESPACE add|hidden|kill
int use_ledger(const arguments& args) {
  const auto books = troupe::find_actor<ledger>("books", args.at(0));
  if (args.at(1) == "add") std::cout << books.method<&ledger::add>().remote(5).get() << '\n';
  if (args.at(1) == "hidden") books.method<&ledger::hidden>().remote().get();
  if (args.at(1) == "kill") troupe::kill(books);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {
                          {"echo", echo},
                          {"stream", stream},
                          {"visit_nodes", visit_nodes},
                          {"use_resource", use_resource},
                          {"put_bytes", put_bytes},
                          {"throw_in_task", throw_in_task},
                          {"crash_in_task", crash_in_task},
                          {"crash_in_actor", crash_in_actor},
                          {"crash_in_main", crash_in_main},
                          {"stall_in_tasks", stall_in_tasks},
                          {"stall_in_actor", stall_in_actor},
                          {"stall_in_both", stall_in_both},
                          {"hold_cpus", hold_cpus},
                          {"flood", flood},
                          {"show_gpus", show_gpus},
                          {"await_resource", await_resource},
                          {"write_files", write_files},
                          {"print_in_task", print_in_task},
                          {"abort_in_main", abort_in_main},
                          {"use_ledger", use_ledger},
                      });
}
