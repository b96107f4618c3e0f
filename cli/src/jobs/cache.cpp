#include <fmt/chrono.h>

#include "admin/connect.hpp"
#include "admin/listings.hpp"
#include "commands.hpp"
#include "protocol/messages/causes.hpp"
#include "services/cache/cache_folder.hpp"

namespace troupe::cli {

using namespace detail;

// Without a running head, these work on the folder that private nodes use.

int list_cache(const target& cluster, bool json) {
  listing table{"functions", {"FUNCTION", "VERSION", "RESULTS", "SIZE", "COMPUTED IN", "LAST USED"}};
  for (const cached_function& each : is_stopped(cluster) ? cache_folder{}.list()
                                                         : connect(cluster).ask<std::vector<cached_function>>(
                                                               port::cache, cache_listed{})) {
    const std::time_t used = each.used_ns / 1'000'000'000;
    table.add({each.function, each.version, std::to_string(each.results), format_bytes(each.bytes),
               duration_text(std::chrono::nanoseconds{each.duration_ns}),
               fmt::format("{:%F %T}", fmt::localtime(used))},
              {{"function", each.function},
               {"version", each.version},
               {"results", each.results},
               {"bytes", each.bytes},
               {"seconds", static_cast<double>(each.duration_ns) / 1e9},
               {"used", time_text(each.used_ns)}});
  }
  table.print(json);
  return 0;
}

int clear_cache(const target& cluster, const std::string& function) {
  std::int64_t results = 0;
  std::uint64_t bytes = 0;
  for (const cached_function& each : is_stopped(cluster) ? cache_folder{}.clear(function)
                                                         : connect(cluster).ask<std::vector<cached_function>>(
                                                               port::cache, cache_cleared{{}, function})) {
    results += each.results;
    bytes += each.bytes;
  }
  if (results == 0 && !function.empty())
    throw input_error{fmt::format("the cache has no result of '{}': see `troupe cache list`", function)};
  fmt::print("Dropped {} result{}, {}.\n", results, results == 1 ? "" : "s", format_bytes(bytes));
  return 0;
}

}  // namespace troupe::cli
