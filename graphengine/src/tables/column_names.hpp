#pragma once

// What the names of a table's columns say, for text and for typed tables alike.

#include <optional>
#include <string>
#include <vector>

#include "convert/conversion.hpp"

namespace troupe::graph::internal {

/// In a table of nodes, `source` is the id.
enum class column_role : std::uint8_t { source, target, type, weight, created, removed };
inline constexpr std::size_t column_role_count = 6;

std::optional<column_role> role_of(std::string_view name, table_of content);

/// What a column of ids is about: `user` for `userId`, `from_user` and `user2`.
std::string subject_of(std::string_view name);

/// Whether neighbouring columns of numbers are one feature, as `w0` and `w1` are.
bool is_same_feature(std::string_view name, std::string_view other);
/// The number with which a name ends, or else -1.
std::int64_t number_ending(std::string_view name);
/// The name of the feature that begins at a column. It is not among the `taken`, to which it is added.
std::string feature_name(std::string_view first_column, std::size_t columns, std::vector<std::string>& taken);

/// The types that the rows of an edge table have. By default all ids are shared, and all types are 0.
struct edge_ends {
  std::int32_t source_type = 0;
  std::int32_t target_type = 0;
  id_space source_ids{};
  id_space target_ids{};
  std::optional<std::int32_t> type{};
  std::optional<std::int32_t> reverse_type{};
};

/// The node types must have been declared.
edge_ends typed_ends(conversion& into, const std::string& source, const std::string& name,
                     const std::string& target);

/// For a table that names no types. The columns' names are empty if it has no header. Throws `input_error` if
/// they name different things, and nothing says whether those share their ids.
edge_ends ends_of_columns(conversion& into, const std::string& source, const std::string& target,
                          std::optional<bool> shared_ids, bool has_type_column);

}  // namespace troupe::graph::internal
