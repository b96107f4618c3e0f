#include "arrays.hpp"
#include "bindings.hpp"
#include "calls.hpp"
#include "troupe/detail/group.hpp"

namespace troupe::python {
namespace {

using namespace detail;

struct member_handle {
  std::shared_ptr<group_member> member;
};

time_limit limit_of(std::optional<double> seconds) {
  return seconds ? time_limit{*seconds} : std::nullopt;
}

/// Runs a collective in place on an array that the caller has checked to be writable.
template <auto Collective, class Option>
void on_array(const member_handle& self, nb::handle array, Option option, std::optional<double> seconds) {
  const any_tensor elements = required_tensor(array);
  const std::span bytes{const_cast<std::byte*>(elements.bytes().data()), elements.bytes().size()};
  const without_gil released;
  Collective(*self.member, {elements.type(), elements.shape(), bytes}, option, limit_of(seconds));
}

std::vector<object_ref> call_members(const std::vector<actor_reference>& actors, nb::handle start) {
  require_cluster();
  std::vector<object> members(actors.size());
  std::ranges::transform(actors, members.begin(), &actor_reference::held);
  const std::vector<object> results = call_group(members, [&](const group_ticket& ticket) {
    return nb::cast<object_ref>(shielded_function{start}(to_python(ticket))).held;
  });
  std::vector<object_ref> refs(results.size());
  std::ranges::transform(results, refs.begin(), [](const object& each) { return object_ref{each}; });
  return refs;
}

call_pattern pattern_on_instance(const actor_reference& actor, nb::handle function) {
  return {make_method_call(nb::cast<code&>(function).id(), actor.held, {}, {}), 0, nb::borrow(function)};
}

}  // namespace

void bind_groups(nb::module_& core) {
  using namespace nb::literals;
  nb::enum_<reduce_op>(core, "ReduceOp")
      .value("SUM", reduce_op::sum)
      .value("PRODUCT", reduce_op::product)
      .value("MIN", reduce_op::min)
      .value("MAX", reduce_op::max);
  nb::class_<member_handle>(core, "GroupMember")
      .def("__init__",
           [](member_handle* self, nb::handle ticket) {
             new (self) member_handle{make_member(from_python<group_ticket>(ticket))};
           })
      .def(
          "barrier",
          [](const member_handle& self, std::optional<double> seconds) {
            barrier(*self.member, limit_of(seconds));
          },
          "timeout"_a.none(), releases_gil{})
      .def("broadcast", &on_array<broadcast, int>, "array"_a, "root"_a, "timeout"_a.none())
      .def("all_reduce", &on_array<all_reduce, reduce_op>, "array"_a, "op"_a, "timeout"_a.none())
      .def(
          "leave", [](const member_handle& self) { leave_group(*self.member); }, releases_gil{});
  core.def("call_group", &call_members);
  core.def("new_group", [](int size) { return to_python(new_group(size)); });
  core.def("on_instance", &pattern_on_instance);
}

}  // namespace troupe::python
