#pragma once

// A program against release 0.1, in parts. It uses public names only, and gives every option in its order.

#include <chrono>
#include <source_location>
#include <stdexcept>
#include <string>
#include <troupe/troupe.hpp>
#include <vector>

using namespace std::chrono_literals;
using words = std::vector<std::string>;

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) throw std::logic_error{std::string{where.file_name()} + ':' + std::to_string(where.line())};
}

template <class Error>
bool throws(const auto& attempt) try {
  attempt();
  return false;
} catch (const Error&) {
  return true;
}

inline int add(int a, int b) {
  return a + b;
}

struct model {
  int weight;
  int forward(int x) const { return x + weight; }
  void reconfigure(int given) { weight = given; }
  void check_health() const {}
};

void use_tasks(const words&);
void use_actors(const words&);
void use_dags(const words&);
void use_datasets(const words&);
void use_graphs(const words&);
void use_defaults(const words&);

/// Leaves output, totals, a failure, events and graphs with its job.
void leave_history(const words&);
/// Prints the batches of the named plan after a position, or else the position after the first three.
void read_batches(const words& plan_and_position);
/// Detaches an actor, says so, and waits to be ended.
void leave_a_will(const words&);
/// Has one of everything that can be listed, prints its URL, and waits to be ended.
void hold_everything(const words& graph_folder);
