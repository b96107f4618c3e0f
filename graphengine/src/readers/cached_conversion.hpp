#pragma once

#include <filesystem>

#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

/// A graph that `make` derives from the folder `source`, kept in the home until `state` changes or the source
/// is gone. `purpose` tells apart those of one source.
std::filesystem::path cached_graph(const std::string& source, std::string_view purpose,
                                   std::string_view state,
                                   detail::function_ref<void(const std::filesystem::path&)> make);

/// The folder itself, or for one in DeepGNN's binary format its conversion.
std::filesystem::path loadable(const std::filesystem::path& folder);

}  // namespace troupe::graph::internal
