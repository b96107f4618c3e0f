#include "launch/job_reports.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/system.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t unstored_bytes_max = std::size_t{16} << 20;
/// The limit while the head is there, when only reports that need no receipt can pile up.
constexpr std::size_t unpaced_bytes_max = std::size_t{256} << 20;
/// Events have the lowest priority: past this backlog, only their totals are kept.
constexpr std::size_t room_for_events = std::size_t{8} << 20;
/// What keeping a report costs besides its body.
constexpr std::size_t report_bytes = 512;

}  // namespace

job_reports::report& job_reports::send(message_kind kind, buffer body) {
  const object_id reply{out_.self(), ++last_number_};
  report& sent = unstored_[reply.serial] = {report_bytes + body.size()};
  unstored_bytes_ += sent.bytes;
  const job_reported numbered{{}, static_cast<std::int64_t>(reply.serial), kind, std::move(body)};
  out_.send(out_.local(port::membership_agent), for_head(reply, port::jobs, numbered, wait_limit::endless));
  return sent;
}

bool job_reports::is_full() const {
  return unstored_bytes_ >= (has_head_ ? unpaced_bytes_max : unstored_bytes_max);
}

void job_reports::tell(const output_written& output) {
  int receipt = output.receipt;
  if (is_full()) {
    dropped_bytes_[output.name] += output.bytes.size();
  } else {
    report& sent = send(kind_of<output_written>, pack(output).bytes);
    if (has_head_) sent.receipt = std::exchange(receipt, -1);
  }
  give_receipt(receipt);
}

void job_reports::tell(const job_record_made& record) {
  if (!is_full()) send(kind_of<job_record_made>, pack(record).bytes);
}

void job_reports::tell(const job_presence& presence) {
  note_drops(presence.name);
  send_totals(presence.name);
  send(kind_of<job_presence>, pack(presence).bytes);
}

void job_reports::tell(const events_reported& events) {
  const event_batch& batch = events.batch;
  if (unstored_bytes_ < room_for_events) {
    send_totals(events.name);
    send(kind_of<events_reported>, pack(events).bytes).reply = batch.receipt;
    return;
  }
  held_events& held = held_totals_[events.name];
  for (const group_totals& each : batch.groups) held.groups.add(each);
  for (const metric_sample& each : batch.metrics) held.metrics.add(each);
  for (const call_failure& each : batch.failures) {
    if (held.first_failures.size() < job_failures_max) held.first_failures.emplace(each.group, each);
  }
  if (batch.activity) held.activities[batch.source] = *batch.activity;
  if (batch.receipt) answer(out_, batch.receipt, std::monostate{});
}

void job_reports::send_totals(const std::string& job) {
  auto held = held_totals_.extract(job);
  if (!held) return;
  const auto& [groups, metrics, first_failures, activities] = held.mapped();
  events_reported sums{held.key(), {.groups = groups.all(), .metrics = metrics.samples()}};
  for (const auto& [group, each] : first_failures) sums.batch.failures.push_back(each);
  send(kind_of<events_reported>, pack(sums).bytes);
  for (const auto& [worker, activity] : activities)
    send(kind_of<events_reported>,
         pack(events_reported{held.key(), {.source = worker, .activity = activity}}).bytes);
}

void job_reports::note_drops(const std::string& job) {
  const auto dropped = dropped_bytes_.extract(job);
  if (!dropped) return;
  const std::string note =
      fmt::format("\ntroupe: node {} dropped {} of output that the head could not take\n",
                  to_string(out_.self().node), format_bytes(dropped.mapped()));
  send(kind_of<output_written>,
       pack(output_written{dropped.key(), STDERR_FILENO, buffer{nullptr, bytes_of(note)}}).bytes);
}

void job_reports::give_receipt(int& receipt) {
  if (receipt >= 0) out_.send(out_.self(), output_stored{std::exchange(receipt, -1)});
}

void job_reports::on(endpoint, const resolved& message) {
  const auto stored = unstored_.extract(message.id.serial);
  if (!stored) return;
  unstored_bytes_ -= stored.mapped().bytes;
  give_receipt(stored.mapped().receipt);
  if (stored.mapped().reply) answer(out_, stored.mapped().reply, std::monostate{});
  if (unstored_bytes_ < room_for_events && !held_totals_.empty()) send_totals(held_totals_.begin()->first);
}

void job_reports::on(endpoint, const head_changed& message) {
  has_head_ = message.is_present;
  for (auto& [number, each] : unstored_) give_receipt(each.receipt);
  while (!dropped_bytes_.empty()) note_drops(dropped_bytes_.begin()->first);
}

}  // namespace troupe::detail
