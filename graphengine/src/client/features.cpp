#include <fmt/core.h>

#include <algorithm>

#include "client/router.hpp"
#include "format/values.hpp"
#include "troupe/graph/client.hpp"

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

  any_tensor dense(const feature_list& features, dtype type) const {
    std::size_t width = 0;
    for (const feature& each : features.values()) {
      if (each.width < 0) {
        throw input_error{fmt::format("the width of feature {} must be 0 or more, not {}", each.id.value(),
                                      each.width.value())};
      }
      check_readable(each.id, feature_kind::dense, type);
      check_result_size(width += each.width, size_of(type));
    }
    check_result_size(asked_.size(), width * size_of(type));
    return std::move(routes_.ask(asked_, dense_query{features.values(), type}).columns[0]);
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
  /// Throws if no stored form of the feature can be read this way. Otherwise the kernels check each item.
  void check_readable(std::int64_t id, feature_kind kind, dtype type) const {
    const std::span forms{std::ranges::lower_bound(stored_, id, {}, &feature_info::id),
                          std::ranges::upper_bound(stored_, id, {}, &feature_info::id)};
    if (forms.empty() ||
        std::ranges::any_of(forms, [&](auto& form) { return is_readable(form, kind, type); }))
      return;
    refuse_reading(fmt::format("{} feature {}", side_, id), forms.front(), kind, type);
  }

  answer bytes(const std::vector<int>& features, feature_kind kind, dtype type) const {
    for (const int id : features) check_readable(id, kind, type);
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

std::vector<std::string> client::node_names(const node_ids& nodes) const {
  const integers& ids = nodes.values();
  const items asked{.ids = ids,
                    .features = integers::from(std::vector<std::int64_t>(ids.size(), name_feature))};
  const auto [columns, counts] = router().ask(asked, bytes_query{});
  std::vector<std::string> names = string_values{columns[0], numbers_of(*counts)}.strings();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = std::to_string(ids[i]);
  }
  return names;
}

any_tensor client::node_features(const node_ids& nodes, const feature_list& features, dtype type,
                                 const timestamps& times) const {
  return feature_reading{router(), nodes, times}.dense(features, type);
}

any_tensor client::edge_features(const edge_ids& edges, const feature_list& features, dtype type,
                                 const timestamps& times) const {
  return feature_reading{router(), edges, times}.dense(features, type);
}

std::vector<sparse_values> client::node_sparse_features(const node_ids& nodes,
                                                        const std::vector<int>& features, dtype type,
                                                        const timestamps& times) const {
  return feature_reading{router(), nodes, times}.sparse(features, type);
}

std::vector<sparse_values> client::edge_sparse_features(const edge_ids& edges,
                                                        const std::vector<int>& features, dtype type,
                                                        const timestamps& times) const {
  return feature_reading{router(), edges, times}.sparse(features, type);
}

string_values client::node_string_features(const node_ids& nodes, const std::vector<int>& features,
                                           dtype type, const timestamps& times) const {
  return feature_reading{router(), nodes, times}.strings(features, type);
}

string_values client::edge_string_features(const edge_ids& edges, const std::vector<int>& features,
                                           dtype type, const timestamps& times) const {
  return feature_reading{router(), edges, times}.strings(features, type);
}

}  // namespace troupe::graph
