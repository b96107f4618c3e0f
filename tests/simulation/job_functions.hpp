#pragma once

#include <string>

#include "troupe/detail/function.hpp"

namespace troupe::simulation {

// The registry only names these. `random_job::run_call` runs them.
inline const detail::function_id compute_id = detail::register_function("compute", nullptr);
inline const detail::function_id generate_id = detail::register_function("generate", nullptr);
inline const detail::function_id count_id = detail::register_function("count", nullptr);
inline const detail::function_id ask_peer_id = detail::register_function("ask_peer", nullptr);

inline const detail::function_id mix_id = detail::register_function("mix", nullptr);
inline const detail::function_id ingress_id = detail::register_function("ingress", nullptr);

inline const detail::function_id append_id = detail::register_function("append", nullptr);
inline const detail::function_id turn_id = detail::register_function("turn", nullptr);

inline constexpr std::uint64_t stream_length = 4;
/// More than a run has faults, so no task may fail for lack of them.
inline constexpr int retries = 8;

/// No two chunks of it are alike.
inline std::string padding_for(std::uint64_t number, std::size_t size) {
  std::string padding(size, static_cast<char>(number));
  for (std::size_t i = 0; i < size; i += 256) padding[i] = static_cast<char>((number >> 8) + i / 256);
  return padding;
}

}  // namespace troupe::simulation
