#include "core/compiled_dags/compiled_dag_table.hpp"

#include <algorithm>

#include "core/calls/call_codec.hpp"

namespace troupe::detail {

std::uint64_t compiled_dag_table::add(compiled_dag_driver::definition&& what) {
  const std::uint64_t number = ++last_number_;
  compiled_dags_.try_emplace(number, calls_, last_number_, std::move(what));
  return number;
}

void compiled_dag_table::close(std::uint64_t number) {
  compiled_dags_.at(number).is_closed = true;
  erase_closed();
}

void compiled_dag_table::erase_closed() {
  for (auto each = compiled_dags_.begin(); each != compiled_dags_.end();) {
    const bool is_over = each->second.is_closed && each->second.source.is_idle();
    if (is_over) each->second.source.reset({});
    each = is_over ? compiled_dags_.erase(each) : std::next(each);
  }
}

void compiled_dag_table::abandon(const failure& cause) {
  for (auto& [number, each] : compiled_dags_) each.source.reset(cause);
}

bool compiled_dag_table::is_idle() const {
  return std::ranges::all_of(compiled_dags_, [](const auto& each) { return each.second.source.is_idle(); });
}

bool compiled_dag_table::receive(const frame& in, const std::vector<object>& objects) {
  if (compiled_dags_.empty()) return dispatch<compiled_dags_tick>(*this, in);
  bool is_handled = true;
  if (in.kind == kind_of<token>) {
    token arrived = read_token(in, objects);
    // A worker may both run stages for other callers and drive compiled DAGs of its own.
    is_handled = arrived.installation.creator == in.to;
    if (compiled_dag_driver* const source = is_handled ? find(arrived.installation.serial) : nullptr)
      source->on(arrived), tick_.arm();
  } else if (in.kind == kind_of<cause_wanted>) {
    const auto question = unpack<cause_wanted>(in);
    const compiled_dag_driver* const source = driver_of(question.point);
    if (source) answer(calls_.objects().out(), question.reply, *source->cause_of(question.point.id));
    is_handled = source != nullptr;
  } else if (in.kind == kind_of<wait_probed>) {
    const auto question = unpack<wait_probed>(in);
    const compiled_dag_driver* const source = driver_of(question.point);
    if (auto held_up = source ? source->blockage_of(question.point.id) : std::nullopt)
      calls_.objects().send(in.from, wait_explained{question, std::move(*held_up)});
    is_handled = source != nullptr;
  } else {
    is_handled = dispatch<stage_failed, reader_lost, stage_timed, compiled_dags_tick, gone>(*this, in) &&
                 in.kind != kind_of<gone>;
  }
  erase_closed();
  return is_handled;
}

const compiled_dag_driver* compiled_dag_table::driver_of(const wait_point& point) const {
  for (const auto& [number, each] : compiled_dags_) {
    if (point.kind == wait_kind::result && each.source.cause_of(point.id)) return &each.source;
  }
  return nullptr;
}

void compiled_dag_table::on(endpoint, const compiled_dags_tick&) {
  tick_.fired();
  for (auto& [number, each] : compiled_dags_) each.source.tell_finished();
}

void compiled_dag_table::on(endpoint, const stage_failed& message) {
  if (compiled_dag_driver* const source = find(message.installation)) source->on(message);
}

void compiled_dag_table::on(endpoint, const reader_lost& message) {
  if (compiled_dag_driver* const source = find(message.installation))
    source->on_gone(message.reader, message.death);
}

void compiled_dag_table::on(endpoint, stage_timed message) {
  if (compiled_dag_driver* const source = find(message.installation)) source->on(std::move(message));
  tick_.arm();
}

void compiled_dag_table::on(endpoint from, const gone& message) {
  for (auto& [number, each] : compiled_dags_) each.source.on_gone(from, message);
}

compiled_dag_driver* compiled_dag_table::find(std::uint64_t installation) {
  const auto found = std::ranges::find(compiled_dags_, installation,
                                       [](const auto& each) { return each.second.source.installation(); });
  return found == compiled_dags_.end() ? nullptr : &found->second.source;
}

}  // namespace troupe::detail
