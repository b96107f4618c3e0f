#pragma once

#include <deque>
#include <string>
#include <vector>

#include "troupe/application.hpp"
#include "troupe/detail/serving.hpp"
#include "troupe/node.hpp"

namespace troupe {
namespace detail::dag {

template <class T>
struct served_as {
  using type = T;
};
template <class T>
using null_for_void = std::conditional_t<std::is_void_v<T>, std::monostate, T>;
template <class... Types>
struct served_as<output_tuple<Types...>> {
  using type = std::tuple<null_for_void<Types>...>;
};
template <class T>
struct served_as<output_vector<T>> {
  using type = std::deque<null_for_void<T>>;  // A vector of numbers would be packed.
};

struct typed_route {
  std::string path;
  bound_ptr root;
  shape_adder result;
};

struct bound_route {
  bound_ptr root{};
  route_signature signature{};  ///< Its path is without `serve_options::route`.
};

application serve_bound(std::vector<bound_route> routes, const serve_options& options);

}  // namespace detail::dag

class route {
public:
  template <class T>
  route(std::string path, const node<T>& answer)
      : typed_{std::move(path), detail::inside_of(answer),
               &detail::add_shape<typename detail::dag::served_as<T>::type>} {}

private:
  friend detail::access;

  const detail::dag::typed_route& inside() const { return typed_; }

  detail::dag::typed_route typed_;
};

/// Serves DAGs over HTTP, after the enabled passes, and returns once their replicas are up and requests are
/// taken. A request runs only what its route's node depends on. `options.route` goes before every path.
[[nodiscard]] application serve(const std::vector<route>& routes, const serve_options& options = {});

template <class T>
[[nodiscard]] application serve(const node<T>& root, const serve_options& options = {}) {
  return serve({route{"/", root}}, options);
}

}  // namespace troupe
