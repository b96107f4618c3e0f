#pragma once

#include "code.hpp"
#include "troupe/deployment.hpp"

namespace troupe::python {

/// A ref stands in for its value. `position` counts from 0, and is for errors.
detail::argument argument_for(nb::handle given, std::size_t position, detail::function_id function,
                              large_values placement);

/// Everything about a `remote` call except its arguments.
struct call_pattern {
  detail::call with(const nb::tuple& args, const nb::dict& kwargs,
                    detail::call_site site = site_here()) const;

  detail::call what;
  int stream_buffer = 0;
  nb::object function{};  ///< Its `code`. A method has none.
  std::optional<value> context{};
  nb::object check{};  ///< A function with the same parameters that does nothing.
  mutable std::optional<std::size_t> checked_count{};
};

/// An actor or a deployment without its constructor's arguments.
struct actor_pattern {
  detail::actor_spec spec;
  nb::object constructor{};  ///< Its `code`. A deployed function has none.
};

/// The items of a generator. Like Python's own, it has one reader at a time.
struct item_reader {
  detail::item_stream& unless_busy() const;

  std::shared_ptr<detail::item_stream> items;
  bool is_busy = false;
};

}  // namespace troupe::python
