#include "core/flows/flow_table.hpp"

#include <algorithm>

#include "core/calls/call_codec.hpp"

namespace troupe::detail {

std::uint64_t flow_table::add(flow_source::definition&& what) {
  const std::uint64_t number = ++last_number_;
  flows_.try_emplace(number, calls_, last_number_, std::move(what));
  return number;
}

void flow_table::close(std::uint64_t number) {
  flows_.at(number).is_closed = true;
  erase_closed();
}

void flow_table::erase_closed() {
  for (auto each = flows_.begin(); each != flows_.end();) {
    const bool is_over = each->second.is_closed && each->second.source.is_idle();
    if (is_over) each->second.source.reset({});
    each = is_over ? flows_.erase(each) : std::next(each);
  }
}

void flow_table::abandon(const failure& cause) {
  for (auto& [number, each] : flows_) each.source.reset(cause);
}

bool flow_table::is_idle() const {
  return std::ranges::all_of(flows_, [](const auto& each) { return each.second.source.is_idle(); });
}

bool flow_table::receive(const frame& in, const std::vector<object>& objects) {
  if (flows_.empty()) return false;
  bool is_handled = true;
  if (in.kind == kind_of<token>) {
    token arrived = read_token(in, objects);
    // A worker may run stages for others, and flows of its own.
    is_handled = arrived.installation.creator == in.to;
    if (flow_source* const source = is_handled ? find(arrived.installation.serial) : nullptr)
      source->on(arrived);
  } else {
    is_handled =
        dispatch<stage_failed, reader_lost, stage_timed, gone>(*this, in) && in.kind != kind_of<gone>;
  }
  erase_closed();
  return is_handled;
}

void flow_table::on(endpoint, const stage_failed& message) {
  if (flow_source* const source = find(message.installation)) source->on(message);
}

void flow_table::on(endpoint, const reader_lost& message) {
  if (flow_source* const source = find(message.installation)) source->on_gone(message.reader, message.death);
}

void flow_table::on(endpoint, stage_timed message) {
  if (flow_source* const source = find(message.installation)) source->on(std::move(message));
}

void flow_table::on(endpoint from, const gone& message) {
  for (auto& [number, each] : flows_) each.source.on_gone(from, message);
}

flow_source* flow_table::find(std::uint64_t installation) {
  const auto found = std::ranges::find(flows_, installation,
                                       [](const auto& each) { return each.second.source.installation(); });
  return found == flows_.end() ? nullptr : &found->second.source;
}

}  // namespace troupe::detail
