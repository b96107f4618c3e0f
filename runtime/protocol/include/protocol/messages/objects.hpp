#pragma once

#include "protocol/wire/failure.hpp"
#include "protocol/wire/message.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

/// An object's value, or the answer to a request that named `id` as its `reply`.
struct resolved {
  object_id id{};
  outcome result{};
};

// To an object's directory.

/// The object is about to leave its creator, who has the first reference to it.
struct published {
  object_id id{};
  endpoint manager{};  ///< Gets `unreferenced` at the end. Set for blobs, actors, plans and the like.
  group_id made_by{};
};

/// How to compute a pending object, should its creator die first.
struct orphan_spec_sent {
  object_id id{};
  value orphan{};
};

/// The object has failed, and its creator has dropped it unread. Unless another process reads it, `job` is
/// told when the last reference goes.
struct failure_left_unread {
  object_id id{};
  endpoint job{};
};

/// The sender has asked for the value, which was a failure, and has dropped it unread.
struct failure_ignored {
  object_id id{};
};

struct reference_change {
  object_id id{};
  endpoint holder{};
  endpoint granter{};
  std::int64_t count = 0;
};

struct references_changed {
  std::vector<reference_change> changes{};
};

/// Answers `references_queried` with absolute counts and not with changes.
struct references_recounted {
  std::vector<reference_change> references{};
};

/// Answered with `resolved`.
struct value_wanted {
  object_id id{};
};

/// Takes a reference knowing only the id. Answered with the object, or with none if it has ended.
struct reference_wanted {
  object_id reply{};
  object_id id{};
};

/// Answers `publication_queried`, and so comes after any `published` for that id.
struct publication_settled {
  object_id id{};
};

/// To the store of a node that is being drained, and then to its directory. Answered with nothing.
struct handover_wanted {
  object_id reply{};
  node_id drain_target{};
  std::vector<endpoint> jobs{};  ///< References cannot move, so the objects last until these jobs end.
};

/// Answered with nothing.
struct objects_handed_over {
  object_id reply{};
  std::vector<resolved> values{};
  std::vector<object_id> blobs{};
  std::vector<endpoint> jobs{};
};

// From a directory.

struct publication_queried {
  object_id id{};
};

/// `granter` has died. Which of the objects that it granted did arrive?
struct references_queried {
  endpoint granter{};
  std::vector<object_id> ids{};
};

struct unreferenced {
  object_id id{};
};

/// To the node's runner: the creator of this pending object has died. Answered with `resolved`.
struct call_inherited {
  object_id id{};
  std::optional<value> orphan{};
  failure loss{};  ///< What to answer if nothing can be done.
};

/// To whoever is to resolve the object, who passes it on to its call.
struct result_cancelled {
  object_id id{};
  cancel_terms terms{};
};

template <class Answer>
void answer(outbox& out, const object_id& reply, const Answer& content) {
  out.send(reply.creator, resolved{reply, {pack(content)}});
}

inline void refuse(outbox& out, const object_id& reply, const failure& cause) {
  out.send(reply.creator, resolved{reply, failed_with(cause)});
}

inline failure lost(const object_id& id, const std::string& why) {
  return {failure_kind::object_lost, "object " + to_string(id) + " is lost: " + why};
}

/// Answered with the number of objects whose values are still being computed.
struct pending_counted {
  object_id reply{};
};

struct blob_holders {
  object_id id{};
  object_id blob{};  ///< The blob that the object is, or that holds its value.
  std::vector<endpoint> holders{};
};

/// Answered with a `std::vector<blob_holders>`, of the objects that keep these blobs alive.
struct holders_wanted {
  object_id reply{};
  std::vector<object_id> blobs{};
};

/// Answers with what `make` returns, or refuses with what it throws.
template <class Make>
void respond(outbox& out, const object_id& reply, const Make& make) {
  try {
    answer(out, reply, make());
  } catch (const input_error& cause) {
    refuse(out, reply, {failure_kind::input, cause.what()});
  } catch (const error& cause) {
    refuse(out, reply, {failure_kind::other, cause.what()});
  }
}

}  // namespace troupe::detail
