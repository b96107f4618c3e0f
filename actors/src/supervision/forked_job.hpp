#pragma once

#include "core/objects/object_table.hpp"
#include "protocol/messages/launch.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// Makes a job with the code of `parent`, which lives as long as the returned object. Its value will be the
/// job's `job_terms`. It belongs to the node `home`, on which `parent` must have a process, or else to the
/// parent's node.
inline object fork_job(object_table& objects, endpoint parent, std::string title,
                       std::optional<node_id> home = {}) {
  const endpoint launcher = service_at(home.value_or(parent.node), port::launcher);
  object reference = objects.create_managed(launcher);
  const object reply = objects.expect(launcher);
  objects.send(launcher, job_forked{reply->id, parent, std::move(title), reference->id});
  objects.listen(reply,
                 [&objects, reference](const object& done) { objects.resolve(reference, done->result); });
  return reference;
}

inline job_terms terms_of(const future_state& forked) {
  return decode<job_terms>(forked.result.content);
}

}  // namespace troupe::detail
