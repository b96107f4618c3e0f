#include "scenes/scene.hpp"

namespace troupe::detail::dag {

void mark_states(scene& drawn, bool is_running) {
  using enum progress;
  std::vector<std::vector<std::size_t>> inputs(drawn.boxes.size());
  for (const arrow& each : drawn.arrows) inputs[each.to].push_back(each.from);

  for (std::size_t index = 0; box & each : drawn.boxes) {
    const std::vector<std::size_t>& own_inputs = inputs[index++];
    if (each.ran && each.ran->failures > 0) {
      each.state = failed;
    } else if (each.ran && each.ran->calls > 0) {
      // A stage of a dataset has finished some tasks, and may have more.
      each.state = is_running && !is_call(each.shown.kind) ? under_way : done;
    } else if (is_call(each.shown.kind)) {
      each.state = is_running ? under_way : skipped;
      for (const std::size_t input : own_inputs) {
        const progress before = drawn.boxes[input].state.value_or(done);
        if (before == failed || before == skipped) each.state = skipped;
        if (before != done && each.state == under_way) each.state = waiting;
      }
    }
  }
}

}  // namespace troupe::detail::dag
