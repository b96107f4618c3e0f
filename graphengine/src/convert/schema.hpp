#pragma once

#include <map>
#include <mutex>
#include <string>

#include "convert/bucket_builder.hpp"
#include "format/typed_ids.hpp"
#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

enum class table_of : bool { nodes, edges };

/// The types and features of a graph that is being converted, which keep the numbers that they have.
class schema {
public:
  explicit schema(const summary& stored);

  const summary& described() const { return graph_; }

  /// Adds those that are new. Throws `input_error` if the graph's ids cannot take them.
  void declare_node_types(const std::vector<std::string>& names);
  /// These references last until the next type is added.
  type_info& node_type(const std::string& name);
  type_info& edge_type(std::int32_t source, const std::string& name, std::int32_t target);
  id_space ids_of(std::int32_t node_type) const {
    return graph_.has_ids_per_type ? id_space{node_type} : id_space{};
  }

  void note_text_ids(std::int32_t node_type);
  void note_id_columns(table_of side, std::int32_t type, const std::string& source,
                       const std::string& target);
  void note_columns(std::int32_t edge_type, const std::string& weight, const std::string& time);

  /// For a name in a column of types. It is the only call that threads may make at once.
  std::int32_t provisional_type(table_of side, std::string_view name);

  /// In a graph whose features have no names, a feature's id is its `position` in its table.
  std::int32_t feature_id(table_of side, const std::string& name, std::int32_t position, bool is_scalar);
  /// How the feature is stored for that type, or with no type for any.
  const feature_info* stored_form(table_of side, std::int32_t id, std::optional<std::int32_t> type) const;

  /// The first form that this conversion's tables of that type gave the feature. An untyped one gives way to
  /// the next.
  feature_form first_form(table_of side, std::optional<std::int32_t> type, const feature_form& form);

  /// Call after reading: numbers the provisional types in the order of their names.
  void settle(build_rules& rules);
  void add(const built_bucket& built);

private:
  struct named_feature {
    std::string name;
    bool is_scalar;
  };
  struct side_state {
    std::vector<type_info>& types;
    std::vector<feature_info>& features;
    bool has_only_unnamed_features = false;
    std::map<std::int32_t, named_feature> names{};
    std::map<std::string, std::int32_t, std::less<>> provisional{};
    feature_forms first_forms{};
  };

  side_state& state(table_of side) { return side == table_of::nodes ? nodes_ : edges_; }
  static std::vector<std::int32_t> settle(side_state& side);
  feature_forms settled_forms(table_of side);
  static void add(side_state& side, const std::vector<stratum>& strata, const feature_widths& widths);

  summary graph_;
  side_state nodes_{graph_.node_types, graph_.node_features};
  side_state edges_{graph_.edge_types, graph_.edge_features};
  std::mutex mutex_;
};

/// Spares one thread the schema's lock for each row.
class type_names {
public:
  type_names(schema& names, table_of side) : names_{names}, side_{side} {}

  std::int32_t type_of(std::string_view name) {
    const auto found = known_.find(name);
    return (found != known_.end() ? found : known_.emplace(name, names_.provisional_type(side_, name)).first)
        ->second;
  }

private:
  schema& names_;
  table_of side_;
  std::map<std::string, std::int32_t, std::less<>> known_;
};

}  // namespace troupe::graph::internal
