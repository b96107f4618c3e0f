#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "troupe/detail/encoding.hpp"
#include "troupe/errors.hpp"

namespace troupe {
namespace detail {

/// Marks an exception that stands for another process's failure, so that passing it on keeps its origin.
struct received_exception {
  std::exception_ptr cause;  ///< The `troupe::error` that it replaces.
  std::string message;
};

template <class Exception>
struct received final : Exception, received_exception {
  received(Exception fields, received_exception origin)
      : Exception{std::move(fields)}, received_exception{std::move(origin)} {}
  const char* what() const noexcept override { return received_exception::message.c_str(); }
};

struct exception_type {
  std::string_view name;
  /// Nothing unless `thrown` is of this type.
  std::optional<value> (*encode)(const std::exception& thrown);
  std::exception_ptr (*decode)(const value& fields, received_exception origin);
  // Catching a pointer is the only way to ask at run time whether one type derives from another.
  void (*throw_pointer)();
  bool (*is_base_of)(const exception_type& other);
};

bool add_exception_type(const exception_type& type);

template <class Exception>
concept has_only_message =
    std::is_constructible_v<Exception, const char*> && sizeof(Exception) <= sizeof(error) &&
    (std::derived_from<Exception, error> ||
     (sizeof(Exception) == sizeof(std::runtime_error) &&
      (std::derived_from<Exception, std::runtime_error> || std::derived_from<Exception, std::logic_error>)));

template <class Exception>
Exception make_exception(const value& fields, const std::string& message) {
  if constexpr (!has_codec<Exception> && !lists_fields<Exception>) {
    static_assert(has_only_message<Exception>,
                  "this exception has more than a message: add TROUPE_FIELDS(its fields) to it");
    return Exception{message.c_str()};
  } else if constexpr (!has_codec<Exception> && !listed_fields::can_make<Exception> &&
                       std::is_constructible_v<Exception, const char*>) {
    Exception made{message.c_str()};
    decode_with(fields, [&](const reader& in) { read_fields(in, made); });
    return made;
  } else {
    return decode<Exception>(fields);
  }
}

template <class Exception>
inline const bool is_registered = add_exception_type(
    {type_name<Exception>,
     [](const std::exception& thrown) -> std::optional<value> {
       [[maybe_unused]] const auto* const own = dynamic_cast<const Exception*>(&thrown);
       if (!own) return std::nullopt;
       if constexpr (has_codec<Exception>) {
         return encode(*own, large_values::on_heap);
       } else if constexpr (lists_fields<Exception>) {
         return encode_with([&](writer out) { write_fields(out, *own); }, large_values::on_heap);
       } else {
         return value{};
       }
     },
     [](const value& fields, received_exception origin) {
       auto made = make_exception<Exception>(fields, origin.message);
       if constexpr (std::is_final_v<Exception>) {
         return std::make_exception_ptr(std::move(made));
       } else {
         return std::make_exception_ptr(received<Exception>{std::move(made), std::move(origin)});
       }
     },
     [] { throw static_cast<Exception*>(nullptr); },  // NOLINT(misc-throw-by-value-catch-by-reference)
     [](const exception_type& other) {
       try {
         other.throw_pointer();
       } catch (Exception*) {  // NOLINT(misc-throw-by-value-catch-by-reference)
         return true;
       } catch (...) {  // NOLINT(bugprone-empty-catch)
       }
       return false;
     }});

}  // namespace detail

/// An `Exception` that escapes from a call is thrown to its callers as itself, and not as a
/// `task_error`. The call may stand anywhere: having it in the program is what counts, in workers too.
template <std::derived_from<std::exception> Exception>
void register_exception() {
  static_cast<void>(&detail::is_registered<Exception>);
}

}  // namespace troupe
