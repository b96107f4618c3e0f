// NumPy arrays: an array of edges, and optional arrays of types, weights and features beside it.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "convert/numbers.hpp"
#include "readers/formats.hpp"
#include "troupe/detail/formats/npy_header.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

class array_stream {
public:
  explicit array_stream(const std::string& file, bool may_be_by_columns = false)
      : bytes_{detail::open_unpacked(file).bytes},
        header_{detail::read_npy_header(*bytes_, may_be_by_columns)} {
    for (const std::int64_t extent : std::span{header_.no_rows.shape()}.subspan(1)) width_ *= extent;
  }

  const detail::npy_header& header() const { return header_; }
  dtype type() const { return header_.no_rows.type(); }
  std::int64_t rows() const { return header_.rows; }
  std::int64_t width() const { return width_; }
  void skip(std::int64_t count) { bytes_->skip(count * size_of(type())); }

  /// Valid until the next call.
  std::string_view take(std::int64_t count) {
    const std::size_t size = count * size_of(type());
    if (size > detail::line_bytes_max) fail("a row has over 64 MiB");
    taken_ = bytes_->peek(size).substr(0, size);
    if (taken_.size() < size) fail("the file is truncated");
    bytes_->consume(size);
    detail::make_native(std::as_writable_bytes(std::span{taken_}), type(), header_.is_swapped);
    return taken_;
  }

  std::int64_t natural(std::string_view what, std::int64_t most) {
    const long double number = next();
    if (number >= 0 && number <= most && static_cast<std::int64_t>(number) == number)
      return static_cast<std::int64_t>(number);
    fail(fmt::format("expected {} from 0 to {}, found {}", what, most, number));
  }

  float weight() {
    const auto number = static_cast<double>(next());
    if (const std::optional<float> value = as_weight(number)) return *value;
    fail(fmt::format("expected a finite weight of 0 or more, found {}", number));
  }

  [[noreturn]] void fail(std::string_view problem) const { bytes_->fail(problem); }

private:
  /// A `long double` holds every 64-bit integer.
  long double next() {
    return next_of<std::int64_t, std::int32_t, std::int16_t, std::int8_t, std::uint64_t, std::uint32_t,
                   std::uint16_t, std::uint8_t, float, double>();
  }

  template <class... Types>
  long double next_of() {
    if (((type() != dtype_of<Types>)&&...))
      fail(fmt::format("{} cannot be used for ids, types or weights", name_of(type())));
    return ((type() == dtype_of<Types> ? static_cast<long double>(raw_at<Types>(take(1), 0)) : 0) + ...);
  }

  std::unique_ptr<detail::byte_stream> bytes_;
  detail::npy_header header_;
  std::int64_t width_ = 1;
  std::string taken_;
};

/// The arrays that have a row for each node, or for each edge.
class row_arrays {
public:
  /// Returns false for an unknown `role`.
  bool add(std::string_view role, const std::string& file) {
    constexpr std::string_view numbered = "features_";
    std::int32_t id = role == "features" ? 0 : -1;
    if (role.starts_with(numbered))
      id = parse_integer<std::int32_t>(role.substr(numbered.size())).value_or(-1);
    if (role != "types" && role != "weights" && id < 0) return false;
    array_stream array{file};
    if (id < 0 && array.width() != 1) array.fail("expected one number in each row");
    if (rows_.value_or(array.rows()) != array.rows())
      array.fail(fmt::format("it has {} rows, but {} has {}", array.rows(), first_file_, *rows_));
    if (!rows_) set_rows(array.rows(), file);
    if (id < 0) {
      (role == "types" ? types_ : weights_).emplace(std::move(array));
    } else if (!features_.try_emplace(id, std::move(array)).second) {
      throw input_error{fmt::format("{}: feature {} is given twice", file, id)};
    }
    return true;
  }

  void set_rows(std::int64_t rows, std::string file) {
    rows_ = rows;
    first_file_ = std::move(file);
  }
  std::int64_t rows() const { return rows_.value_or(0); }
  const std::string& first_file() const { return first_file_; }

  /// The record's features stay valid until the next call.
  record completed(record item) {
    if (types_) item.type = static_cast<std::int32_t>(types_->natural("a type", INT32_MAX));
    if (weights_) item.weight = weights_->weight();
    bytes_.clear();
    for (auto& [id, array] : features_)
      append_feature(bytes_, {{id, feature_kind::dense, array.type()}, array.take(array.width())});
    item.features = bytes_;
    return item;
  }

private:
  std::optional<std::int64_t> rows_;
  std::string first_file_;
  std::optional<array_stream> types_;
  std::optional<array_stream> weights_;
  std::map<std::int32_t, array_stream> features_;
  std::string bytes_;
};

/// `[E, 2]`, `[E, 3]` with types, or `[2, E]`, in either order.
class edge_array {
public:
  explicit edge_array(const std::string& file) {
    const array_stream& first = streams_.emplace_back(file, true);
    const bool has_rows = first.width() == 2 || first.width() == 3;
    if (first.header().no_rows.shape().size() != 2 || (!has_rows && first.rows() != 2))
      first.fail("expected edges as [E, 2], [E, 3] or [2, E]");
    if (has_rows && (first.rows() == 2 || first.rows() == first.width()))
      first.fail("so small an array could hold its edges in more than one way; give them as text");
    size_ = has_rows ? first.rows() : first.width();
    fields_ = has_rows ? first.width() : 2;
    const bool lies_by_field = has_rows == first.header().is_by_columns;
    for (std::int64_t field = 1; lies_by_field && field < fields_; ++field)
      streams_.emplace_back(file, true).skip(field * size_);
  }

  std::int64_t size() const { return size_; }

  record next() {
    const auto field = [&](std::size_t at) -> array_stream& { return streams_[at % streams_.size()]; };
    return {field(0).natural("a node id", INT64_MAX), field(1).natural("a node id", INT64_MAX),
            fields_ == 3 ? static_cast<std::int32_t>(field(2).natural("an edge type", INT32_MAX)) : 0};
  }

private:
  std::vector<array_stream> streams_;
  std::int64_t size_ = 0;
  std::int64_t fields_ = 2;
};

std::string role_of(const std::string& file) {
  const std::string name = std::filesystem::path{file}.filename();
  return name.substr(0, name.find('.'));
}

const std::string& edges_file(const input_files& files) {
  const auto is_edges = [](const std::string& file) {
    return role_of(file) == "edges" || role_of(file) == "edge_index";
  };
  if (files.main.size() == 1) return files.main.front();
  if (std::ranges::count_if(files.main, is_edges) == 1) return *std::ranges::find_if(files.main, is_edges);
  throw input_error{
      fmt::format("{}: expected one array named edges.npy or edge_index.npy", files.given.string())};
}

}  // namespace

void read_npy(reading& job) {
  const std::string& main = edges_file(job.files);
  edge_array edges{main};
  row_arrays of_nodes;
  row_arrays of_edges;
  of_edges.set_rows(edges.size(), main);
  for (const std::string& file : job.files.node_tables) of_nodes.add("features", file);
  for (const std::string& file : job.files.main) {
    const std::string role = role_of(file);
    if (file == main || (role.starts_with("node_") && of_nodes.add(role.substr(5), file)) ||
        (role.starts_with("edge_") && of_edges.add(role.substr(5), file)))
      continue;
    throw input_error{
        fmt::format("{}: beside the edges, an array's name must be node_ or edge_ and then types, "
                    "weights, features or features_N",
                    file)};
  }

  spill::writer out{job.records};
  const origin from = job.add_source(of_nodes.first_file());
  for (std::int64_t id = 0; id < of_nodes.rows(); ++id) {
    const record node = of_nodes.completed({.source = id, .from = from});
    out.add(node);
    job.advance(std::ssize(node.features));
  }
  for (std::int64_t i = 0; i < edges.size(); ++i) {
    const record edge = of_edges.completed(edges.next());
    out.add(edge);
    for (const std::int64_t end : {edge.source, edge.target}) {
      if (of_nodes.rows() == 0) out.imply(end);
      if (of_nodes.rows() == 0 || end < of_nodes.rows()) continue;
      throw input_error{fmt::format("{}: edge {} has the node {}, but {} has only {} rows", main, i, end,
                                    of_nodes.first_file(), of_nodes.rows())};
    }
    job.advance(std::ssize(edge.features) + 16);
  }
  out.flush();
}

}  // namespace troupe::graph::internal
