#pragma once

#include <memory>
#include <utility>

#include "troupe/node.hpp"
#include "troupe/optimize_options.hpp"
#include "troupe/report.hpp"

namespace troupe {

struct compile_options {
  /// `execute` waits while this many executions are unfinished.
  number<int> max_in_flight = 64;
  std::vector<std::string> disable{};  ///< As in `optimize_options`.
  std::vector<pass> passes{};
};

namespace detail::dag {

class program;
using program_ptr = std::shared_ptr<const program>;

program_ptr optimize(const bound& root, const optimize_options& options);
program_ptr compile(const bound& root, const compile_options& options);
std::vector<object> execute(const program& what, std::span<const given_input> inputs);
check_report check(const program& what, std::span<const given_input> inputs);

}  // namespace detail::dag

/// What all plans share. Copies are cheap and refer to the same plan.
class any_plan {
public:
  any_plan() = default;
  explicit any_plan(detail::dag::program_ptr program) : program_{std::move(program)} {}

  optimization_report report() const;

  /// Executes the graph as bound and after each pass that changed it, with new actors each time, and names
  /// the first pass after which the result differs.
  template <class... Inputs>
  check_report check(const Inputs&... inputs) const {
    return detail::dag::check(inside(), detail::dag::give_all(inputs...));
  }

private:
  friend detail::access;

  const detail::dag::program& inside() const {
    if (!program_) throw input_error{"this plan is empty: it was default-constructed or moved from"};
    return *program_;
  }

  detail::dag::program_ptr program_;
};

/// A DAG after its passes. Options that come into force later do not change it.
template <class T>
class plan : public any_plan {
public:
  using any_plan::any_plan;

  /// As `node::execute`.
  template <class... Inputs>
  auto execute(const Inputs&... inputs) const {
    return detail::dag::results<T>::from(
        detail::dag::execute(detail::inside_of(*this), detail::dag::give_all(inputs...)));
  }
};

/// Runs the passes. This starts nothing and needs no cluster.
template <class T>
[[nodiscard]] plan<T> optimize(const node<T>& root, const optimize_options& options = {}) {
  return plan<T>{detail::dag::optimize(*detail::inside_of(root), options)};
}

/// Runs the passes, starts the actors and links their workers, so that values pass directly between them.
template <class T>
[[nodiscard]] plan<T> compile(const node<T>& root, const compile_options& options = {}) {
  return plan<T>{detail::dag::compile(*detail::inside_of(root), options)};
}

}  // namespace troupe
