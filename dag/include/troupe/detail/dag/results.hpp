#pragma once

#include <tuple>
#include <utility>
#include <vector>

#include "troupe/ref.hpp"

namespace troupe {

template <class... Types>
struct output_tuple {};
template <class T>
struct output_vector {};

namespace detail::dag {

template <class T>
struct results {
  static_assert(!is_instance<T, generator>,
                "a bound generator can only be served: to read it here, use remote");
  static ref<T> from(std::vector<object> outputs) { return ref<T>{std::move(outputs.front())}; }
};

template <class... Types>
struct results<output_tuple<Types...>> {
  static std::tuple<ref<Types>...> from(const std::vector<object>& outputs) {
    auto next = outputs.begin();
    return {ref<Types>{*next++}...};
  }
};

template <class T>
struct results<output_vector<T>> {
  static std::vector<ref<T>> from(const std::vector<object>& outputs) {
    return std::vector<ref<T>>(outputs.begin(), outputs.end());
  }
};

}  // namespace detail::dag
}  // namespace troupe
