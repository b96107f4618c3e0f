// What arrives from other processes: frames, values and HTTP requests.

#include <fmt/core.h>

#include "core/calls/call_codec.hpp"
#include "http/json_input.hpp"
#include "http/json_writer.hpp"
#include "http/request_parser.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/head.hpp"
#include "protocol/transport/direct_paths.hpp"
#include "targets.hpp"
#include "troupe/tensor.hpp"

namespace troupe::fuzz {
namespace {

using namespace detail;

struct specimen {
  std::int32_t count = 0;
  std::optional<double> ratio{};
  std::vector<std::string> words{};
  std::map<std::string, std::vector<std::uint8_t>> lists{};
  std::variant<bool, std::string, std::tuple<int, float>> choice{};
  tensor<float> grid{};
  std::vector<specimen> children{};
};

value written(const specimen& item) {
  return encode(item, large_values::on_heap);
}

specimen full_specimen() {
  return {7,
          0.5,
          {"a", "b"},
          {{"k", {1, 2}}},
          std::tuple{1, 2.F},
          tensor<float>::zeros({20, 30}),
          {{.count = 1}}};
}

struct recorder final : outbox {
  endpoint self() const override { return {node_id{1}, endpoint::first_program}; }
  void post(const frame& out) override { append_frame(sent, out); }
  void post_after(std::chrono::milliseconds, const frame&) override {}
  frame_bytes sent;
};

struct listener_to_all {
  void on(endpoint, const auto&) const {}
};

void read_frames(std::string_view input) {
  const frame_bytes aligned{input.begin(), input.end()};
  std::span<const char> rest{aligned};
  recorder out;
  object_table table{out};
  for (frame in; take_frame(rest, in);) {
    const std::vector<object> objects = table.import(in);
    if (in.kind == kind_of<call_message>) read_call(in, objects);
    if (in.kind == kind_of<reply_message>) read_reply(in, objects);
    const listener_to_all nobody;
    dispatch<resolved, lease_wanted, member_list_changed, job_submitted>(nobody, in, objects);
  }
}

std::vector<std::string> example_frames() {
  recorder out;
  object_table table{out};
  const object held = table.create({pack(1)});
  const std::vector<argument> arguments{{written(full_specimen())}, {pack(held)}};
  send_call(table, out.self(), {.serial = 1, .name = "work"}, arguments);
  send_reply(table, out.self(), {.serial = 1, .result = pack(held)});
  out.send(out.self(), lease_wanted{.label = "work"});
  out.send(out.self(), member_list_changed{.members = {{member{}}}});
  out.send(out.self(), job_submitted{.code = {.arguments = {"a"}}});
  return {{out.sent.begin(), out.sent.end()}};
}

constexpr endpoint far_worker{node_id{2}, endpoint::first_worker};

/// Gives its input a few bytes at a time.
struct replayed_connection final : direct_connection {
  explicit replayed_connection(std::string_view& input) : rest{input} {}

  send_log& log() override { return *sent; }
  bool is_open() const override { return true; }
  bool write(std::span<const char>) override { return true; }
  bool read(frame_bytes& into) override {
    std::ranges::copy(rest.substr(0, piece_bytes), std::back_inserter(into));
    return true;
  }

  static constexpr std::size_t piece_bytes = 61;
  std::string_view& rest;
  std::unique_ptr<send_log> sent{new send_log};
};

/// The input comes on a direct connection, and then again as what the peer's node resends.
void read_direct_stream(std::string_view input) {
  recorder out;
  direct_paths paths{out, {.bytes_per_acknowledgement = 100}};
  const auto deliver = [&](const frame& in) {
    invariant(in.from == far_worker, "a connection carries only its peer's frames");
    paths.try_send({in.kind, in.to, in.from, in.objects, in.body}, false);
  };
  const auto through_nodes = [&]<class Message>(const Message& message) {
    paths.receive({kind_of<Message>, far_worker, out.self(), {}, pack(message).bytes.span()}, deliver);
  };
  std::string_view rest = input;
  paths.add({.id = 1, .peer = far_worker}, std::make_unique<replayed_connection>(rest));
  through_nodes(direct_started{1});
  for (; !rest.empty(); rest.remove_prefix(std::min(rest.size(), replayed_connection::piece_bytes))) {
    paths.on_ready(far_worker, deliver);
    paths.flush();
  }
  through_nodes(direct_closed{1, input.size() % 16, buffer::copy_of(bytes_of(input))});
}

std::vector<std::string> example_direct_streams() {
  const std::uint64_t count = 8;
  const carried_object carried{};
  frame_bytes stream;
  for (const message_kind kind :
       {kind_of<call_message>, kind_of<direct_acknowledged>, kind_of<reply_message>})
    append_frame(stream,
                 {kind, far_worker, recorder{}.self(), {&carried, 1}, std::as_bytes(std::span{&count, 1})});
  return {{stream.begin(), stream.end()}};
}

void read_value(std::string_view input) {
  const value given{.bytes = buffer::copy_of(bytes_of(input)), .size = input.size()};
  describe(given);
  // What can be read can be written, and read again.
  decode<specimen>(written(decode<specimen>(given)));
}

std::vector<std::string> example_values() {
  return {std::string{written(specimen{}).bytes.text()}, std::string{written(full_specimen()).bytes.text()}};
}

void read_request(std::string_view input) {
  request_parser parser;
  for (boost::beast::error_code problem; !parser.is_done();) {
    input.remove_prefix(parser.put(boost::asio::const_buffer{input.data(), input.size()}, problem));
    if (problem || (input.empty() && !parser.is_done())) return;
  }
  static const route_signature route = [] {
    shape_table table;
    const std::vector inputs{table.add<specimen>(), table.add<int>()};
    return route_signature{"/", table.shapes, inputs, {"item", "n"}};
  }();
  dumped(json_of(route.shapes, route.inputs.front(), inputs_from(route, parser.request).front().constant));
}

std::vector<std::string> example_requests() {
  const std::string body =
      R"({"n": 1, "item": {"count": 2, "ratio": 1e3, "words": ["\u00e9"], "lists": {"k": [1]}, "choice": [1, 2], "grid": [[1, 2]], "children": []}})";
  return {"POST /?a=%20 HTTP/1.1\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body,
          "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" +
              fmt::format("{:x}\r\n{}\r\n0\r\n\r\n", body.size(), body)};
}

}  // namespace

const target frames{read_frames, example_frames};
const target direct_streams{read_direct_stream, example_direct_streams};
const target values{read_value, example_values};
const target requests{read_request, example_requests};

}  // namespace troupe::fuzz
