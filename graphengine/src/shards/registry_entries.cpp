#include "shards/registry_entries.hpp"

#include "base/entropy.hpp"
#include "core/objects/head_calls.hpp"
#include "worker/service_client.hpp"

namespace troupe::graph::internal {
namespace {

detail::registry_entry swap_entry(entry_home home, detail::entry_swapped request, detail::timeout limit) {
  const auto active = detail::current_process();
  request.is_lasting = home == entry_home::head;
  const detail::object reply =
      !request.is_lasting
          ? active->request(active->local(detail::port::registry), request)
          : active->with_objects([&](detail::object_table& objects) {
              return ask_head(objects, detail::port::registry, request, detail::wait_limit::bounded);
            });
  return answer_within<detail::registry_entry>(reply, limit);
}

}  // namespace

std::optional<detail::registry_entry> read_entry(entry_home home, const std::string& key, std::uint64_t known,
                                                 detail::timeout limit) {
  detail::registry_entry found = swap_entry(home, {{}, key, known, {known}}, limit);
  return found.revision == known ? std::nullopt : std::optional{std::move(found)};
}

void change_entry(entry_home home, const std::string& key,
                  detail::function_ref<detail::buffer(const detail::buffer&)> change) {
  for (detail::registry_entry found = read_entry(home, key, 0).value_or(detail::registry_entry{});;) {
    detail::registry_entry next{.content = change(found.content)};
    if (!next.content.empty()) next.revision = detail::fresh_seed() | 1;
    found = swap_entry(home, {{}, key, found.revision, next}, {});
    if (found.revision == next.revision) return;
  }
}

}  // namespace troupe::graph::internal
