#pragma once

// The untyped core of groups.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "troupe/task.hpp"
#include "troupe/tensor.hpp"

namespace troupe {

enum class reduce_op : std::uint8_t { sum, product, min, max };

}  // namespace troupe

namespace troupe::detail {

/// Lets one process join a group at one rank.
struct group_ticket {
  std::uint64_t coordinator = 0;  ///< The endpoint that made the group.
  std::uint64_t serial = 0;
  int rank = 0;
  int size = 0;
  bool ends_with_call = false;
};

/// Makes a group of `actors`, and has `start` call each with its ticket. A member leaves when the result that
/// `start` returns has a value or an error.
std::vector<object> call_group(const std::vector<object>& actors,
                               function_ref<object(const group_ticket&)> start);

/// Makes a group whose members stay until they leave or die. This process must live until all have joined.
std::vector<group_ticket> new_group(int size);

/// Joins at its first collective, and leaves when it is destroyed.
class group_member;

std::shared_ptr<group_member> make_member(const group_ticket& ticket);
void leave_group(group_member& member);

/// A tensor that a collective overwrites.
struct mutable_tensor {
  dtype type;
  std::span<const std::int64_t> shape;
  std::span<std::byte> bytes;
};

void barrier(group_member& member, const time_limit& limit);
void broadcast(group_member& member, mutable_tensor elements, int root, const time_limit& limit);
void all_reduce(group_member& member, mutable_tensor elements, reduce_op op, const time_limit& limit);

}  // namespace troupe::detail
