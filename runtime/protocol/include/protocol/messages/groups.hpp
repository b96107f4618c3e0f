#pragma once

// Every call belongs to a group, whose totals count it even if its own event is dropped. The head stores
// these structs, so a change to them is a new version of its schema.

#include <map>
#include <span>

#include "base/ids.hpp"
#include "base/metrics/duration_histogram.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

enum class event_kind : std::uint8_t { task, method, span, actor, deployment, put, wait, worker_start };

/// Whether the job's totals by function and its timeline list such events.
constexpr bool is_timeline_kind(event_kind kind) {
  return kind <= event_kind::span;
}

const char* name_of(event_kind kind);
const char* name_of(call_state state);

/// Times are since the Unix epoch: `started_ns` by the worker's clock, and the others by the caller's.
///
/// A worker reports what only it knows, such as a constructor's run, in a second event without
/// `submitted_ns`.
struct call_event {
  object_id id{};  ///< None for a span, a wait and a worker's start.
  object_id parent{};
  object_id last_input{};  ///< The argument that was ready last, or the result that ended a wait.
  group_id group{};
  group_id last_input_group{};
  std::int64_t submitted_ns = 0;
  std::int64_t ready_ns = 0;
  std::int64_t started_ns = 0;   ///< 0 if no worker answered.
  std::int64_t duration_ns = 0;  ///< From its submission, if no worker answered.
  std::int64_t retried_ns = 0;   ///< Of earlier attempts.
  std::int64_t waited_ns = 0;    ///< These three are parts of its duration, as in `call_phases`.
  std::uint32_t fetch_us = 0;
  std::uint32_t setup_us = 0;
  endpoint worker{};
  std::uint64_t result_bytes = 0;
  std::uint32_t attempts = 0;
  call_state state{};
  std::array<std::uint8_t, 3> unused{};

  std::int64_t ended_ns() const { return (started_ns > 0 ? started_ns : submitted_ns) + duration_ns; }
  /// Leaves out what the worker would have had to load for any first call.
  std::int64_t run_ns() const {
    return started_ns > 0 ? std::max<std::int64_t>(duration_ns - std::int64_t{1000} * setup_us, 0) : 0;
  }
  /// Leaves out its waits for other calls too.
  std::int64_t work_ns() const { return std::max<std::int64_t>(run_ns() - waited_ns, 0) + retried_ns; }
  std::int64_t queued_ns() const {
    return started_ns > 0 && ready_ns > 0 ? std::max<std::int64_t>(started_ns - ready_ns - retried_ns, 0) : 0;
  }
};

enum class link_role : std::uint64_t {
  argument,
  callee,
  after,
  nested,    ///< From a ref or a handle inside an argument.
  returned,  ///< From a ref or a handle inside the result.
  started,   ///< From the parent. Events have it as `parent`.
  alias,     ///< From another id of the result: an item, a part, or a DAG's output.
};

struct call_link {
  object_id from{};
  object_id to{};
  group_id from_group{};
  link_role role{};
};

/// A list that is encoded as its bytes, which is what makes recording cheap.
template <class Item>
struct packed_list : std::vector<Item> {
  static_assert(std::has_unique_object_representations_v<Item>);
};
static_assert(sizeof(call_event) == 144 && sizeof(call_link) == 48);

struct group_edge {
  group_id from{};
  link_role role{};
  std::int64_t count = 0;
  std::uint64_t bytes = 0;
};

/// A job has at most so many groups of calls. Further ones count as `other_groups`.
inline constexpr std::size_t groups_max = 10'000;
inline constexpr group_id other_groups{1};

/// `parent` matters only by its function's name, which keeps the groups of a recursion few.
group_id group_of(event_kind kind, std::string_view name, std::string_view site, std::string_view scope);
group_id within(group_id group, group_id parent);

/// A process that knows a group only by its id sends totals without a name.
struct group_totals {
  group_id id{};
  event_kind kind{};
  std::string name{};
  std::string site{};
  std::string scope{};
  double cpus = 0;  ///< What each call reserves.

  std::int64_t submitted = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
  std::int64_t not_run = 0;
  std::int64_t retries = 0;
  std::int64_t run_ns = 0;
  std::int64_t waited_ns = 0;
  std::int64_t queued_ns = 0;
  std::uint64_t result_bytes = 0;
  std::int64_t first_ns = INT64_MAX;  ///< The first submission.
  duration_histogram durations{};     ///< Of each call's `work_ns`.
  std::vector<node_id> nodes{};       ///< Sorted.
  std::vector<group_edge> edges{};    ///< Those that lead here, sorted by `from` and `role`.
  /// A few calls that are never dropped: the first, the slowest, the first to fail and the last.
  packed_list<call_event> notable{};
  std::int64_t interrupted = 0;  ///< The process that made them died first.

  /// Waits and workers' starts make only three groups, which a job's limit must not crowd out.
  bool is_always_kept() const { return kind == event_kind::wait || kind == event_kind::worker_start; }
  std::int64_t ended() const { return succeeded + failed + cancelled + not_run + interrupted; }
  std::int64_t unfinished() const { return std::max<std::int64_t>(submitted - ended(), 0); }
  std::int64_t work_ns() const { return std::max<std::int64_t>(run_ns - waited_ns, 0); }
  void add(const group_totals& more);
  /// Adds a call's figures, but neither its state nor the event itself.
  void add_run(const call_event& call);
  void add_node(node_id node);
  group_edge& edge_from(group_id from, link_role role);
  /// Drops the calls that are not notable any more. Returns how long a call must run to be among the slowest.
  std::int64_t trim_notable();
};

/// Where the groups past a job's limit are counted.
group_totals totals_of_others();

/// Sums the totals of many reports.
class group_table {
public:
  void add(const group_totals& more);
  std::vector<group_totals> all() const { return groups_; }

private:
  std::map<group_id, std::size_t> positions_;
  std::vector<group_totals> groups_;
};

}  // namespace troupe::detail

template <class Item>
struct troupe::codec<troupe::detail::packed_list<Item>> {
  static detail::buffer encode(const detail::packed_list<Item>& items) {
    // The list outlives its encoding, so it is not copied.
    return detail::buffer{nullptr, std::as_bytes(std::span<const Item>{items})};
  }
  static detail::packed_list<Item> decode(const detail::buffer& bytes) {
    detail::packed_list<Item> items;
    // Encoded bytes start on a word.
    const auto* const first = reinterpret_cast<const Item*>(bytes.data());
    items.assign(first, first + bytes.size() / sizeof(Item));
    return items;
  }
};
