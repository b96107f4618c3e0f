#include "collectives/member.hpp"

#include <fmt/ranges.h>

#include "base/fork.hpp"
#include "collectives/causes.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail {
namespace {

/// `troupe explain` cannot see who a member waits for, and would call a wait without a limit stuck.
constexpr std::chrono::nanoseconds wait_slice = 1h;

deadline deadline_of(const time_limit& limit) {
  if (limit && !(limit->count() >= 0))
    throw input_error{fmt::format("a timeout must be 0 or more, not {}", limit->count())};
  return deadline_after(limit ? to_timeout(*limit) : timeout{});
}

/// The same text on every member, or none if all made the same call.
std::optional<std::string> mismatch_in(const round_parts& first) {
  const auto expected = decode<std::string>(first.front().at(0));
  for (std::size_t rank = 1; rank < first.size(); ++rank) {
    if (const auto found = decode<std::string>(first[rank].at(0)); found != expected)
      return fmt::format("member 0 of the group called {}, but member {} called {}", expected, rank, found);
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<group_member> make_member(const group_ticket& ticket) {
  if (ticket.rank < 0 || ticket.rank >= ticket.size)
    throw input_error{fmt::format("a group of {} has no rank {}", ticket.size, ticket.rank)};
  return std::make_shared<group_member>(ticket);
}

void leave_group(group_member& member) {
  member.leave();
}

group_member::~group_member() {
  try {
    // The end of a call is announced by the coordinator, which knows why it ended.
    if (!ticket_.ends_with_call && !is_forked()) leave();
  } catch (const error&) {
    // The session has ended, which the others hear anyway.
  }
}

void group_member::leave() {
  const std::lock_guard lock{in_use_};
  if (box_)
    groups_->with([&](auto& all) { all.mailboxes.close(*box_, member_that(ticket_.rank, "has left")); });
}

collective::collective(group_member& member, const std::string& call, const time_limit& limit)
    : member_{member}, call_{call}, limit_{limit}, until_{deadline_of(limit)} {}

void collective::run(group_member& member, const std::string& call, const time_limit& limit,
                     function_ref<value(const collective&)> first,
                     function_ref<void(collective&, const std::vector<value>&)> rest) {
  refuse_if_forked();
  const std::unique_lock lock{member.in_use_, std::try_to_lock};
  if (!lock) throw input_error{fmt::format("{} was called while another thread uses the group", call)};
  collective own{member, call, limit};
  own.join();
  std::optional<std::string> mismatch;
  try {
    own.await_mailbox();
    own.send(round_parts(own.size(), {encode(call, large_values::on_heap), first(own)}));
    round_parts arrived = own.receive();
    mismatch = mismatch_in(arrived);
    std::vector<value> parts;
    for (std::vector<value>& each : arrived) parts.push_back(std::move(each.at(1)));
    if (!mismatch) rest(own, parts);
  } catch (...) {
    own.close(member_failed(own.rank(), current_failure(call, this_node())));
    throw;
  }
  if (mismatch) throw input_error{*mismatch};
}

void collective::pipeline(std::size_t count, function_ref<round_parts(std::size_t)> make,
                          function_ref<void(std::size_t, const round_parts&)> use) {
  if (count > 0) send(make(0));
  for (std::size_t round = 0; round < count; ++round) {
    if (round + 1 < count) send(make(round + 1));
    use(round, receive());
  }
}

buffer collective::read(const value& part, int from) try {
  return decode<buffer>(part.blob ? get_value(put_value(part), time_left()) : part);
} catch (const timeout_error&) {
  time_out(fmt::format("the data of member {}", from));
} catch (const object_lost_error& lost) {
  fail(member_that(from, fmt::format("died with its node: {}", lost.what()), failure_kind::actor_died));
}

void collective::join() {
  if (member_.box_) return;
  member_.groups_.emplace().with([&](auto& all) { member_.box_ = all.mailboxes.open(member_.ticket_); });
}

void collective::send(round_parts parts) {
  with_mailbox([&](group_mailboxes& all, group_mailbox& box) { all.send_round(box, std::move(parts)); });
}

round_parts collective::receive() {
  await_mailbox();
  round_parts parts;
  with_mailbox([&](group_mailboxes&, group_mailbox& box) { parts = box.take_round(); });
  return parts;
}

void collective::await_mailbox() {
  object signal;
  with_mailbox([&](group_mailboxes& all, group_mailbox& box) { signal = all.signal_of(box); });
  while (wait_for({&signal, 1}, 1, std::min(time_left().value_or(wait_slice), wait_slice)).empty()) {
    if (steady::now() < until_) continue;
    std::string awaited;
    with_mailbox([&](group_mailboxes&, const group_mailbox& box) {
      if (box.is_ready()) return;
      awaited = box.is_formed ? fmt::format("member {}", fmt::join(box.missing(), " and ")) : "all to join";
    });
    if (!awaited.empty()) time_out(awaited);
  }
}

void collective::with_mailbox(function_ref<void(group_mailboxes&, group_mailbox&)> use) {
  member_.groups_->with([&](auto& all) {
    if (member_.box_->closed) throw_failure(*member_.box_->closed);
    use(all.mailboxes, *member_.box_);
  });
}

void collective::close(const failure& cause) {
  member_.groups_->with([&](auto& all) { all.mailboxes.close(*member_.box_, cause); });
}

void collective::fail(const failure& cause) {
  close(cause);
  throw_failure(cause);
}

void collective::time_out(std::string_view awaited) {
  fail(member_that(rank(), fmt::format("waited {:g} s in {} for {}", limit_->count(), call_, awaited),
                   failure_kind::timeout));
}

timeout collective::time_left() const {
  if (until_ == never) return {};
  return std::max<std::chrono::nanoseconds>(until_ - steady::now(), 0ns);
}

}  // namespace troupe::detail
