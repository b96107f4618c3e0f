#pragma once

#include <concepts>

#include "troupe/detail/actor.hpp"

namespace troupe::detail {

template <class Class>
concept saves_itself = requires(Class& actor) { actor.restore(actor.save()); };

template <class Class>
value invoke_save(const invocation& call) {
  Class& actor = *static_cast<Class*>(call.instance.get());
  if constexpr (saves_itself<Class>) {
    return encode(own(actor.save()), large_values::on_heap);
  } else {
    return encode(actor, large_values::on_heap);
  }
}

template <class Class>
value invoke_restore(const invocation& call) {
  if constexpr (saves_itself<Class>) {
    Class& actor = *static_cast<Class*>(call.instance.get());
    actor.restore(decode<owned_t<decltype(actor.save())>>(call.arguments.front()));
  } else {
    call.instance = std::make_shared<Class>(decode<Class>(call.arguments.front()));
  }
  return {};
}

template <class Class>
inline const durable_spec durable_spec_of{register_function(save_name, &invoke_save<Class>),
                                          register_function(restore_name, &invoke_restore<Class>)};

/// The option `durable`, where the class is known. Only a program that sets it compiles the code for saving,
/// which most classes would not allow.
template <class Class>
struct durability {
  durability() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it is written `.durable = true`
  durability(bool is_durable) {
    constexpr bool can_be_saved = saves_itself<Class> || has_codec<Class> || has_fields<Class>;
    static_assert(
        can_be_saved,
        "a durable actor's state cannot be saved: add TROUPE_FIELDS(its fields) to its class, or the "
        "methods save() and restore(state)");
    if constexpr (can_be_saved) functions = is_durable ? &durable_spec_of<Class> : nullptr;
  }

  const durable_spec* functions = nullptr;
};

}  // namespace troupe::detail
