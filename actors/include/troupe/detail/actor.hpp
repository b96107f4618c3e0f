#pragma once

// The untyped core of actors. A deployment is started and called in the same way.

#include <optional>
#include <string>
#include <vector>

#include "troupe/deployment_options.hpp"
#include "troupe/detail/call.hpp"
#include "troupe/detail/signature.hpp"

namespace troupe {

/// `using exported = troupe::methods<&counter::bump>;` in a class offers other programs the methods that its
/// own program never calls, and would otherwise not contain.
template <auto... Methods>
struct methods {};

}  // namespace troupe

namespace troupe::detail {

inline constexpr const char* default_name_space = "default";

struct deployment_spec {
  deployment_options options{};
  // The class's methods of these names, if it has them.
  std::optional<function_id> check_health{};
  std::optional<function_id> reconfigure{};
};

/// Two functions on the actor's instance. One returns its state, and the other takes that.
struct durable_spec {
  function_id save{};
  function_id restore{};
};

struct actor_spec {
  std::string label{};  ///< The class or function, for messages.
  /// Fills in `invocation::instance`. The replicas of a function have none.
  std::optional<function_id> constructor{};
  std::vector<argument> arguments{};
  demand needs{.cpus = 0};  ///< What each replica reserves.
  object group{};           ///< Keeps `needs.bundle` reserved.
  int max_restarts = 0;     ///< -1 for no limit.
  int max_concurrency = 1;
  std::string name{};
  std::string name_space{};  ///< Empty for a name that belongs to the job.
  bool detached = false;
  bool shared = false;
  std::optional<deployment_spec> deployment{};
  object job{};               ///< A forked job to belong to, instead of the creator's.
  std::string traits{};       ///< Describes the class to untyped languages that find it by name.
  std::string application{};  ///< The application that started the actor, if any.
  call_site site{};
  std::optional<durable_spec> durable{};

  actor_spec&& from(const std::source_location& where) && {
    site = call_site{where};
    return std::move(*this);
  }
  int replicas_max() const {
    return deployment ? std::max<int>(deployment->options.replicas, deployment->options.max_replicas) : 1;
  }
};

/// Returns at once, unless the actor has a name to claim. Calls wait until the actor is up. The actor ends
/// when the last reference to the returned object and the last call are gone. Call it through `submit`.
object start_actor(actor_spec spec);

struct found_actor {
  object held{};
  std::string label{};
  std::string traits{};
};

/// Throws `input_error` if no actor of that name lives.
found_actor look_up_actor(const std::string& name, const std::string& name_space);
object find_actor_named(const std::string& name, const std::string& name_space, const std::string& label);

void kill_actor(const object& actor);
bool is_deployment(const object& actor);

template <class Given>
struct awaited_type {
  using type = owned_t<Given>;
};
template <class T>
struct awaited_type<ref<T>> {
  using type = T;
};

template <class Given>
struct gathered_type : awaited_type<Given> {};
template <class T>
struct gathered_type<std::vector<ref<T>>> {
  using type = std::vector<T>;
};

/// A constructor has no address to read parameters from, so they follow from the arguments. Refs stand in
/// for their values, unless the class takes them only as they are. Those in a vector do only if they must.
template <class Class, class... Given>
using constructor_parameters = std::conditional_t<
    std::is_constructible_v<Class, typename awaited_type<Given>::type...>,
    type_list<typename awaited_type<Given>::type...>,
    std::conditional_t<std::is_constructible_v<Class, owned_t<Given>...>, type_list<owned_t<Given>...>,
                       type_list<typename gathered_type<Given>::type...>>>;

template <class Class, auto Method>
value invoke_method(const invocation& call) {
  return apply_as<Method>(call, [&](auto&&... arguments) -> decltype(auto) {
    return (static_cast<Class*>(call.instance.get())->*unbatched<Method>())(
        std::forward<decltype(arguments)>(arguments)...);
  });
}

template <class Class, auto Method>
inline const function_id method_id_of = register_function(
    constant_name<unbatched<Method>()>, &invoke_method<Class, Method>, type_name<Class>, batches<Method>);

/// Naming a method's id is what registers it.
template <class Class, auto... Methods>
void mention(methods<Methods...>) {
  (static_cast<void>(&method_id_of<Class, Methods>), ...);
}

template <class Class, class Parameters>
value invoke_constructor(const invocation& call) {
  if constexpr (requires { typename Class::exported; }) mention<Class>(typename Class::exported{});
  return apply_encoded(call, Parameters{}, [&]<class... Given>(Given&&... arguments) {
    static_assert(std::is_constructible_v<Class, Given...>,
                  "no constructor of the class takes these arguments");
    call.instance = std::shared_ptr<Class>{new Class(std::forward<Given>(arguments)...)};
  });
}

template <class Class, class Parameters>
inline const function_id constructor_id_of =
    register_function(type_name<Class>, &invoke_constructor<Class, Parameters>);

}  // namespace troupe::detail
