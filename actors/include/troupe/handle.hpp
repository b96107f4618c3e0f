#pragma once

#include <concepts>
#include <source_location>
#include <utility>

#include "troupe/detail/actor.hpp"
#include "troupe/ref.hpp"

namespace troupe {

template <class Class, auto Method>
struct method_builder {
  static_assert(std::derived_from<Class, typename detail::signature<decltype(Method)>::owner>,
                "this method belongs to another class than the handle's");

  /// Queues the call and returns at once. An actor runs one caller's calls in the order made.
  template <class... Arguments>
  ref<detail::result_of<Method>> remote(const Arguments&... arguments) const {
    return ref<detail::result_of<Method>>{
        detail::submit({.function = detail::method_id_of<Class, Method>,
                        .arguments = detail::make_arguments<detail::parameters_of<Method>>(arguments...),
                        .actor = actor})};
  }

  /// Makes the call a node of a DAG instead of starting it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<method_builder>::bind(*this, arguments...);
  }

  detail::object actor;
  std::source_location where;
};

/// What all handles share: a hold that keeps an actor or a deployment alive.
class any_handle {
public:
  /// Refers to nothing.
  any_handle() = default;
  explicit any_handle(detail::object actor) : actor_{std::move(actor)} {}

  explicit operator bool() const { return actor_ != nullptr; }
  friend bool operator==(const any_handle&, const any_handle&) = default;

  const detail::object& checked() const {
    if (!actor_) throw input_error{"this handle is empty: it was default-constructed or moved from"};
    return actor_;
  }

private:
  detail::object actor_;
};

/// An actor, or a deployment of a class. It can be copied, and passed to tasks and other actors.
template <class Class>
class handle : public any_handle {
public:
  using any_handle::any_handle;

  template <auto Method>
  [[nodiscard]] method_builder<Class, Method> method(
      std::source_location where = std::source_location::current()) const {
    return {checked(), where};
  }
};

/// A deployment of the function `F`.
template <auto F>
class function_handle : public any_handle {
public:
  using any_handle::any_handle;

  template <class... Arguments>
  ref<detail::result_of<F>> remote(const Arguments&... arguments) const {
    return ref<detail::result_of<F>>{
        detail::submit({.function = detail::function_id_of<F>,
                        .arguments = detail::make_arguments<detail::parameters_of<F>>(arguments...),
                        .actor = checked()})};
  }
};

template <std::derived_from<any_handle> Handle>
struct codec<Handle> {
  static detail::actor_object encode(const Handle& h) { return {h ? h.checked() : nullptr}; }
  static Handle decode(detail::actor_object actor) { return Handle{std::move(actor.held)}; }
};

/// Ends an actor or deployment at once and for good. Its unfinished calls fail with `actor_died_error`.
inline void kill(const any_handle& actor) {
  detail::kill_actor(actor.checked());
}

}  // namespace troupe
