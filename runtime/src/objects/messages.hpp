#pragma once

#include <cstdint>
#include <vector>

#include "protocol/failure.hpp"
#include "protocol/message.hpp"

namespace troupe::detail {

// To an object's directory.

/// The object is about to leave its creator, who has the first hold on it.
struct published {
  object_id id{};
  endpoint keeper{};  ///< Is told `unreferenced` in the end. Set for blobs, actors and routines.
};

struct hold_change {
  object_id id{};
  endpoint holder{};
  std::int64_t delta = 0;
};

struct holds_changed {
  std::vector<hold_change> changes{};
};

/// Answered with `resolved`.
struct value_wanted {
  object_id id{};
};

/// Takes a hold knowing only the id. Answered with the object, or with none if it has ended.
struct hold_wanted {
  object_id reply{};
  object_id id{};
};

/// Answers `publication_queried`, and so comes after any `published` for that id.
struct publication_settled {
  object_id id{};
};

// From a directory.

struct publication_queried {
  object_id id{};
};

struct unreferenced {
  object_id id{};
};

/// An object's value, or the answer to a request that named `id` as its `reply`.
struct resolved {
  object_id id{};
  outcome result{};
};

template <class Answer>
void answer(outbox& out, const object_id& reply, const Answer& content) {
  out.send(reply.creator, resolved{reply, {pack(content)}});
}

inline void refuse(outbox& out, const object_id& reply, const failure& cause) {
  out.send(reply.creator, resolved{reply, failed_with(cause)});
}

}  // namespace troupe::detail
