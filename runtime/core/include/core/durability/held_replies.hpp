#pragma once

#include "core/durability/reply_log.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// A durable actor's side of saving. One save is under way at a time, and the calls that end meanwhile share
/// the next.
class held_replies {
public:
  using addressed_reply = std::pair<endpoint, reply_message>;

  held_replies(object_table& objects, endpoint keeper, durability_begun terms);

  const durability_begun& terms() const { return terms_; }
  /// Notes what the caller has received. Returns the call's replies if an earlier worker has run it.
  std::vector<kept_reply> on_call(endpoint caller, const call_header& header);
  /// Takes all the replies of one call together. `state` is none if the call has not changed it.
  void hold(endpoint caller, std::vector<reply_message> replies, std::optional<value> state);
  /// Returns the replies that may be sent now.
  std::vector<addressed_reply> on_kept();

  bool is_empty() const { return saving_.empty(); }
  bool is_full() const;

private:
  void save();

  object_table& objects_;
  endpoint keeper_;
  durability_begun terms_;
  reply_log earlier_;
  std::vector<addressed_reply> saving_;
  // What the next save will carry.
  std::vector<addressed_reply> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::optional<value> state_;
  std::map<endpoint, std::uint64_t> received_;
};

}  // namespace troupe::detail
