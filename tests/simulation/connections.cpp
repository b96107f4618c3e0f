#include "connections.hpp"

namespace troupe::simulation {
namespace {

void notify(const socket_end& ready) {
  // The process may detach while it is being told.
  if (const std::function<void()> tell = ready.on_ready) tell();
}

void break_soon(world& time, socket_end& end) {
  time.after(time.about(200us), [&end] {
    end.is_broken = true;
    notify(end);
  });
}

class simulated_connection final : public direct_connection {
public:
  simulated_connection(world& time, socket_end& own) : world_{time}, own_{own} {}
  simulated_connection(simulated_connection&&) = delete;
  ~simulated_connection() override {
    own_.on_ready = nullptr;
    break_soon(world_, *own_.other);
  }

  send_log& log() override { return *own_.log; }
  bool is_open() const override { return own_.is_open; }

  bool write(std::span<const char> bytes) override {
    const std::size_t cut = world_.below(bytes.size() + 1);
    for (const std::span<const char> piece : {bytes.first(cut), bytes.subspan(cut)})
      world_.send(own_.other->arriving, {.kind = kind_of<stream_piece>, .body = std::as_bytes(piece)});
    return !own_.is_broken;
  }

  bool read(frame_bytes& into) override {
    if (own_.is_open) std::ranges::copy(std::exchange(own_.unread, {}), std::back_inserter(into));
    return !own_.is_broken;
  }

private:
  world& world_;
  socket_end& own_;
};

bool is_between_far_processes(const frame& message) {
  return message.from.node != message.to.node && !message.from.is_service() && !message.to.is_service() &&
         message.kind != kind_of<watch> && message.kind != kind_of<direct_started>;
}

}  // namespace

std::uint64_t connections::open() {
  socket_end& first = ends_.emplace_back();
  socket_end& second = ends_.emplace_back();
  first.other = &second;
  second.other = &first;
  for (socket_end* const each : {&first, &second}) {
    const auto arrive = [each](const frame& piece) {
      std::ranges::transform(piece.body, std::back_inserter(each->unread),
                             [](std::byte next) { return static_cast<char>(next); });
      notify(*each);
    };
    each->arriving = {arrive, world_.about(200us)};
    if (world_.one_in(4)) world_.after(world_.about(3ms), [this, each] { break_soon(world_, *each); });
  }
  return ends_.size() / 2 - 1;
}

std::unique_ptr<direct_connection> connections::attach(const direct_granted& terms,
                                                       std::function<void()> on_ready) {
  socket_end& own = end_of(terms);
  own.on_ready = std::move(on_ready);
  // The handshake needs both processes.
  if (own.other->on_ready) {
    for (socket_end* const each : {&own, own.other}) {
      world_.after(world_.about(200us), [each] {
        each->is_open = true;
        notify(*each);
      });
    }
  }
  return std::make_unique<simulated_connection>(world_, own);
}

void order_check::on_sent(const frame& out) {
  if (is_between_far_processes(out)) streams_[{out.from, out.to}].under_way.push_back(copy_frame(out));
}

void order_check::on_delivered(const frame& in) {
  if (!is_between_far_processes(in)) return;
  stream& between = streams_[{in.from, in.to}];
  if (in.kind == kind_of<gone>) {
    require(between.under_way.empty() || between.is_gone || unpack<gone>(in).with_node,
            "a process's last frames arrive before its gone");
    between.is_gone = true;
    return;
  }
  require(!between.is_gone, "no frame arrives after its sender's gone");
  require(!between.under_way.empty() && between.under_way.front() == copy_frame(in),
          "frames arrive once each, in the order sent");
  between.under_way.pop_front();
}

}  // namespace troupe::simulation
