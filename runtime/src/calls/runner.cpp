#include "calls/runner.hpp"

#include <algorithm>

namespace troupe::detail {

/// Collects the timings of one run. It holds no result, so each is freed once its last reader has it.
class runner::run final : public listener {
public:
  run(object_table& objects, std::shared_ptr<const routine_prepared> prepared, object_id reply)
      : objects_{objects},
        prepared_{std::move(prepared)},
        reply_{reply},
        timings_(prepared_->steps.steps.size()) {
    serials_.reserve(timings_.size());
    report_if_done();
  }

  void expect(const object& result) { serials_.push_back(result->id.serial); }

  void on_resolved(const object& done) override {
    const auto step = std::ranges::lower_bound(serials_, done->id.serial) - serials_.begin();
    timings_[static_cast<std::size_t>(step)] = timing_in(*done);
    ++finished_;
    report_if_done();
  }

private:
  void report_if_done() {
    if (finished_ == timings_.size()) answer(objects_.out(), reply_, timings_);
  }

  object_table& objects_;
  std::shared_ptr<const routine_prepared> prepared_;  ///< Its calls borrow their labels from it.
  object_id reply_;
  std::vector<call_timing> timings_;
  std::vector<std::uint64_t> serials_;  ///< Of each step's result, and so ascending.
  std::size_t finished_ = 0;
};

void runner::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    if (!dispatch<routine_prepared, routine_started, unreferenced>(*this, in, objects))
      calls_.receive(in, objects);
  }
  calls_.release_dropped();
}

void runner::on(endpoint, routine_prepared message) {
  const object_id id = message.id;
  routines_.emplace(id, std::make_shared<routine_prepared>(std::move(message)));
}

void runner::on(endpoint from, routine_started message) {
  const auto prepared = routines_.at(message.id);
  const call_origin origin{from, prepared->job, message.depth};
  const auto progress = std::make_shared<run>(objects_, prepared, message.timings);

  std::vector<argument> slots = std::move(message.inputs);
  for (const step& each : prepared->steps.steps) {
    call what = each.what;
    for (const auto& [position, slot] : each.wires) what.arguments[position] = slots[slot];
    const object result = calls_.submit(std::move(what), origin, each.label);
    progress->expect(result);
    objects_.listen(result, progress);
    slots.push_back({.awaited = result});
  }

  for (std::size_t i = 0; i < message.outputs.size(); ++i) {
    const argument& source = slots[prepared->steps.outputs[i]];
    objects_.listen(source.awaited ? source.awaited : objects_.create({source.constant}),
                    [this, from, reply = message.outputs[i]](const object& done) {
                      objects_.send(from, resolved{reply, done->result});
                    });
  }
}

void runner::on(endpoint, const unreferenced& message) {
  routines_.erase(message.id);
}

}  // namespace troupe::detail
