#include "world.hpp"

#include "trace.hpp"

namespace troupe::simulation {

void queue::deliver_first() {
  if (frames.empty()) return;
  const frame_bytes bytes = std::move(frames.front());
  frames.pop_front();
  deliver(view_frame(bytes));
}

duration world::about(duration typical) {
  const auto spread = static_cast<std::uint64_t>(typical.count()) * (one_in(30) ? 200 : 2);
  return duration{below(spread + 1)};
}

void world::after(duration delay, std::function<void()> action) {
  events_.push({now_ + delay, ++scheduled_, std::move(action)});
}

void world::trace(const frame& out) const {
  if (prints_frames_) print_frame(now_, out);
}

void world::send(queue& through, const frame& out) {
  if (out.kind != kind_of<stream_piece>) trace(out);
  through.frames.push_back(copy_frame(out));
  through.last_arrival = std::max(through.last_arrival, now_ + about(through.typical_delay));
  after(through.last_arrival - now_, [&through] { through.deliver_first(); });

  // The head's answers about jobs hold the time of day.
  const bool has_wall_clock = out.from == service_at(out.from.node, port::jobs);
  const std::string_view bytes{through.frames.back().data(),
                               has_wall_clock ? 0 : through.frames.back().size()};
  digest_ = mix_bits(digest_ + std::hash<std::string_view>{}(bytes) +
                     static_cast<std::uint64_t>(now_.time_since_epoch().count()));
}

bool world::step() {
  if (events_.empty()) return false;
  const event next = events_.top();
  events_.pop();
  now_ = next.at;
  ++steps_;
  next.action();
  return true;
}

}  // namespace troupe::simulation
