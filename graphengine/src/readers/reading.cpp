#include "readers/reading.hpp"

#include <fmt/core.h>

#include "convert/numbers.hpp"
#include "parallel.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t piece_bytes = std::size_t{4} << 20;
/// A job's memory: a piece of text, its records and the writer's buffers.
constexpr std::size_t bytes_per_job = 6 * piece_bytes;

/// Returns nothing if some file is compressed, since its length is then unknown.
std::optional<std::int64_t> total_bytes(const input_files& input) {
  std::int64_t total = 0;
  for (const auto* list : {&input.main, &input.node_tables}) {
    for (const std::string& file : *list) {
      if (!detail::formats::ending_of(file).codec.empty()) return std::nullopt;
      total += static_cast<std::int64_t>(detail::size_of_file(file));
    }
  }
  return total;
}

}  // namespace

reading::reading(const input_files& input, const convert_options& given, conversion& into)
    : files{input},
      options{given},
      output{into},
      progress_{given.progress, "reading", total_bytes(input), "MiB"} {}

void reading::advance(std::int64_t bytes) {
  progress_.advance(bytes, ((bytes_ + bytes) >> 20) - (bytes_ >> 20));
  bytes_ += bytes;
}

void reading::parse_text(const std::string& file, std::uint64_t offset, std::optional<char> separator,
                         const std::function<void(const text_piece&)>& parse) {
  origin next = add_source(file);
  const std::unique_ptr<detail::byte_stream> bytes = detail::open_text(file).bytes;
  bytes->skip(offset);
  run_in_order(options.memory_bytes / bytes_per_job, [&]() -> parallel_job {
    const std::size_t size = detail::size_of_rows(*bytes, piece_bytes, separator);
    if (size == 0) return {};
    const auto copy = detail::buffer::copy_of(detail::bytes_of(bytes->peek().substr(0, size)));
    bytes->consume(size);
    next.offset = std::exchange(offset, offset + size) & origin::no_line;
    return [&, copy, size, start = next]() -> ordered_step {
      spill::writer out{records};
      detail::parse_located(file, start.offset, copy.text(), [&] { parse({copy.text(), start, out}); });
      out.flush();
      return [this, size] { advance(static_cast<std::int64_t>(size)); };
    };
  });
}

std::string head_of(const std::string& file) {
  const std::unique_ptr<detail::byte_stream> bytes = detail::open_text(file).bytes;
  const std::size_t size = detail::size_of_rows(*bytes, std::size_t{1} << 20, {});
  return std::string{bytes->peek().substr(0, size)};
}

feature_form form_named(int id, const std::string& name) {
  constexpr std::string_view sparse = "sparse_";
  if (name == "string") return {id, feature_kind::string};
  const bool is_sparse = name.starts_with(sparse);
  if (const std::optional<dtype> type =
          parse_dtype(std::string_view{name}.substr(is_sparse ? sparse.size() : 0)))
    return {id, is_sparse ? feature_kind::sparse : feature_kind::dense, *type};
  throw input_error{fmt::format(
      "feature {} cannot have the type '{}'; give a dtype such as float32 or sparse_float32, or string", id,
      name)};
}

void reject(std::string_view text, std::string_view what) {
  throw bad_text{text.data(), fmt::format("expected {}, found {}", what, shown(text))};
}

std::int64_t parse_natural(std::string_view text, std::string_view what, std::int64_t most) {
  const std::int64_t value = parse_integer<std::int64_t>(text).value_or(-1);
  if (value < 0 || value > most) reject(text, fmt::format("{} from 0 to {}", what, most));
  return value;
}

}  // namespace troupe::graph::internal
