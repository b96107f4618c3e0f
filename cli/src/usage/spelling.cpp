#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "admin/table.hpp"
#include "commands.hpp"
#include "usage/outline.hpp"

namespace troupe::cli {
namespace {

std::size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == known[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// Returns a known word that begins as typed, or else the nearest, if about two letters in three are right.
std::optional<std::string> likely_meant(const std::string& typed, const std::vector<std::string>& known) {
  const auto distance = [&](const std::string& each) {
    return typed.size() > 3 && each.starts_with(typed) ? 0 : edit_distance(typed, each);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || 3 * distance(*nearest) > std::min<std::size_t>(typed.size() + 2, 6))
    return std::nullopt;
  return *nearest;
}

}  // namespace

std::optional<std::string> spelling_advice(const outline& root, std::span<const std::string> words) {
  const place at = follow(root, words);
  if (!at.stranger) return std::nullopt;
  const bool wants_option = at.stranger->starts_with('-');
  const auto meant =
      likely_meant(*at.stranger, wants_option ? at.command->option_names() : at.command->command_names());
  return fmt::format("there is no {} '{}'{} `{} --help` lists them.", wants_option ? "option" : "command",
                     printable(*at.stranger), meant ? fmt::format(". Did you mean {}?", *meant) : ".",
                     at.command->path);
}

}  // namespace troupe::cli
