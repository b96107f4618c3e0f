#pragma once

#include <concepts>
#include <memory>

#include "troupe/detail/group.hpp"

namespace troupe {

/// One member's view of the calls that `actor_pool::call_all` has started. All members must make the same
/// collectives in the same order, one at a time, with tensors of the same type and shape.
///
/// A collective throws if a member that it needs has died, or has ended its call. If `limit` passes, it
/// throws `timeout_error` on all members.
class actor_group {
public:
  explicit actor_group(const detail::group_ticket& ticket)
      : ticket_{ticket}, member_{detail::make_member(ticket)} {}

  /// The actor's position in its pool.
  int rank() const { return ticket_.rank; }
  int size() const { return ticket_.size; }

  /// Returns once all members have called it.
  void barrier(const time_limit& limit = {}) const { detail::barrier(*member_, limit); }

  /// Returns the tensor that the member `root` gave. A tensor that is moved in is not copied.
  template <std::derived_from<any_tensor> Tensor>
  [[nodiscard]] Tensor broadcast(Tensor elements, int root = 0, const time_limit& limit = {}) const {
    detail::broadcast(*member_, overwritten(elements), root, limit);
    return elements;
  }

  /// Combines the members' tensors element by element, in the order of their ranks, so that all get the same
  /// bits. A tensor that is moved in is not copied.
  template <std::derived_from<any_tensor> Tensor>
  [[nodiscard]] Tensor all_reduce(Tensor elements, reduce_op op = reduce_op::sum,
                                  const time_limit& limit = {}) const {
    detail::all_reduce(*member_, overwritten(elements), op, limit);
    return elements;
  }

private:
  friend codec<actor_group>;

  static detail::mutable_tensor overwritten(any_tensor& elements) {
    return {elements.type(), elements.shape(), elements.mutable_bytes()};
  }

  detail::group_ticket ticket_;
  std::shared_ptr<detail::group_member> member_;
};

template <>
struct codec<actor_group> {
  static const detail::group_ticket& encode(const actor_group& group) { return group.ticket_; }
  static actor_group decode(const detail::group_ticket& ticket) { return actor_group{ticket}; }
};

}  // namespace troupe
