#include "supervision/creation_spec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/messages/deployments.hpp"
#include "base/system.hpp"
#include "base/values/blobs.hpp"
#include "protocol/messages/store.hpp"
#include "supervision/forked_job.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t bytes_max = std::size_t{256} << 20;
constexpr int depth_max = 100;
/// A detached actor's constructor may be waiting for an argument, and its creator should not.
constexpr auto argument_wait_max = 10s;

enum class part_kind : std::uint8_t {
  nothing,  ///< A lineage, which a value can do without.
  message,
  stored_value,
  blob,
  own_job,
  own_actor,
  named_actor,
  foreign,  ///< Another job's object, which must still be alive at recovery.
};

struct part {
  part_kind kind{};
  buffer bytes{};
  std::vector<std::size_t> refs{};  ///< Earlier parts.
};

class creation_spec_builder {
public:
  creation_spec_builder(service_client& active, object job) : active_{active}, job_{std::move(job)} {}

  std::vector<part> build(const value& message) && {
    parts_.push_back(part_for(part_kind::message, message, 0));
    return std::move(parts_);
  }

private:
  part part_for(part_kind kind, const value& content, int depth) {
    count(content.bytes.size());
    part made{kind, content.bytes};
    made.refs.reserve(content.refs.size());
    for (const object& each : content.refs) made.refs.push_back(place_of(each, depth + 1));
    return made;
  }

  std::size_t place_of(const object& held, int depth) {
    if (const auto known = places_.find(held->id); known != places_.end()) return known->second;
    if (depth > depth_max) throw input_error{fmt::format("its refs are nested more than {} deep", depth_max)};
    part made = describe(held, depth);
    parts_.push_back(std::move(made));
    return places_[held->id] = parts_.size() - 1;
  }

  part describe(const object& held, int depth) {
    if (job_ && held->id == job_->id) return {part_kind::own_job};
    if (held->id.manager() == port{}) {
      if (wait_for({&held, 1}, 1, argument_wait_max).empty())
        throw input_error{"an argument is still being computed"};
      return part_for(part_kind::stored_value, pack(content_of(*held)), depth);
    }
    if (held->id.manager() == supervisor_port || held->id.manager() == controller_port)
      return describe_actor(held, depth);
    switch (held->id.manager()) {
      case port::store: return {part_kind::blob, read_blob(held)};
      case port::runner: return {part_kind::nothing};
      case port::placer: throw input_error{"it is in a placement group"};

      default: return {part_kind::foreign, pack(held->id).bytes};
    }
  }

  part describe_actor(const object& held, int depth) {
    const auto wanted =
        active_.ask<std::optional<actor_wanted>>(manager_of(held->id), spec_wanted{.id = held->id});
    if (!wanted) throw input_error{"an actor that it refers to has died"};
    if (job_ && wanted->job.program == terms_of(*job_).program)
      return part_for(part_kind::own_actor, pack(wanted->spec), depth);
    if (!wanted->name.name_space.empty()) return {part_kind::named_actor, pack(wanted->name).bytes};
    return {part_kind::foreign, pack(held->id).bytes};
  }

  buffer read_blob(const object& blob) {
    const auto size = active_.ask<std::uint64_t>(blob->id.at_owner(port::store), size_wanted{.id = blob->id});
    count(size);
    return load_blob({.blob = blob, .size = size}).bytes;
  }

  void count(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > bytes_max) throw input_error{"its arguments take more than " + format_bytes(bytes_max)};
  }

  service_client& active_;
  object job_;
  std::vector<part> parts_;
  std::map<object_id, std::size_t> places_;
  std::size_t bytes_ = 0;
};

object start_again(actor_spec spec) {
  relax_placement(spec.needs);
  return start_actor(std::move(spec));
}

object find_again(service_client& active, const object_id& id) {
  try {
    if (object held = active.ask<object>(id.at_owner(port::directory), reference_wanted{.id = id}))
      return held;
  } catch (const object_lost_error&) {
    // The object has ended with its node.
  }
  throw object_lost_error{"an actor or a loaded graph of another job, which it was given, has ended"};
}

object build(service_client& active, part_kind kind, const value& content, const std::string& title) {
  switch (kind) {
    case part_kind::stored_value: return put_value(decode<value>(content), {});
    case part_kind::blob:
      return store_blob(content.bytes.size(),
                        [&](std::byte* out) { std::ranges::copy(content.bytes.span(), out); });
    case part_kind::own_job: {
      object job = active.with_objects(
          [&](object_table& objects) { return fork_job(objects, active.job().program, '(' + title + ')'); });
      get_value(job);
      return job;
    }
    case part_kind::own_actor: return start_again(decode<actor_spec>(content));
    case part_kind::named_actor: {
      const auto [job, name_space, name] = decode<scoped_name>(content);
      return look_up_actor(name, name_space).held;
    }
    case part_kind::foreign: return find_again(active, decode<object_id>(content));
    default: return nullptr;
  }
}

}  // namespace

void relax_placement(demand& needs) {
  const std::vector<member> living = members(*current_process());
  if (std::ranges::none_of(living, [&](const member& each) {
        return to_string(each.id) == needs.node && !each.is_draining;
      })) {
    if (!needs.node.empty()) needs.near = to_string(current_process()->self().node);
    needs.node.clear();
  }
  needs.waits_for_nodes = true;
}

buffer make_creation_spec(service_client& active, const value& message, const object& job,
                          const std::string& title) try {
  const std::vector<part> parts = creation_spec_builder{active, job}.build(message);
  if (std::ranges::count(parts, part_kind::foreign, &part::kind) > 0) {
    fmt::print(stderr,
               "troupe: {} was given an actor or a loaded graph of another job, and can come back only while "
               "that lives. "
               "Give it a detached actor or a served graph instead\n",
               title);
  }
  return pack(parts).bytes;
} catch (const error& cause) {
  fmt::print(stderr, "troupe: {} will not come back if its node dies: {}\n", title, cause.what());
  return {};
}

value apply_creation_spec(service_client& active, const buffer& creation_spec, const std::string& title) {
  std::vector<object> built;
  for (const part& each : decode<std::vector<part>>({.bytes = creation_spec})) {
    value content{.bytes = buffer::copy_of(each.bytes.span()), .size = each.bytes.size()};
    for (const std::size_t place : each.refs) content.refs.push_back(built.at(place));
    if (each.kind == part_kind::message) return content;
    built.push_back(build(active, each.kind, content, title));
  }
  throw input_error{"the creation spec is damaged"};
}

}  // namespace troupe::detail
