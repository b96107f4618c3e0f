#include "joins.hpp"

#include <fmt/core.h>

#include "membership/membership.hpp"
#include "world.hpp"

namespace troupe::simulation {
namespace {

constexpr duration starting_time = 1min;
constexpr duration network_delay = 500us;
constexpr node_id head_id{1};

class joining_cluster final : public outbox, membership::environment_hooks {
public:
  std::uint64_t messages = 0;
  std::size_t joined = 0;
  world time{0, false};

  void start(node_id node) {
    send_from(node,
              join_wanted{{service_at(node, port::head_caller), 1}, {.id = node, .head = node == head_id}});
  }

  endpoint self() const override { return service_at(head_id, port::membership); }
  deadline now() const override { return time.now(); }
  void post_after(std::chrono::milliseconds delay, const frame& out) override {
    time.after(delay, [this, bytes = copy_frame(out)] { head_.receive(view_frame(bytes)); });
  }

  /// Answers as the node would.
  void post(const frame& out) override {
    if (out.kind == kind_of<watch>) return;
    ++messages;
    const node_id node = out.to.node;
    if (out.kind == kind_of<member_list_changed>) return send_from(node, unpack<member_list_seen>(out));
    if (has_dialled_.insert(node).second) return send_from(node, join_finished{{out.to, 2}});
    ++joined;
  }

private:
  template <class Message>
  void send_from(node_id node, const Message& message) {
    ++messages;
    time.after(network_delay, [this, node, body = pack(message)] {
      head_.receive(
          {kind_of<Message>, service_at(node, port::membership_agent), self(), {}, body.bytes.span()});
    });
  }

  std::vector<record> remembered() override { return {}; }
  void remember(const record&) override {}
  void forget(node_id) override { throw violation{"expected that no node is lost"}; }
  bool has_ended(const member&) override { return false; }
  void on_states(function_ref<std::vector<member_status>()>) override {}
  void replace_head() override { throw violation{"expected that the head stays"}; }

  std::set<node_id> has_dialled_;
  membership head_{*this, *this};
};

}  // namespace

void run_joins(std::size_t node_count) {
  joining_cluster nodes;
  for (std::uint32_t id = 1; id <= node_count; ++id) {
    const duration delay = id == 1 ? 0s : 1s + duration{nodes.time.below(starting_time.count())};
    nodes.time.after(delay, [&nodes, id] { nodes.start(node_id{id}); });
  }
  while (nodes.time.step()) {
  }
  require(nodes.joined == node_count, "every node joins");
  fmt::print(R"({{"nodes": {}, "at_the_head_for_each": {}, "simulated_seconds": {}}})"
             "\n",
             node_count, nodes.messages / node_count, nodes.time.now().time_since_epoch() / 1s);
  require(nodes.messages <= 100 * node_count, "a join costs the head at most 100 messages");
}

}  // namespace troupe::simulation
