#pragma once

// The untyped core of serving. A route is an execution plan, with the shapes of its inputs and result.

#include "troupe/application.hpp"
#include "troupe/detail/execution_plan.hpp"
#include "troupe/detail/shape.hpp"

namespace troupe::detail {

struct route_signature {
  std::string path{};
  std::vector<shape> shapes{};
  std::vector<shape_index> inputs{};
  std::vector<std::string> input_names{};  ///< Empty if the inputs have no names.
  shape_index result = 0;
  bool has_several_outputs = false;  ///< If so, the outputs are the parts of `result`.
};

/// An actor or deployment that a route has started.
struct route_part {
  std::string name{};
  object held{};
};

struct route_spec {
  route_signature signature{};
  execution_plan steps{};
  /// The value of each constant output. Null for the outputs that the execution plan computes.
  std::vector<object> fixed_outputs{};
  std::vector<route_part> parts{};
  buffer graph{};  ///< For `troupe dump`.
};

/// Checks the options and the signatures, and throws `input_error` if they cannot be served. If the
/// application is to be detached, returns the job that its actors must belong to.
object prepare_version(const serve_options& options, const std::vector<route_signature>& signatures);

/// Returns once the routes are being served. Otherwise throws, and leaves an earlier version as it is.
application offer_version(const serve_options& options, std::vector<route_spec> routes, object job);

}  // namespace troupe::detail
