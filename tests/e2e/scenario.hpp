#pragma once

// What the end-to-end tests' programs share. Each is run as `PROGRAM NAME [ARGS...]`. It prints what it sees,
// and the tests judge that. Where a test must act at a certain moment, the two signal each other through
// files in a folder.

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "troupe/actors.hpp"

namespace fs = std::filesystem;
using arguments = std::vector<std::string>;

inline void touch(const fs::path& path) {
  const std::ofstream file{path};
}

/// Leaves a file named after its node in `folder`, then waits for one named `release`. Returns the node.
inline std::string stall(const std::string& folder) {
  touch(fs::path{folder} / troupe::this_node());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (!fs::exists(fs::path{folder} / "release")) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"never released"};
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  return troupe::this_node();
}

inline void report(const troupe::ref<std::string>& result) {
  try {
    const std::string value = result.get();
    std::cout << "result: " << value << std::endl;
  } catch (const troupe::task_error& failure) {
    std::cout << "task_error: " << failure.what() << std::endl;
  } catch (const troupe::worker_died_error& failure) {
    std::cout << "worker_died_error: " << failure.what() << std::endl;
  } catch (const troupe::actor_died_error& failure) {
    std::cout << "actor_died_error: " << failure.what() << std::endl;
  } catch (const troupe::object_lost_error& failure) {
    std::cout << "object_lost_error: " << failure.what() << std::endl;
  }
}

inline int run_scenario(int argc, char** argv,
                        const std::map<std::string, int (*)(const arguments&)>& scenarios) try {
  const auto cluster = troupe::init(argc, argv);
  if (argc < 2 || !scenarios.contains(argv[1])) throw std::invalid_argument{"no such scenario"};
  return scenarios.at(argv[1])({argv + 2, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << "scenarios: " << failure.what() << '\n';
  return 70;
}
