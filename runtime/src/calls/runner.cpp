#include "calls/runner.hpp"

#include <algorithm>

namespace troupe::detail {

/// Collects the timings of one run. It holds no result, so each is freed once its last reader has it.
class runner::run final : public listener {
public:
  run(object_table& objects, std::shared_ptr<kept_routine> routine, object_id reply)
      : objects_{objects}, routine_{std::move(routine)}, reply_{reply}, timings_(routine_->last_runs.size()) {
    serials_.reserve(timings_.size());
    report_if_done();
  }

  void expect(const object& result) {
    serials_.push_back(result->id.serial);
    results_.push_back(result);
  }

  void cancel(caller& calls) const {
    for (const std::weak_ptr<cell>& each : results_) {
      if (const object result = each.lock()) calls.cancel(result);
    }
  }

  void on_resolved(const object& done) override {
    const auto step =
        static_cast<std::size_t>(std::ranges::lower_bound(serials_, done->id.serial) - serials_.begin());
    const call_timing& timing = timings_[step] = timing_in(*done);
    routine_->last_runs[step] = {timing.node, timing.result_bytes > inline_bytes_max};
    ++finished_;
    report_if_done();
  }

private:
  void report_if_done() {
    if (finished_ == timings_.size()) answer(objects_.out(), reply_, timings_);
  }

  object_table& objects_;
  std::shared_ptr<kept_routine> routine_;  ///< Its calls borrow their labels from it.
  object_id reply_;
  std::vector<call_timing> timings_;
  std::vector<std::uint64_t> serials_;  ///< Of each step's result, and so ascending.
  std::vector<std::weak_ptr<cell>> results_;
  std::size_t finished_ = 0;
};

void runner::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    const bool is_lineage = dispatch<lineage_recorded, unreferenced>(lineage_, in, objects);
    const bool is_own = dispatch<routine_started, routine_prepared, call_inherited, value_lost,
                                 result_cancelled, wait_probed, unreferenced>(*this, in, objects);
    if (!is_lineage && !is_own) calls_.receive(in, objects);
  }
  calls_.release_dropped();
}

void runner::on(endpoint, routine_prepared message) {
  const object_id id = message.id;
  std::vector<kept_routine::last_run> none_yet(message.steps.steps.size());
  routines_.emplace(id,
                    std::make_shared<kept_routine>(kept_routine{std::move(message), std::move(none_yet)}));
}

void runner::on(endpoint from, routine_started message) {
  const auto routine = routines_.at(message.id);
  const auto& [prepared, last_runs] = *routine;
  const call_origin origin{from, prepared.job, message.depth};
  const auto progress = std::make_shared<run>(objects_, routine, message.timings);

  std::vector<argument> slots = std::move(message.inputs);
  for (std::size_t index = 0; const step& each : prepared.steps.steps) {
    call what = each.what;
    if (last_runs[index++].had_large_result && each.follows)
      what.needs.near = last_runs.at(*each.follows).node;
    for (const auto& [position, slot] : each.wires) what.arguments[position] = slots[slot];
    const object result = calls_.submit(std::move(what), origin, each.label);
    progress->expect(result);
    objects_.listen(result, progress);
    slots.push_back({.awaited = result});
  }

  for (std::size_t i = 0; i < message.outputs.size(); ++i) {
    const argument& source = slots[prepared.steps.outputs[i]];
    owe(message.outputs[i],
        {from, source.awaited ? source.awaited : objects_.create({source.constant}), progress});
  }
}

void runner::owe(const object_id& id, debt owed) {
  const object result = owed.result;
  owed_.emplace(id, std::move(owed));
  objects_.listen(result, [this, id](const object& done) {
    objects_.send(owed_.extract(id).mapped().to, resolved{id, done->result});
  });
}

void runner::on(endpoint from, const call_inherited& message) {
  if (const auto found = owed_.find(message.id); found != owed_.end()) {
    found->second.to = from;
  } else if (message.will) {
    will left = decode<will>(*message.will);
    std::vector<object>& parts = inherited_[left.call];
    if (parts.empty()) parts = lineage_.run(std::move(left.how), message.id.creator);
    const object wanted = parts.at(left.part);
    objects_.listen(wanted, [this, call = left.call](const object&) { inherited_.erase(call); });
    owe(message.id, {from, wanted, nullptr});
  } else {
    objects_.send(from, resolved{message.id, failed_with(message.loss)});
  }
}

void runner::on(endpoint from, const value_lost& message) {
  owe(message.reply, {from, lineage_.recover(message.lineage, message.part), nullptr});
}

void runner::on(endpoint, const result_cancelled& message) {
  const auto found = owed_.find(message.id);
  if (found == owed_.end()) return;
  const debt owed = found->second;
  if (owed.part_of) return owed.part_of->cancel(calls_);
  calls_.cancel(owed.result);
}

void runner::on(endpoint from, const wait_probed& message) {
  const auto found = owed_.find(message.point.id);
  if (found == owed_.end() || message.point.kind != wait_kind::result) return;
  if (auto held_up = calls_.blockage_of({&found->second.result, 1})) {
    objects_.send(from, wait_explained{message, std::move(*held_up)});
  }
}

void runner::on(endpoint, const unreferenced& message) {
  routines_.erase(message.id);
}

}  // namespace troupe::detail
