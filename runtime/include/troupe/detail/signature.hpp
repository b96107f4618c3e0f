#pragma once

// Checks arguments against a function's parameters, encodes them, and decodes them again in the worker.

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "troupe/async.hpp"
#include "troupe/detail/call.hpp"
#include "troupe/detail/gathering.hpp"
#include "troupe/generator.hpp"
#include "troupe/ref.hpp"

namespace troupe {

template <class T>
class continuation;

}  // namespace troupe

namespace troupe::detail {

/// What the callers of a function that returns a `Result` get.
template <class Result>
struct final_result {
  using type = Result;
};
template <class T>
struct final_result<continuation<T>> {
  using type = T;
};

template <class T>
struct final_result<async<T>> : final_result<T> {};

/// As a template parameter of an overload, this is deduced from a lambda with captures, and says what is
/// wrong before the compiler finds that such a lambda is no constant.
template <class Lambda>
struct capturing {
  static_assert(
      sizeof(Lambda) == 0,
      "a lambda that captures cannot run in another process: make each capture a parameter, and pass "
      "its value as an argument");
};

template <class Lambda>
  requires(std::is_class_v<Lambda> && !std::is_copy_assignable_v<Lambda> &&
           type_name<Lambda>.find("lambda") != std::string_view::npos)
capturing(const Lambda&) -> capturing<Lambda>;

template <class F>
struct signature : signature<decltype(&F::operator())> {};

template <class Result, class... Parameters, bool NoExcept>
struct signature<Result (*)(Parameters...) noexcept(NoExcept)> {
  static_assert(((!std::is_lvalue_reference_v<Parameters> ||
                  std::is_const_v<std::remove_reference_t<Parameters>>)&&...),
                "a remote call works on copies, so it cannot take a mutable reference: return the result");
  using result = typename final_result<owned_t<Result>>::type;
  using parameters = type_list<owned_t<Parameters>...>;
  using declared = type_list<std::conditional_t<borrows<std::decay_t<Parameters>>, std::decay_t<Parameters>,
                                                owned_t<Parameters>>...>;
};

template <class Result, class Class, class... Parameters, bool NoExcept>
struct signature<Result (Class::*)(Parameters...) noexcept(NoExcept)> : signature<Result (*)(Parameters...)> {
  using owner = Class;
};

template <class Result, class Class, class... Parameters, bool NoExcept>
struct signature<Result (Class::*)(Parameters...) const noexcept(NoExcept)>
    : signature<Result (Class::*)(Parameters...)> {};

/// The type of `troupe::batched<F>`.
template <auto F>
struct batch_of {
  static constexpr auto function = F;
};

template <auto F>
struct signature<batch_of<F>> : signature<std::decay_t<decltype(F)>> {
  using whole = signature<std::decay_t<decltype(F)>>;
  static_assert(whole::parameters::size == 1 &&
                    is_instance<typename whole::parameters::template at<0>, std::vector> &&
                    is_instance<typename whole::result, std::vector>,
                "a batched function takes one std::vector, and returns one of the same size");
  using result = typename whole::result::value_type;
  using parameters = type_list<typename whole::parameters::template at<0>::value_type>;
};

template <auto F>
concept batches = requires { F.function; } && std::same_as<std::decay_t<decltype(F)>, batch_of<F.function>>;

template <auto F>
constexpr auto unbatched() {
  if constexpr (batches<F>) {
    return F.function;
  } else {
    return F;
  }
}

template <auto F>
using result_of = typename signature<std::decay_t<decltype(F)>>::result;
template <auto F>
using parameters_of = typename signature<std::decay_t<decltype(F)>>::parameters;

template <class T>
concept counts = std::integral<T> && !std::same_as<T, bool> &&
                 (std::same_as<T, std::make_signed_t<T>> || std::same_as<T, std::make_unsigned_t<T>>);

/// Whether a `Given` is a ref that stands in for its value.
template <class Given, class Parameter>
concept awaited_as = is_instance<Given, ref> && decodes_as<typename Given::value_type, Parameter>;

template <class Given, class Parameter>
concept passes_as = awaited_as<Given, Parameter> || converts_to<Given, Parameter>;

/// The compiler's error shows this function's template arguments in its first lines. Positions count from 1.
template <std::size_t Position, class Parameter, class Given, bool Fits = passes_as<Given, Parameter>>
constexpr bool check_argument() {
  static_assert(Fits, "wrong argument type: see Position, Parameter and Given above");
  return Fits;
}

/// Trailing `optional` parameters may be left out.
template <std::size_t Given, class... Parameters>
constexpr bool check_argument_count(type_list<Parameters...>) {
  constexpr std::size_t required = [] {
    [[maybe_unused]] std::size_t position = 0;
    std::size_t last_required = 0;
    ((++position, last_required = is_instance<Parameters, std::optional> ? last_required : position), ...);
    return last_required;
  }();
  static_assert(Given >= required, "too few arguments for this function");
  static_assert(Given <= sizeof...(Parameters), "too many arguments for this function");
  return Given >= required && Given <= sizeof...(Parameters);
}

template <std::size_t Index, class Parameter, class Given>
argument make_argument(const Given& given, large_values placement = large_values::to_store) {
  if constexpr (!check_argument<Index + 1, Parameter, Given>()) {
    return {};
  } else if constexpr (awaited_as<Given, Parameter>) {
    return {.awaited = inside_of(given)};
  } else {
    if constexpr (counts<Given> && counts<Parameter> && !std::same_as<Given, Parameter>) {
      if (!std::in_range<Parameter>(given)) {
        throw input_error{"argument " + std::to_string(Index + 1) + " is " + std::to_string(given) +
                          ", which does not fit its type, " + std::string{type_name<Parameter>}};
      }
    }
    return {.constant = encode_as<Parameter>(given, placement)};
  }
}

/// The refs that a container gathers become further arguments, after a place for every parameter.
template <std::size_t Index, class Parameters, class Given>
void set_argument(std::vector<argument>& arguments, const Given& given) {
  using parameter = typename Parameters::template at<Index>;
  if constexpr (gathered_as<Given, parameter>) {
    if (arguments.size() < Parameters::size) arguments.resize(Parameters::size);
    value container =
        encode_gathered<parameter>(given, large_values::to_store, [&]<class Item>(const Item& item) {
          static_assert(is_instance<Item, ref>, "a node can be given only to bind");
          arguments.push_back({.awaited = inside_of(item)});
          return arguments.size() - 1;
        });
    arguments[Index].constant = std::move(container);
  } else {
    arguments[Index] = make_argument<Index, parameter>(given);
  }
}

template <class Parameters, class... Given>
std::vector<argument> make_arguments(const Given&... given) {
  std::vector<argument> arguments(sizeof...(Given));
  if constexpr (check_argument_count<sizeof...(Given)>(Parameters{})) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (set_argument<Index, Parameters>(arguments, given), ...);
    }(std::index_sequence_for<Given...>{});
  }
  return arguments;
}

template <class Result>
concept splittable = is_instance<Result, std::tuple> || is_instance<Result, std::pair>;

template <class Result>
value encode_result(const Result& result, const invocation& call) {
  [[maybe_unused]] item_sink* const items = call.items;
  [[maybe_unused]] const auto yield = [&](const auto& item) {
    items->yield([&] { return encode_owned(item); });
  };
  if constexpr (is_instance<Result, generator>) {
    if (!items) throw input_error{"a generator can be called only with remote, which gives a stream"};
    for (const auto& item : result) yield(item);
    return {};
  } else if constexpr (is_instance<Result, continuation>) {
    if (items)
      throw input_error{"a function that returns a continuation has one result, which cannot be split"};
    return inside_of(result).returned_by(call);
  } else {
    if constexpr (splittable<Result>) {
      if (items)
        return std::apply([&](const auto&... parts) { return (yield(parts), ..., value{}); }, result);
    }
    return encode_owned(result);
  }
}

template <class T>
T decode_argument(std::span<const value> arguments, std::size_t position) {
  std::optional<T> item;
  decode_argument_with(arguments, position, [&](const reader& in) { item.emplace(read_value<T>(in)); });
  return std::move(*item);
}

template <std::size_t Index, class Parameter>
struct decoded_argument {
  explicit decoded_argument(std::span<const value> all) : held(decode_argument<Parameter>(all, Index)) {}
  Parameter held;
};

template <std::size_t Index, borrows Parameter>
struct decoded_argument<Index, Parameter> {
  explicit decoded_argument(std::span<const value> all)
      : held{(decode_argument_with(all, Index, [&](const reader& in) { viewed.emplace(in); }),
              viewed->view())} {}
  std::optional<typename view_traits<Parameter>::storage> viewed;
  Parameter held;
};

template <class Indexes, class... Parameters>
struct decoded_arguments;

template <std::size_t... Index, class... Parameters>
struct decoded_arguments<std::index_sequence<Index...>, Parameters...>
    : decoded_argument<Index, Parameters>... {
  explicit decoded_arguments([[maybe_unused]] std::span<const value> all)
      : decoded_argument<Index, Parameters>{all}... {}

  decltype(auto) apply(const auto& callee) {
    return callee(std::move(decoded_argument<Index, Parameters>::held)...);
  }
};

template <class Arguments, class Result>
class coroutine_call final : public resumable_call {
public:
  coroutine_call(const invocation& call, const auto& callee)
      : arguments_{call.arguments}, body_{arguments_.apply(callee)} {
    body_.start(driver_, {});
  }

  object resume(std::exception_ptr interruption) override { return driver_.resume(std::move(interruption)); }

  value result([[maybe_unused]] const invocation& call) override {
    if constexpr (std::is_void_v<Result>) {
      return body_.take(), value{};
    } else {
      return encode_result(body_.take(), call);
    }
  }

private:
  Arguments arguments_;
  async_driver driver_;
  async<Result> body_;
};

/// Leaves the coroutine to the worker if the call allows that, and otherwise runs it to its end.
value start_coroutine(std::unique_ptr<resumable_call> coroutine, const invocation& call);

template <class... Parameters, class Callee>
value apply_encoded(const invocation& call, type_list<Parameters...>, const Callee& callee) {
  // A result may refer to its arguments, so they live until it is encoded.
  using arguments = decoded_arguments<std::index_sequence_for<Parameters...>, Parameters...>;
  using result = std::invoke_result_t<Callee, Parameters...>;
  if constexpr (std::is_void_v<result>) {
    return arguments{call.arguments}.apply(callee), value{};
  } else if constexpr (is_instance<result, async>) {
    return start_coroutine(
        std::make_unique<coroutine_call<arguments, typename result::value_type>>(call, callee), call);
  } else {
    return encode_result(arguments{call.arguments}.apply(callee), call);
  }
}

/// Throws `std::length_error` unless they are equal.
void require_batch_size(std::size_t results, std::size_t calls);

/// Like `apply_encoded`, with the parameters of `F`, which may be batched.
template <auto F, class Callee>
value apply_as(const invocation& call, const Callee& callee) {
  if constexpr (batches<F>) {
    using item = typename parameters_of<F>::template at<0>;
    std::vector<item> items;
    items.reserve(call.arguments.size());
    for (const value& each : call.arguments) items.push_back(decode<item>(each));
    const std::vector<result_of<F>> results = callee(std::move(items));
    require_batch_size(results.size(), call.arguments.size());
    if (call.arguments.size() == 1) return encode_result<result_of<F>>(results.front(), call);
    for (const auto& each : results) call.items->yield([&] { return encode<result_of<F>>(each); });
    return {};
  } else {
    return apply_encoded(call, typename signature<std::decay_t<decltype(F)>>::declared{}, callee);
  }
}

template <auto F>
value invoke_function(const invocation& call) {
  return apply_as<F>(call, [](auto&&... arguments) -> decltype(auto) {
    return unbatched<F>()(std::forward<decltype(arguments)>(arguments)...);
  });
}

template <auto F>
inline const function_id function_id_of = register_function(
    constant_name<unbatched<F>()>, &invoke_function<F>, {}, batches<F>, type_name<decltype(F)>);

/// Gives `bind` its meaning for a `Callee`. Only troupe/dag.hpp defines it.
template <class Callee>
struct binder;

}  // namespace troupe::detail
