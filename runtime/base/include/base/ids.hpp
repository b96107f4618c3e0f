#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "troupe/codec.hpp"

namespace troupe::detail {

/// Random, and new at every start of a node. Never 0.
enum class node_id : std::uint32_t {};

/// The services of a node. Stored ids hold these numbers. The gaps, and all up to 255, are for extensions.
enum class port : std::uint32_t {
  router = 1,
  scheduler,
  directory,
  store,
  runner,
  placer = 7,
  spiller,
  launcher,
  membership,   ///< On the head only.
  jobs,         ///< On the head only.
  relay,        ///< On the head only.
  head_caller,  ///< On an admin client, such as the `troupe` command.
  membership_agent = 16,
  registry,
  credential_issuer,  ///< On the head only.
  explainer,
  drainer = 21,  ///< On the head only.
  connector,
  cache = 24,  ///< On the head, and on a private node.
};

/// Anything that sends and receives messages: a service, a program or a worker. Never reused.
struct endpoint {
  static constexpr std::uint32_t first_program = 1U << 8;
  static constexpr std::uint32_t first_worker = 1U << 31;

  node_id node{};
  std::uint32_t index = 0;

  bool is_service() const { return index < first_program; }
  bool is_worker() const { return index >= first_worker; }
  std::uint64_t packed() const { return std::uint64_t{static_cast<std::uint32_t>(node)} << 32 | index; }

  explicit operator bool() const { return index != 0; }
  friend auto operator<=>(const endpoint&, const endpoint&) = default;
};

inline endpoint service_at(node_id node, port service) {
  return {node, static_cast<std::uint32_t>(service)};
}

/// The creator's node owns the object.
struct object_id {
  endpoint creator{};
  std::uint64_t serial = 0;

  static constexpr int manager_shift = 56;

  endpoint at_owner(port service) const { return service_at(creator.node, service); }
  /// For a managed object, such as an actor: the service that manages it.
  port manager() const { return static_cast<port>(serial >> manager_shift); }

  explicit operator bool() const { return serial != 0; }
  friend auto operator<=>(const object_id&, const object_id&) = default;
};

/// Names the calls that one function's calls make from one line. Every process derives the same. 0 is none.
enum class group_id : std::uint64_t {};

/// What started a call. The program itself is none.
struct call_parent {
  object_id call{};  ///< None if only the group is known.
  group_id group{};
};

node_id random_node_id();
std::string random_name();

std::string to_string(node_id node);
std::string to_string(endpoint at);
std::string to_string(const object_id& id);
/// The inverse of `to_string`. An id's text leaves out its manager.
std::optional<endpoint> parse_endpoint(std::string_view text);
std::optional<object_id> parse_object_id(std::string_view text);

}  // namespace troupe::detail

template <>
struct troupe::codec<troupe::detail::endpoint> {
  static std::uint64_t encode(detail::endpoint at) { return at.packed(); }
  static detail::endpoint decode(std::uint64_t packed) {
    return {static_cast<detail::node_id>(packed >> 32), static_cast<std::uint32_t>(packed)};
  }
};

template <>
struct troupe::codec<troupe::detail::object_id> {
  using parts = std::pair<detail::endpoint, std::uint64_t>;
  static parts encode(const detail::object_id& id) { return {id.creator, id.serial}; }
  static detail::object_id decode(const parts& id) { return {id.first, id.second}; }
};

template <>
struct std::hash<troupe::detail::endpoint> {
  std::size_t operator()(troupe::detail::endpoint at) const noexcept { return at.packed(); }
};

template <>
struct std::hash<troupe::detail::object_id> {
  std::size_t operator()(const troupe::detail::object_id& id) const noexcept {
    return id.creator.packed() * 0x9E3779B97F4A7C15 + id.serial;
  }
};
