// The program that the end-to-end tests run: `scenarios NAME [ARGS...]`. It prints what it sees, and the
// tests judge that. Where a test must act at a certain moment, the two signal each other through files in a
// folder.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "troupe/actors.hpp"
#include "troupe/runtime.hpp"

namespace {

namespace fs = std::filesystem;
using arguments = std::vector<std::string>;

void touch(const fs::path& path) {
  const std::ofstream file{path};
}

/// Leaves a file named after its node in `folder`, then waits for one named `release`. Returns the node.
std::string stall(const std::string& folder) {
  touch(fs::path{folder} / troupe::this_node());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (!fs::exists(fs::path{folder} / "release")) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"never released"};
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  return troupe::this_node();
}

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

void report(const troupe::ref<std::string>& result) {
  try {
    const std::string value = result.get();
    std::cout << "result: " << value << std::endl;
  } catch (const troupe::task_error& failure) {
    std::cout << "task_error: " << failure.what() << std::endl;
  } catch (const troupe::worker_died_error& failure) {
    std::cout << "worker_died_error: " << failure.what() << std::endl;
  } catch (const troupe::actor_died_error& failure) {
    std::cout << "actor_died_error: " << failure.what() << std::endl;
  }
}

/// STATUS WORDS...
int echo(const arguments& args) {
  for (std::size_t i = 1; i < args.size(); ++i) std::cout << args[i] << '\n';
  std::cerr << "a line on stderr\n";
  return std::stoi(args.at(0));
}

/// FOLDER
int stream(const arguments& args) {
  std::cout << "early output" << std::endl;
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

}  // namespace

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv);
  const std::map<std::string, int (*)(const arguments&)> scenarios{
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
  };
  if (argc < 2 || !scenarios.contains(argv[1])) throw std::invalid_argument{"no such scenario"};
  return scenarios.at(argv[1])({argv + 2, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << "scenarios: " << failure.what() << '\n';
  return 70;
}
