#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace troupe::detail {

bool is_executable(const std::filesystem::path& file);
std::optional<std::filesystem::path> find_on_path(const std::string& name);

/// The interpreter beside this executable, which has the package if pip installed both. Else that on the
/// PATH.
std::optional<std::filesystem::path> default_python();

}  // namespace troupe::detail
