#pragma once

#include <source_location>
#include <string>
#include <utility>

#include "troupe/actor_pool.hpp"
#include "troupe/detail/durable.hpp"
#include "troupe/handle.hpp"
#include "troupe/task.hpp"

namespace troupe {

template <class Durable, class Types = detail::owned_options>
struct basic_actor_options {
  /// Lets any process of the job reach the actor through `find_actor`, for as long as it lives.
  typename Types::text name{};
  /// Makes the name known to every job that gives this namespace.
  typename Types::text name_space{};
  /// The actor outlives its handles and its job, until killed. Its namespace defaults to `default`.
  bool detached = false;
  /// How often to construct it again after its worker or node died; -1 for no limit.
  number<int> max_restarts = 0;
  /// How many of its calls may run at once, each on a thread of its own.
  number<int> max_concurrency = 1;
  /// The actor shares a worker with many other actors of the job. If one crashes, they all do.
  bool shared = false;

  // As for tasks, but reserved for the actor's life. By default, actors go to the nodes round-robin.
  number<double> cpus = 0;
  number<double> gpus = 0;
  number<std::int64_t> memory_bytes = 0;
  typename Types::resources resources{};
  typename Types::text node{};
  typename Types::text prefer_node{};
  typename Types::bundle bundle{};
  bool wait_for_nodes = false;

  /// It restarts with its state, by default without limit, and each call takes effect once. The state is the
  /// object, or what its `save()` gives and its `restore(state)` takes.
  Durable durable{};
};

using actor_options = basic_actor_options<bool>;
/// The same for one class, which a variable must be in order to set `durable`.
template <class Class>
using actor_options_for = basic_actor_options<detail::durability<Class>>;

namespace detail {

/// Leaves out the constructor and its arguments. Throws `input_error` for an option out of range.
actor_spec make_actor_spec(std::string label, const actor_options& options, const durable_spec* saving);

template <class Class, class... Arguments>
handle<Class> start_instance(actor_spec spec, const Arguments&... arguments) {
  using parameters = constructor_parameters<Class, Arguments...>;
  spec.constructor = constructor_id_of<Class, parameters>;
  spec.arguments = make_arguments<parameters>(arguments...);
  return handle<Class>{start_actor(std::move(spec))};
}

}  // namespace detail

template <class Class>
class actor_builder {
public:
  actor_builder(actor_options options, const detail::durable_spec* saving, std::source_location where)
      : options_{std::move(options)}, saving_{saving}, where_{where} {}

  /// Constructs a `Class` in a worker of its own. Returns at once; a failure shows in the first call.
  template <class... Arguments>
  [[nodiscard]] handle<Class> remote(const Arguments&... arguments) const {
    return detail::start_instance<Class>(spec(), arguments...);
  }

  /// Starts `size` such actors.
  template <class... Arguments>
  [[nodiscard]] actor_pool<Class> pool(int size, const Arguments&... arguments) const {
    std::vector<handle<Class>> actors(std::max(size, 0));
    for (handle<Class>& each : actors) each = remote(arguments...);
    return actor_pool<Class>{std::move(actors)};
  }

  /// Makes the actor a node of a DAG. It starts with the first execution that reaches it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<actor_builder>::bind(spec(), where_, arguments...);
  }

private:
  detail::actor_spec spec() const {
    return detail::make_actor_spec(detail::plain_name(detail::type_name<Class>), options_, saving_)
        .from(where_);
  }

  actor_options options_;
  const detail::durable_spec* saving_;
  std::source_location where_;
};

template <class Class, class Types = detail::borrowed_options>
[[nodiscard]] actor_builder<Class> actor(
    const basic_actor_options<detail::durability<Class>, Types>& given = {},
    std::source_location where = std::source_location::current()) {
  return {{given.name, given.name_space, given.detached, given.max_restarts, given.max_concurrency,
           given.shared, given.cpus, given.gpus, given.memory_bytes, given.resources, given.node,
           given.prefer_node, given.bundle, given.wait_for_nodes, given.durable.functions != nullptr},
          given.durable.functions,
          where};
}

/// For options from a variable. Nothing then tells the compiler to make the code that `durable` needs.
template <class Class, std::same_as<actor_options> Options>
[[nodiscard]] actor_builder<Class> actor(Options options,
                                         std::source_location where = std::source_location::current()) {
  return {std::move(options), nullptr, where};
}

/// Without a namespace, it looks among the job's own names and then in the default namespace. Throws
/// `input_error` if no such actor lives, or if it is of another class.
template <class Class>
handle<Class> find_actor(const std::string& name, const std::string& name_space = {}) {
  return handle<Class>{
      detail::find_actor_named(name, name_space, detail::plain_name(detail::type_name<Class>))};
}

/// The same, for a class that this program does not have.
inline foreign_handle find_actor(const std::string& name, const std::string& name_space = {}) {
  return foreign_handle{detail::look_up_actor(name, name_space).held};
}

}  // namespace troupe
