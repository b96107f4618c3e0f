#pragma once

#include <map>
#include <memory>

#include "protocol/transport/send_log.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// The send logs of a node's processes. When a direct connection ends, its log becomes a `direct_closed`.
class send_logs {
public:
  std::size_t size() const { return logs_.size(); }

  void add(endpoint process, const direct_granted& terms, std::shared_ptr<const send_log> log) {
    logs_.emplace(std::pair{process, terms.id}, entry{terms.peer, std::move(log)});
  }

  /// Returns false unless the frame is a `direct_ended`. Show it a process's frames in their order.
  bool receive(const frame& in, frame_handler route) {
    if (in.kind != kind_of<direct_ended>) return false;
    if (const auto found = logs_.find({in.from, unpack<direct_ended>(in).id}); found != logs_.end())
      close(found, route);
    return true;
  }

  /// Call after the process's last frame, and before its watchers are told.
  void on_process_ended(endpoint process, frame_handler route) {
    for (auto each = logs_.lower_bound({process, 0}); each != logs_.end() && each->first.first == process;)
      close(each++, route);
  }

private:
  struct entry {
    endpoint peer;
    std::shared_ptr<const send_log> log;
  };
  using table = std::map<std::pair<endpoint, std::uint64_t>, entry>;

  void close(table::iterator ending, frame_handler route) {
    const auto ended = logs_.extract(ending);
    const auto [process, id] = ended.key();
    const value body = pack(ended.mapped().log->unacknowledged(id));
    route({kind_of<direct_closed>, process, ended.mapped().peer, {}, body.bytes.span()});
  }

  table logs_;
};

}  // namespace troupe::detail
