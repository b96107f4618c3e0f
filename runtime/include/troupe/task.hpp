#pragma once

#include <chrono>
#include <optional>
#include <source_location>
#include <string>
#include <tuple>
#include <utility>

#include "troupe/detail/option_types.hpp"
#include "troupe/detail/signature.hpp"
#include "troupe/placement.hpp"
#include "troupe/stream.hpp"

namespace troupe {

/// Any duration converts to this.
using time_limit = std::optional<std::chrono::duration<double>>;

template <class Types>
struct basic_task_options {
  /// How often to run the task again after its worker or node died, or its result was lost; -1 for no limit.
  number<int> max_retries = 3;
  /// Promises that the result depends on the arguments alone and that the call has no other effect.
  bool pure = false;
  number<double> cpus = 1;
  /// A fraction of one GPU, or a whole number of them.
  number<double> gpus = 0;
  /// Counted when placing work, but not enforced.
  number<std::int64_t> memory_bytes = 0;
  typename Types::resources resources{};
  /// The id of the node to run on, as `this_node` and `nodes` give it.
  typename Types::text node{};
  /// Like `node`, but another node will do if this one is busy or gone.
  typename Types::text prefer_node{};
  /// Sends such tasks to the nodes in turn, instead of filling the caller's node first.
  bool spread = false;
  typename Types::bundle bundle{};
  /// Waits for a node to join, instead of failing, if none could ever run the task.
  bool wait_for_nodes = false;
  /// An exception uses up a retry too, instead of failing the task at once.
  bool retry_exceptions = false;
  /// If the task has not finished this long after `remote`, it is cancelled and fails with `timeout_error`.
  time_limit deadline{};
  /// How many items a generator may yield ahead of its reader.
  number<int> stream_buffer = 16;
  /// A version. The result is kept on disk under the function's name, this and the arguments' content, and
  /// is used in place of a later call. It implies `pure`.
  typename Types::text cache{};
};

using task_options = basic_task_options<detail::owned_options>;

/// Whether the call that this thread runs has been cancelled. A long call should poll this and return.
bool is_cancelled();

namespace detail {

using braced_task_options = basic_task_options<borrowed_options>;
task_options owned_copy(const braced_task_options& given);

/// Throws `input_error` for an option out of range.
retry_policy make_retry_policy(int max_retries, bool retry_exceptions, const time_limit& deadline);
call make_task_call(function_id function, const task_options& options, std::vector<argument> arguments);

template <class Result>
auto start(call&& what, int stream_buffer) {
  if constexpr (is_instance<Result, generator>) {
    return stream<typename Result::value_type>{std::move(what), stream_buffer};
  } else {
    return ref<Result>{submit(std::move(what))};
  }
}

template <class Result>
auto start_split(call what) {
  static_assert(splittable<Result>, "remote_split needs a function that returns a std::tuple or a std::pair");
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    const std::vector<object> parts = submit_split(std::move(what), sizeof...(Index));
    return std::tuple{ref<owned_t<std::tuple_element_t<Index, Result>>>{parts[Index]}...};
  }(std::make_index_sequence<std::tuple_size_v<Result>>{});
}

}  // namespace detail

template <auto F>
class task_builder {
public:
  task_builder(task_options options, std::source_location where)
      : options_{std::move(options)}, where_{where} {}

  /// Starts the task, and at once returns a `ref`, or a `stream` if `F` is a generator. A ref may stand in
  /// for any argument.
  template <class... Arguments>
  auto remote(const Arguments&... arguments) const {
    return detail::start<detail::result_of<F>>(call(arguments...), options_.stream_buffer);
  }

  /// For a function that returns a tuple or a pair: gives a tuple of refs, so each part can go its own way.
  template <class... Arguments>
  auto remote_split(const Arguments&... arguments) const {
    return detail::start_split<detail::result_of<F>>(call(arguments...));
  }

  /// Makes the call a node of a DAG instead of starting it.
  template <class... Arguments>
  [[nodiscard]] auto bind(const Arguments&... arguments) const {
    return detail::binder<task_builder>::bind(options_, where_, arguments...);
  }

private:
  template <class... Arguments>
  detail::call call(const Arguments&... arguments) const {
    return detail::make_task_call(detail::function_id_of<F>, options_,
                                  detail::make_arguments<detail::parameters_of<F>>(arguments...))
        .from(where_);
  }

  task_options options_;
  std::source_location where_;
};

/// The function `F`, or a lambda without captures, as a task.
template <auto F>
[[nodiscard]] task_builder<F> task(const detail::braced_task_options& options,
                                   std::source_location where = std::source_location::current()) {
  return {detail::owned_copy(options), where};
}

template <auto F, std::convertible_to<const task_options&> Options>
[[nodiscard]] task_builder<F> task(const Options& options,
                                   std::source_location where = std::source_location::current()) {
  return {options, where};
}

/// An overload of its own, since this is the path of most calls and has nothing to convert.
template <auto F, std::same_as<std::source_location> Where = std::source_location>
[[nodiscard]] task_builder<F> task(Where where = std::source_location::current()) {
  return {{}, where};
}

// These only turn mistakes into one sentence.
template <detail::capturing F>
void task(task_options options = {});
template <class F>
void task(const F&, const auto&...) {
  static_assert(sizeof(F*) == 0, "the function goes in angle brackets: write task<f>().remote(arguments)");
}

}  // namespace troupe
