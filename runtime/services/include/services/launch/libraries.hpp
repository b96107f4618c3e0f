#pragma once

// A program's own shared libraries are shipped with it. Each host provides those under /lib and /usr/lib.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace troupe::detail {

/// The own libraries that this process has loaded.
std::vector<std::string> own_libraries();
/// The own libraries that the loader would give the executable on this host. Empty for a script.
std::vector<std::string> own_libraries_of(const std::filesystem::path& executable);

/// The name of the missing library, if `errors` holds the loader's complaint about one.
std::optional<std::string> library_missed_in(std::string_view errors);

}  // namespace troupe::detail
