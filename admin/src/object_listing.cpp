#include <set>

#include "actors/messages/applications.hpp"
#include "admin/listings.hpp"
#include "admin/survey.hpp"
#include "protocol/messages/causes.hpp"
#include "protocol/messages/objects.hpp"
#include "protocol/messages/scheduling.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::detail::observing {
namespace {

class holder_names {
public:
  explicit holder_names(head_client& head) : jobs_{job_names(head)} {
    for (const auto& [node, some] : survey<std::vector<lease_info>>(head, port::scheduler, leases_wanted{})) {
      for (const lease_info& each : some) leases_.emplace(each.worker, each);
    }
  }

  std::string operator()(endpoint holder) {
    if (jobs_.contains(holder)) return "job " + jobs_.at(holder);
    if (const auto found = leases_.find(holder); found != leases_.end()) {
      const lease_info& lease = found->second;
      return fmt::format("{}{} ({}) of job {}", lease.purpose == lease_purpose::tasks ? "task " : "",
                         lease.label, to_string(holder), jobs_[lease.job]);
    }
    if (!holder.is_service()) return title_of(holder);
    if (holder == service_at(holder.node, applications_port)) return "an application";
    switch (static_cast<port>(holder.index)) {
      case port::directory: return "another object";
      case port::runner: return "a call that may be run again";

      default: return "a constructor that may be run again";
    }
  }

private:
  std::map<endpoint, std::string> jobs_;
  std::map<endpoint, lease_info> leases_;
};

struct references {
  std::set<std::string> holders;
  std::vector<std::string> refs;
};

std::map<object_id, references> references_to(head_client& head, const std::vector<object_id>& blobs,
                                              holder_names& name_of) {
  std::map<object_id, references> found;
  std::set<object_id> within_others;
  for (const auto& [node, some] :
       survey<std::vector<blob_holders>>(head, port::directory, holders_wanted{{}, blobs})) {
    for (const auto& [id, blob, holders] : some) {
      if (id != blob) found[blob].refs.push_back(to_string(id));
      for (const endpoint holder : holders) {
        const bool is_for_its_ref = id == blob && holder == service_at(holder.node, port::directory);
        if (is_for_its_ref) {
          within_others.insert(blob);
        } else {
          found[blob].holders.insert(name_of(holder));
        }
      }
    }
  }
  // A directory holds a blob on behalf of a ref. Name the directory only if no such ref was found.
  for (const object_id& blob : within_others) {
    if (found[blob].refs.empty()) found[blob].holders.insert(name_of(blob.at_owner(port::directory)));
  }
  return found;
}

}  // namespace

listing list_objects(head_client& head) {
  listing objects{"objects", {"OBJECT", "SIZE", "NODE", "PLACE", "READERS", "MADE AS", "HELD BY"}};
  std::multimap<std::uint64_t, std::pair<node_id, blob_info>, std::greater<>> by_size;
  std::map<object_id, blob_info> at_home;
  for (const auto& [node, some] :
       survey<std::vector<blob_info>>(head, port::store, blobs_wanted{.count_max = listing::items_max})) {
    objects.note_if_cut(to_string(node), some.size());
    for (const blob_info& each : some) {
      by_size.emplace(each.size, std::pair{node, each});
      if (!each.origin.empty()) at_home[each.id] = each;
    }
  }
  std::vector<object_id> largest;
  for (auto each = by_size.begin(); each != by_size.end() && largest.size() < listing::items_max; ++each)
    largest.push_back(each->second.second.id);
  holder_names name_of{head};
  std::map<object_id, references> held = references_to(head, largest, name_of);

  for (const auto& [size, found] : by_size) {
    const auto& [node, each] = found;
    const char* const place = each.in_memory ? "memory" : each.on_disk ? "disk" : "arriving";
    auto [holders, refs] = held[each.id];
    const blob_info& known = at_home[each.id];
    if (known.ref && std::ranges::count(refs, to_string(known.ref)) == 0)
      refs.push_back(to_string(known.ref));
    for (const endpoint reader : each.readers) holders.insert(name_of(reader));
    objects.add({to_string(each.id), format_bytes(size), to_string(node), place,
                 std::to_string(each.readers.size()), known.origin, fmt::to_string(fmt::join(holders, "; "))},
                {{"id", to_string(each.id)},
                 {"bytes", size},
                 {"node", to_string(node)},
                 {"place", place},
                 {"readers", each.readers.size()},
                 {"origin", known.origin},
                 {"holders", holders},
                 {"refs", refs}});
  }
  return objects;
}

}  // namespace troupe::detail::observing
