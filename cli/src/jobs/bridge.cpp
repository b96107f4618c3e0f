// Stands in for a node beside a program, and carries its frames to the head over one link after another.

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "admin/connect.hpp"
#include "commands.hpp"
#include "links/peer_links.hpp"
#include "links/tunnel_end.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr int program_wait_ms = 10'000;
/// A link may break during a handshake, and whoever replaces the credentials gets theirs a moment later.
constexpr int refusals_max = 6;
constexpr auto redialling_interval = 500ms;

template <class Message>
void pass(frame_handler to, endpoint sender, endpoint receiver, const Message& message) {
  to({kind_of<Message>, sender, receiver, {}, pack(message).bytes.span()});
}

/// The head cannot read the program's files, so it fetches them from here.
class code_server {
public:
  bool operator()(const frame& in, frame_handler to_node, frame_handler) {
    if (in.kind == kind_of<bundle_piece_wanted>) {
      const auto wanted = unpack<bundle_piece_wanted>(in);
      const auto found = offered_->find(wanted.hash);
      pass(to_node, in.to, in.from,
           found != offered_->end() ? found->second.piece(wanted) : bundle_piece{wanted.hash, wanted.offset});
      return true;
    }
    if (in.kind != kind_of<job_opened>) return false;
    auto opened = unpack<job_opened>(in);
    opened.code.folder.clear();
    if (opened.code.command.empty()) opened.code.executable = offer(fmt::format("/proc/{}/exe", opened.pid));
    for (const std::filesystem::path each : std::exchange(opened.library_paths, {}))
      opened.code.libraries.push_back({each.filename(), offer(each)});
    pass(to_node, in.from, in.to, opened);
    return true;
  }

private:
  shipped_file offer(const std::filesystem::path& file) {
    bundle_source source{file};
    shipped_file identity = source.identify();
    offered_->emplace(identity.hash, std::move(source));
    return identity;
  }

  std::shared_ptr<std::map<std::string, bundle_source>> offered_ =
      std::make_shared<std::map<std::string, bundle_source>>();
};

class bridge {
public:
  explicit bridge(const target& cluster) : cluster_{resolve(cluster)} {}

  /// Says on standard output where the program finds this.
  void begin() {
    const attachment_granted granted = dial(true);
    const node_id name = random_node_id();
    const descriptor listener = listen_locally(socket_name(service_at(name, port::router)));
    fmt::print("ready {}\n", static_cast<std::uint32_t>(name));
    std::fflush(stdout);

    pollfd arrival{listener.get(), POLLIN, 0};
    poll(&arrival, 1, program_wait_ms);
    descriptor socket = accept_locally(listener);
    descriptor rings;
    descriptor store = shared_memory("troupe-store", granted.store_bytes);
    const auto said = socket ? receive_greeting(socket, rings, program_wait_ms) : std::nullopt;
    if (!said || !send_greeting(socket, {protocol_version, granted.program}, store) ||
        said->version != protocol_version)
      _exit(1);
    end_.emplace(tunnel_end::side::program,
                 std::make_unique<channel>(std::move(socket), rings, channel::side::accepting),
                 std::move(store), code_server{});
    has_end_ = true;
    resume(granted);
  }

  /// Returns once the attachment has ended.
  void hold() {
    for (;;) {
      try {
        head_->ask<std::monostate>(attachments_port, attachment_awaited{{}, token_});
        return;
      } catch (const worker_died_error&) {
        if (!redial()) return;
      }
    }
  }

private:
  attachment_granted dial(bool is_new) {
    head_ = std::make_shared<head_client>(address::parse_whole(cluster_.address), cluster_.credentials,
                                          [this](const frame& in) {
                                            if (in.kind == kind_of<tunnel_piece> && has_end_)
                                              end_->receive(unpack<tunnel_piece>(in));
                                          });
    return head_->ask<attachment_granted>(
        attachments_port, attachment_wanted{{}, token_, is_new, is_new ? 0 : end_->received()});
  }

  void resume(const attachment_granted& granted) {
    end_->resume(granted.received, [this, head = head_](tunnel_piece piece) {
      piece.token = token_;
      head->send(attachments_port, piece);
    });
  }

  bool redial() {
    end_->resume(0, nullptr);
    if (!end_->has_hung_up())
      fmt::print(stderr, "troupe: the link to the head at {} is down; the job waits for it\n",
                 cluster_.address);
    std::string problem;
    int refusals = 0;
    for (const deadline until = steady::now() + attachment_grace; steady::now() < until;
         std::this_thread::sleep_for(redialling_interval)) {
      try {
        resume(dial(false));
        if (!end_->has_hung_up()) fmt::print(stderr, "troupe: the link is back\n");
        return true;
      } catch (const input_error& cause) {
        problem = cause.what();
        break;
      } catch (const handshake_error& cause) {
        problem = cause.what();
        if (++refusals == refusals_max) break;
      } catch (const error& cause) {
        problem = cause.what();
        refusals = 0;
      }
      // Whoever reads the program's output to its end must not wait for this.
      if (end_->has_hung_up()) dup2(open_file("/dev/null", O_WRONLY).get(), STDERR_FILENO);
    }
    fmt::print(stderr, "troupe: {}\n", problem);
    return false;
  }

  const target cluster_;
  const std::string token_ = random_name() + random_name() + random_name() + random_name();
  std::shared_ptr<head_client> head_;
  std::optional<tunnel_end> end_;
  std::atomic<bool> has_end_ = false;
};

}  // namespace

int run_bridge(const target& cluster) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    bridge own{cluster};
    own.begin();
    own.hold();
    // Its end and its link call each other, so neither can be destroyed first.
    _exit(0);
  } catch (const std::exception& cause) {
    fmt::print("{}\n", cause.what());
    return 1;
  }
}

}  // namespace troupe::cli
