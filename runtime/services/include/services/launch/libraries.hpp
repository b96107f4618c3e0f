#pragma once

// A program's own shared libraries travel with it. Those under /lib and /usr/lib are each host's affair.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace troupe::detail {

/// Those that this process has loaded.
std::vector<std::string> own_libraries();
/// Those that the loader would give that executable here. None for a script.
std::vector<std::string> own_libraries_of(const std::filesystem::path& executable);

/// The name in the loader's complaint, if that is what a process wrote.
std::optional<std::string> library_missed_in(std::string_view errors);

}  // namespace troupe::detail
