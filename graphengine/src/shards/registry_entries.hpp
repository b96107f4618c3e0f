#pragma once

// Small values that a registry keeps, whichever process or node is lost.

#include <optional>

#include "protocol/messages/names.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::graph::internal {

/// The head's entries last until the cluster is stopped, and a node's as long as the node.
enum class entry_home : bool { this_node, head };

/// Returns nothing if the entry still has the `known` revision. Throws `timeout_error` after the `limit`.
std::optional<detail::registry_entry> read_entry(entry_home home, const std::string& key, std::uint64_t known,
                                                 detail::timeout limit = {});

/// Replaces an entry's content, which is empty if there is none, with what `change` gives. Empty content
/// removes the entry. `change` is called again if another process was quicker.
void change_entry(entry_home home, const std::string& key,
                  detail::function_ref<detail::buffer(const detail::buffer&)> change);

template <class T>
T decoded_entry(const detail::buffer& content) {
  return content.empty() ? T{} : detail::decode<T>(detail::value_from_bytes(content.text()));
}

detail::buffer encoded_entry(const auto& content) {
  return detail::encode(content, detail::large_values::on_heap).bytes;
}

/// Waits for the answer to a request, and throws its error or `timeout_error`.
template <class Answer>
Answer answer_within(const detail::object& reply, detail::timeout limit) {
  return detail::decode<Answer>(detail::get_value(reply, limit));
}

}  // namespace troupe::graph::internal
