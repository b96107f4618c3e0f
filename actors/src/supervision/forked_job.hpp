#pragma once

#include "core/objects/object_table.hpp"
#include "protocol/messages/launch.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// Makes a job with the code of `parent`, which lives as long as the returned object. Its value will be the
/// job's `job_terms`.
inline object fork_job(object_table& objects, endpoint parent, std::string title) {
  const endpoint launcher = service_at(parent.node, port::launcher);
  object hold = objects.create_kept(launcher);
  const object reply = objects.expect(launcher);
  objects.send(launcher, job_forked{reply->id, parent, std::move(title), hold->id});
  objects.listen(reply, [&objects, hold](const object& done) { objects.resolve(hold, done->result); });
  return hold;
}

inline job_terms terms_of(const cell& forked) {
  return decode<job_terms>(forked.result.content);
}

}  // namespace troupe::detail
