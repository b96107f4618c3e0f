#pragma once

#include "admin/head_client.hpp"
#include "admin/listing.hpp"
#include "protocol/messages/events.hpp"

namespace troupe::detail::observing {

struct timeline {
  struct slice : call_event {
    std::size_t name = 0;
    std::size_t lane = 0;
  };

  /// A process has as many lanes as it ran calls at once. A span lies inside its call.
  struct lane {
    endpoint process{};
    int number = 0;
  };

  /// `job` may be an application's name. Loads only the latest `slices_max` slices, or a few more.
  static timeline load(head_client& head, const std::string& job, std::size_t slices_max = SIZE_MAX);

  /// In the Trace Event Format, as JSON.
  std::string chrome_trace() const;
  json compact() const;
  /// Empty if every call and span that has ended is here.
  std::string what_is_missing() const;

  job_info job{};
  std::int64_t ended = 0;  ///< How many calls and spans have ended, by the job's totals.
  std::vector<std::pair<event_kind, std::string>> names{};
  std::vector<lane> lanes{};
  std::vector<slice> slices{};                                ///< By process, and then by their start.
  std::vector<std::pair<std::size_t, std::size_t>> arrows{};  ///< From a slice to one that waited for it.
};

}  // namespace troupe::detail::observing
