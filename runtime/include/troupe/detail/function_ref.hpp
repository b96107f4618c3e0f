#pragma once

#include <type_traits>
#include <utility>

namespace troupe::detail {

template <class Signature>
class function_ref;

/// A borrowed callable, for parameters only. Stands in for C++26's `std::function_ref`.
template <class Result, class... Parameters>
class function_ref<Result(Parameters...)> {
public:
  template <class F>
    requires std::is_invocable_r_v<Result, const F&, Parameters...>
  function_ref(const F& callable)
      : callable_{&callable}, call_{[](const void* f, Parameters... arguments) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Parameters>(arguments)...);
        }} {}

  Result operator()(Parameters... arguments) const {
    return call_(callable_, std::forward<Parameters>(arguments)...);
  }

private:
  const void* callable_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace troupe::detail
