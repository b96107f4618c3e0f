#include "reading/position.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr int version = 1;
constexpr std::size_t json_bytes_max = 4096;

[[noreturn]] void refuse(std::string_view why) {
  throw input_error{fmt::format("this is no saved position: {}", why)};
}

std::int64_t count_in(const nlohmann::json& saved, const char* key) {
  const auto found = saved.find(key);
  if (found == saved.end() || !found->is_number_unsigned() || found->get<std::uint64_t>() > INT64_MAX / 2)
    refuse(fmt::format("it lacks the count '{}'", key));
  return *found;
}

std::uint64_t bits_in(const nlohmann::json& saved, const char* key) {
  const auto found = saved.find(key);
  const std::string digits = found != saved.end() && found->is_string() ? found->get<std::string>() : "";
  std::uint64_t bits = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), bits, 16);
  if (failure != std::errc{} || end != digits.data() + digits.size())
    refuse(fmt::format("it lacks '{}'", key));
  return bits;
}

}  // namespace

// The two 64-bit numbers are text, since many JSON tools would round them.
std::string to_json(const position& at) {
  nlohmann::ordered_json saved{{"version", version},
                               {"plan", fmt::format("{:x}", at.fingerprint)},
                               {"seed", fmt::format("{:x}", at.seed)},
                               {"shuffle_buffer", at.shuffle_buffer},
                               {"epoch", at.epoch},
                               {"block", at.block},
                               {"row", at.row},
                               {"rows_read", at.rows_read}};
  if (at.parquet_bytes > 0) saved["parquet_bytes"] = at.parquet_bytes;
  if (at.block_rows > 0) saved["block_rows"] = at.block_rows;
  return saved.dump();
}

std::optional<position> position_from(const std::string& json) {
  if (json.empty()) return std::nullopt;
  if (json.size() > json_bytes_max) refuse("it is far too long");
  const auto saved = nlohmann::json::parse(json, nullptr, false);
  if (!saved.is_object()) refuse("it is not a JSON object");
  if (const std::int64_t found = count_in(saved, "version"); found != version) {
    throw input_error{
        fmt::format("this position has version {}, and this troupe reads only version {}", found, version)};
  }
  return position{bits_in(saved, "plan"),
                  bits_in(saved, "seed"),
                  count_in(saved, "shuffle_buffer"),
                  count_in(saved, "epoch"),
                  count_in(saved, "block"),
                  count_in(saved, "row"),
                  count_in(saved, "rows_read"),
                  saved.contains("parquet_bytes") ? count_in(saved, "parquet_bytes") : 0,
                  saved.contains("block_rows") ? count_in(saved, "block_rows") : 0};
}

}  // namespace troupe::detail::datasets
