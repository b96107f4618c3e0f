#pragma once

#include <algorithm>
#include <list>

#include "services/launch/bundle_cache.hpp"

namespace troupe::detail {

/// Relays a submitter's files to the node that will run them, since an admin client links only to the head.
class piece_relay {
public:
  explicit piece_relay(outbox& out) : out_{out} {}

  void offer(const std::string& job, const code_bundle& code, endpoint source) {
    for (const shipped_file& each : shipped_files_in(code)) offers_.push_back({job, each.hash, source});
  }
  void withdraw(const std::string& job) {
    offers_.remove_if([&](const offered& each) { return each.job == job; });
  }

  void on(endpoint from, const bundle_piece_wanted& message) {
    const auto found = std::ranges::find(offers_, message.hash, &offered::hash);
    if (found == offers_.end()) return out_.send(from, bundle_piece{message.hash, message.offset});
    open_.push_back({message, from, found->source});
    out_.send(found->source, message);
  }

  void on(endpoint from, const bundle_piece& message) {
    const auto found = std::ranges::find_if(open_, [&](const request& each) {
      return each.source == from && each.hash == message.hash && each.offset == message.offset;
    });
    if (found == open_.end()) return;
    out_.send(found->asker, message);
    open_.erase(found);
  }

  /// The relay's owner must watch the sources and pass their `gone` on.
  void on(endpoint from, const gone&) {
    offers_.remove_if([&](const offered& each) { return each.source == from; });
    for (const request& each : std::exchange(open_, {}))
      each.source == from ? on(each.asker, each) : open_.push_back(each);
  }

private:
  struct offered {
    std::string job;
    std::string hash;
    endpoint source;
  };
  struct request : bundle_piece_wanted {
    endpoint asker;
    endpoint source;
  };

  outbox& out_;
  std::list<offered> offers_;
  std::list<request> open_;
};

}  // namespace troupe::detail
