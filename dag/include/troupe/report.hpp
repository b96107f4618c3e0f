#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// Stored by number, so new statuses go last.
enum class pass_status : std::uint8_t { ran, changed_nothing, disabled };

/// Why a pass left a node alone.
struct near_miss {
  std::string node{};
  std::string reason{};  ///< Such as "not folded: `matmul` is not marked pure".
};

/// What one pass did. The lists hold the names of nodes.
struct pass_report {
  std::string name{};
  pass_status status = pass_status::changed_nothing;
  std::string disabled_by{};  ///< `option`, `scope` or `TROUPE_DISABLE_PASSES`.
  std::int64_t duration_ns = 0;
  std::vector<std::string> added{};
  std::vector<std::string> removed{};   ///< With nothing in their place.
  std::vector<std::string> replaced{};  ///< Another node does their work.
  std::vector<std::string> changed{};   ///< Their arguments or placement changed.
  std::vector<near_miss> near_misses{};
};

struct optimization_report {
  /// Throws `input_error` if there is no such pass.
  pass_report operator[](std::string_view pass) const;

  std::vector<pass_report> passes{};  ///< In the order in which they ran.
};

struct check_report {
  struct trial {
    std::string stage{};
    std::string result{};  ///< One short line for the value or the error of each output.
  };

  bool agrees() const { return culprit.empty(); }

  /// The first pass that changed the result, or `built` if two runs of the graph as bound differ already.
  std::string culprit{};
  std::vector<trial> trials{};  ///< Up to the culprit.
};

std::ostream& operator<<(std::ostream& out, const optimization_report& report);
std::ostream& operator<<(std::ostream& out, const check_report& report);

}  // namespace troupe
