#pragma once

// Small files of state: a JSON object with its format's `version`.

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/format_version.hpp"
#include "base/system.hpp"

namespace troupe::detail {

inline constexpr int json_format_version = 1;

inline void write_json(const std::filesystem::path& path, nlohmann::json fields) {
  fields["version"] = json_format_version;
  replace_file(path, fields.dump(2) + "\n");
}

/// Returns `read` of the parsed file, or none if it is missing. `remedy` is the advice if it is damaged.
template <class Read>
auto read_json(const std::filesystem::path& path, const Read& read, const char* remedy = nullptr)
    -> std::optional<decltype(read(nlohmann::json{}))> {
  std::ifstream in{path};
  if (!in) return std::nullopt;
  try {
    const auto fields = nlohmann::json::parse(in);
    refuse_if_newer(path, fields.at("version"), json_format_version);
    return read(fields);
  } catch (const nlohmann::json::exception& cause) {
    throw input_error{fmt::format("{} is damaged: {}", path.string(), remedy ? remedy : cause.what())};
  }
}

}  // namespace troupe::detail
