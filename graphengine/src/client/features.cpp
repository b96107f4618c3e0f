#include "client/features.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/link.hpp"
#include "client/names.hpp"
#include "format/values.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

class feature_reading {
public:
  feature_reading(const router& routes, const node_ids& nodes, const timestamps& times)
      : routes_{routes},
        stored_{routes.info().node_features},
        side_{"node"},
        asked_{routes.items_for(nodes, times)} {}

  feature_reading(const router& routes, const edge_ids& edges, const timestamps& times)
      : routes_{routes},
        stored_{routes.info().edge_features},
        side_{"edge"},
        asked_{routes.items_for(edges.columns()[0], times)} {
    asked_.targets = edges.columns()[1];
    asked_.types = edges.columns()[2];
  }

  any_tensor dense(const std::vector<feature>& features, dtype type) {
    const dense_query what = dense_query_for(stored_, side_, features, type);
    check_result_size(asked_.size(), row_bytes_of(what));
    // Rows that hold at all times can be cached.
    if (asked_.targets.size() == 0 && std::ranges::none_of(stored_, &feature_info::versioned))
      asked_.times = {};
    return routes_.read_rows(asked_, what);
  }

  string_values strings(const std::vector<int>& features, dtype type) const {
    const auto [columns, counts] = bytes(features, feature_kind::string, type);
    auto lengths = integers::uninitialized({asked_.size(), features.size()});
    std::ranges::transform(*counts, lengths.mutable_values().begin(),
                           [size = size_of(type)](std::uint64_t bytes) { return bytes / size; });
    return {{type, {columns[0].size() / size_of(type)}, detail::inside_of(columns[0])}, std::move(lengths)};
  }

  std::vector<sparse_values> sparse(const std::vector<int>& features, dtype type) const {
    const auto [columns, counts] = bytes(features, feature_kind::sparse, type);
    const std::vector<std::uint64_t> starts = starts_of(*counts);
    std::vector<sparse_values> all;
    for (std::size_t feature = 0; feature < features.size(); ++feature) {
      std::vector<std::optional<sparse_value>> values;
      for (std::size_t at = feature; at < counts->size(); at += features.size())
        values.push_back(sparse_value::in(
            detail::inside_of(columns[0]).text().substr(starts[at], (*counts)[at]), size_of(type)));
      all.push_back(joined(values, features[feature], type));
    }
    return all;
  }

private:
  answer bytes(const std::vector<int>& features, feature_kind kind, dtype type) const {
    for (const int id : features) check_readable(stored_, side_, id, kind, type);
    check_result_size(asked_.size() * features.size(), sizeof(std::int64_t));
    std::vector<std::size_t> repeated;
    for (std::size_t item = 0; item < asked_.size(); ++item)
      repeated.insert(repeated.end(), features.size(), item);
    items pairs = asked_.select(repeated);
    pairs.features = numbers_of(repeated, [&](std::size_t, std::size_t at) {
      const int id = features[at % features.size()];
      return id < 0 ? INT64_MAX : id;  // Negative ids are reserved by the file format.
    });
    return routes_.ask(pairs, bytes_query{kind, type});
  }

  sparse_values joined(const std::vector<std::optional<sparse_value>>& values, int id, dtype type) const {
    std::vector<std::int64_t> indices;
    std::string elements;
    std::int64_t dimensions = 0;
    for (std::size_t item = 0; item < values.size(); ++item) {
      if (!values[item]) continue;
      if (dimensions != 0 && dimensions != values[item]->dimensions) {
        throw input_error{
            fmt::format("sparse {} feature {} has {} dimensions at position {}, but {} before it", side_, id,
                        values[item]->dimensions, item, dimensions)};
      }
      dimensions = values[item]->dimensions;
      for (std::string_view rest = values[item]->coordinates; !rest.empty();) {
        indices.push_back(static_cast<std::int64_t>(item));
        for (std::int64_t i = 0; i < dimensions; ++i) indices.push_back(take_raw<std::int64_t>(rest));
      }
      elements += values[item]->elements;
    }
    const std::size_t entries = elements.size() / size_of(type);
    return {integers::from(indices, {entries, 1 + dimensions}),
            {type, {entries}, detail::buffer::copy_of(detail::bytes_of(elements))},
            dimensions};
  }

  const router& routes_;
  const std::vector<feature_info>& stored_;
  std::string_view side_;
  items asked_;
};

}  // namespace

std::vector<std::string> string_values::strings() const {
  std::vector<std::string> all;
  std::string_view rest = detail::inside_of(values).text();
  for (const std::int64_t length : lengths)
    rest.remove_prefix(all.emplace_back(rest.substr(0, length * size_of(values.type()))).size());
  return all;
}

any_tensor internal::dense_node_features(const router& routes, const node_ids& nodes,
                                         const std::vector<feature>& features, dtype type,
                                         const timestamps& times) {
  return feature_reading{routes, nodes, times}.dense(features, type);
}

any_tensor client::node_features(const node_ids& nodes, const feature_list& features, dtype type,
                                 const timestamps& times) const {
  return with_router([&](const router& routes) {
    return feature_reading{routes, nodes, times}.dense(features.values(), type);
  });
}

any_tensor client::edge_features(const edge_ids& edges, const feature_list& features, dtype type,
                                 const timestamps& times) const {
  return with_router([&](const router& routes) {
    return feature_reading{routes, edges, times}.dense(features.values(), type);
  });
}

std::vector<sparse_values> client::node_sparse_features(const node_ids& nodes,
                                                        const std::vector<int>& features, dtype type,
                                                        const timestamps& times) const {
  return with_router([&](const router& routes) {
    return feature_reading{routes, nodes, times}.sparse(features, type);
  });
}

std::vector<sparse_values> client::edge_sparse_features(const edge_ids& edges,
                                                        const std::vector<int>& features, dtype type,
                                                        const timestamps& times) const {
  return with_router([&](const router& routes) {
    return feature_reading{routes, edges, times}.sparse(features, type);
  });
}

string_values client::node_string_features(const node_ids& nodes, const std::vector<int>& features,
                                           dtype type, const timestamps& times) const {
  return with_router([&](const router& routes) {
    return feature_reading{routes, nodes, times}.strings(features, type);
  });
}

string_values client::edge_string_features(const edge_ids& edges, const std::vector<int>& features,
                                           dtype type, const timestamps& times) const {
  return with_router([&](const router& routes) {
    return feature_reading{routes, edges, times}.strings(features, type);
  });
}

}  // namespace troupe::graph
