#pragma once

#include <concepts>
#include <source_location>
#include <utility>

#include "troupe/detail/actor.hpp"
#include "troupe/ref.hpp"
#include "troupe/task.hpp"

namespace troupe {

struct method_options {
  /// How often to send the call again if the actor died while it may have been running, and is restarted.
  number<int> max_retries = 0;
  /// If the call has not finished this long after `remote`, it is cancelled and fails with `timeout_error`.
  time_limit deadline{};
  /// How many items a generator may yield ahead of its reader.
  number<int> stream_buffer = 16;
};

namespace detail {

call make_method_call(function_id function, const object& actor, const method_options& options,
                      std::vector<argument> arguments);

}  // namespace detail

template <class Class, auto Method>
class method_builder {
  static_assert(std::derived_from<Class, typename detail::signature<std::decay_t<decltype(Method)>>::owner>,
                "this method belongs to another class than the handle's");

public:
  method_builder(detail::object actor, const method_options& options, std::source_location where)
      : actor_{std::move(actor)}, options_{options}, where_{where} {}

  /// Queues the call, and at once returns a `ref`, or a `stream` if the method is a generator. An actor
  /// starts one caller's calls in the order made.
  template <class... Arguments>
  auto remote(const Arguments&... arguments) const {
    return detail::start<detail::result_of<Method>>(call(arguments...), options_.stream_buffer);
  }

  /// For a method that returns a tuple or a pair: gives a tuple of refs.
  template <class... Arguments>
  auto remote_split(const Arguments&... arguments) const {
    return detail::start_split<detail::result_of<Method>>(call(arguments...));
  }

  /// Makes the call a node of a DAG instead of starting it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<method_builder>::bind(actor_, options_, where_, arguments...);
  }

private:
  template <class... Arguments>
  detail::call call(const Arguments&... arguments) const {
    return detail::make_method_call(detail::method_id_of<Class, Method>, actor_, options_,
                                    detail::make_arguments<detail::parameters_of<Method>>(arguments...))
        .from(where_);
  }

  detail::object actor_;
  method_options options_;
  std::source_location where_;
};

/// The base of all handles: a reference that keeps an actor or a deployment alive.
class any_handle {
public:
  /// Refers to nothing.
  any_handle() = default;
  explicit any_handle(detail::object actor) : actor_{std::move(actor)} {}

  explicit operator bool() const { return actor_ != nullptr; }
  friend bool operator==(const any_handle&, const any_handle&) = default;

private:
  friend detail::access;

  const detail::object& inside() const {
    if (!actor_) throw input_error{"this handle is empty: it was default-constructed or moved from"};
    return actor_;
  }

  detail::object actor_;
};

/// An actor, or a deployment of a class. It can be copied, and passed to tasks and other actors.
template <class Class>
class handle : public any_handle {
public:
  using any_handle::any_handle;

  template <auto Method>
  [[nodiscard]] method_builder<Class, Method> method(
      const method_options& options = {},
      std::source_location where = std::source_location::current()) const {
    return {detail::inside_of(*this), options, where};
  }
};

template <auto F>
class function_call_builder {
public:
  function_call_builder(detail::object deployment, const method_options& options)
      : deployment_{std::move(deployment)}, options_{options} {}

  template <class... Arguments>
  auto remote(const Arguments&... arguments) const {
    return detail::start<detail::result_of<F>>(
        detail::make_method_call(detail::function_id_of<F>, deployment_, options_,
                                 detail::make_arguments<detail::parameters_of<F>>(arguments...)),
        options_.stream_buffer);
  }

private:
  detail::object deployment_;
  method_options options_;
};

/// A deployment of the function `F`.
template <auto F>
class function_handle : public any_handle {
public:
  using any_handle::any_handle;

  template <class... Arguments>
  auto remote(const Arguments&... arguments) const {
    return with_options({}).remote(arguments...);
  }

  /// For a call with a deadline or retries.
  [[nodiscard]] function_call_builder<F> with_options(const method_options& options) const {
    return {detail::inside_of(*this), options};
  }
};

template <class Result>
class foreign_method {
public:
  foreign_method(detail::object actor, detail::function_id function, const method_options& options)
      : actor_{std::move(actor)}, function_{function}, options_{options} {}

  /// A ref stands in for its value. Only the callee can check the arguments, and only `get` the result.
  template <class... Arguments>
  auto remote(const Arguments&... arguments) const {
    using parameters = detail::type_list<typename detail::awaited_type<Arguments>::type...>;
    return detail::start<Result>(detail::make_method_call(function_, actor_, options_,
                                                          detail::make_arguments<parameters>(arguments...)),
                                 options_.stream_buffer);
  }

private:
  detail::object actor_;
  detail::function_id function_;
  method_options options_;
};

/// An actor or deployment of a class that this program does not have, such as one in Python.
class foreign_handle : public any_handle {
public:
  using any_handle::any_handle;

  template <class Result>
  [[nodiscard]] foreign_method<Result> method(std::string_view name,
                                              const method_options& options = {}) const {
    return {detail::inside_of(*this), detail::function_called(name), options};
  }
};

template <std::derived_from<any_handle> Handle>
struct codec<Handle> {
  static detail::actor_object encode(const Handle& h) { return {h ? detail::inside_of(h) : nullptr}; }
  static Handle decode(detail::actor_object actor) { return Handle{std::move(actor.held)}; }
};

/// Ends an actor or deployment at once and for good. Its unfinished calls fail with `actor_died_error`.
inline void kill(const any_handle& actor) {
  detail::kill_actor(detail::inside_of(actor));
}

}  // namespace troupe
