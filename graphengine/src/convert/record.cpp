#include "convert/record.hpp"

#include <fmt/core.h>

#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr int feature_size_bits = 29;

struct [[gnu::packed]] record_head {
  std::int64_t source;
  std::int64_t target;
  std::int32_t type;
  float weight;
  std::uint32_t feature_bytes : feature_size_bits;
  record::basis kind : 2;
  bool has_time : 1;
};

}  // namespace

std::string origin::to_string(const std::vector<input_source>& files) const {
  const input_source& source = files.at(file);
  if (offset == no_line) return source.name;
  return source.has_rows ? fmt::format("{}, row {}", source.name, std::uint64_t{offset})
                         : detail::location(source.name, offset);
}

void append_record(std::string& bytes, const record& item) {
  if (item.features.size() >> feature_size_bits != 0)
    throw input_error{fmt::format("an item of the node {} has over 512 MiB of features", item.source)};
  const bool has_time = !item.is_node() && item.time != lifetime{};
  append_raw(bytes, record_head{item.source, item.target, item.type, item.weight,
                                static_cast<std::uint32_t>(item.features.size()), item.kind, has_time});
  if (!item.features.empty()) bytes += item.features;
  if (has_time) append_raw(bytes, item.time);
  if (item.is_node()) append_raw(bytes, item.from);
}

record take_record(std::string_view& bytes) {
  const auto head = take_raw<record_head>(bytes);
  record item{head.source, head.target, head.type, head.weight, bytes.substr(0, head.feature_bytes),
              {},          {},          head.kind};
  bytes.remove_prefix(head.feature_bytes);
  if (head.has_time) item.time = take_raw<lifetime>(bytes);
  if (item.is_node()) item.from = take_raw<origin>(bytes);
  return item;
}

}  // namespace troupe::graph::internal
