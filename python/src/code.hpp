#pragma once

// A function or class travels with each call as a trailing argument, so it lives as long as any retry,
// detached actor or application that may run it. Workers cache what they have unpickled.

#include "troupe/detail/call.hpp"
#include "values.hpp"

namespace troupe::python {

enum class code_role : std::uint8_t {
  function,
  constructor,
  on_instance,  ///< Takes the actor first.
};

/// A function or class, pickled as it was when this was made.
class code {
public:
  /// Code with the same `key` is taken to be the same.
  code(nb::handle callable, const std::string& name, std::uint64_t key, code_role role);

  detail::function_id id() const { return id_; }
  const value& on_heap() const { return encoded_; }
  /// Puts large code in the object store, so that calls share one copy.
  const value& shared();

private:
  detail::function_id id_;
  value encoded_;
  value stored_;
  std::uint64_t stored_in_session_ = 0;
};

struct loaded_code {
  nb::object callable;
  std::string name;
  code_role role{};
  bool is_async = false;
};

/// The last arguments of a call are its keywords, its context and its code. Any may be missing.
struct call_trailer {
  /// Consumes `in`, a reader of `whole`, if it holds one of those. Returns whether it did.
  bool take(const detail::reader& in, const value& whole);

  std::shared_ptr<const loaded_code> function;
  nb::object keywords;
  nb::object context;
};

value encode_keywords(const nb::dict& kwargs);
value encode_context(nb::handle context);

}  // namespace troupe::python
