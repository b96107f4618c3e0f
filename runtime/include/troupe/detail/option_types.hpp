#pragma once

// Options in braces only refer to what they are given, and so need no destructor. GCC 12.2 destroys the
// members of a braced temporary twice if the expression has a `co_await` or a `co_yield`.

#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "troupe/placement.hpp"

namespace troupe::detail {

struct owned_options {
  using text = std::string;
  using resources = resource_amounts;
  using bundle = bundle_ref;
};

// NOLINTBEGIN(google-explicit-constructor): they stand in for the owned types
struct borrowed_options {
  class text {
  public:
    text() = default;
    text(const char* given)
        : given_{given}, copy_{[](const void* c) { return std::string{static_cast<const char*>(c)}; }} {}
    template <class Given>
      requires std::is_class_v<Given> &&
                   (!std::same_as<Given, text>) && std::is_constructible_v<std::string, const Given&>
    text(const Given& given)
        : given_{&given},
          copy_{[](const void* held) { return std::string(*static_cast<const Given*>(held)); }} {}
    operator std::string() const { return given_ ? copy_(given_) : std::string{}; }

  private:
    const void* given_ = nullptr;
    std::string (*copy_)(const void*) = nullptr;
  };

  class resources {
  public:
    struct amount {
      amount(text named, number<double> given) : name{named}, size{given} {}
      template <class Name, class Size>
      amount(const std::pair<Name, Size>& both) : amount{both.first, both.second} {}

      text name;
      number<double> size;
    };

    resources() = default;
    resources(const resource_amounts& given) : given_{&given} {}
    resources(std::initializer_list<amount> listed) : listed_{listed.begin(), listed.size()} {}
    operator resource_amounts() const;

  private:
    const resource_amounts* given_ = nullptr;
    std::span<const amount> listed_;
  };

  class bundle {
  public:
    bundle() = default;
    bundle(const bundle_ref& given) : given_{&given} {}
    operator bundle_ref() const { return given_ ? *given_ : bundle_ref{}; }

  private:
    const bundle_ref* given_ = nullptr;
  };
};
// NOLINTEND(google-explicit-constructor)

}  // namespace troupe::detail
