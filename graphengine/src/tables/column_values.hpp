#pragma once

// Reads a typed table's cells as what a graph stores. Everything throws `bad_cell`.

#include <optional>

#include "convert/record.hpp"
#include "format/typed_ids.hpp"
#include "troupe/detail/datasets/cells.hpp"

namespace troupe::graph::internal {

struct bad_cell {
  std::string column;
  std::optional<std::size_t> row;  ///< None if the column's type is wrong.
  std::string problem;
};

/// Whether it has Arrow's null type.
bool has_no_type(const data::any_column& column);
bool holds_text(const data::any_column& column);
bool holds_dates(const data::any_column& column);

/// Untyped for a column of nothing but nulls and empty lists.
feature_form form_of_column(std::int32_t id, const data::named_column& column);
/// Whether a null in an update keeps a node's value. Among single reals it cannot be told from NaN.
bool null_keeps_value(const data::any_column& column, const feature_form& form);
/// Throws if the feature holds integers, among which a query would read a null as 0.
void refuse_nulls(const data::named_column& column, const feature_form& form);

/// Whole numbers, or dates as seconds. A null gives `absent`, or without that an error.
std::vector<std::int64_t> whole_numbers_in(const data::named_column& column,
                                           std::optional<std::int64_t> absent,
                                           const std::optional<std::string>& date_format = {});

std::vector<float> weights_in(const data::named_column& column);

class id_cells {
public:
  id_cells(const data::named_column& column, id_space space);

  std::int64_t id(std::size_t row) const { return ids_[row]; }
  /// Empty unless the id is a hash.
  std::string_view name(std::size_t row) const { return names_.empty() ? std::string_view{} : names_[row]; }

private:
  void set(std::size_t row, std::int64_t own, id_space space);
  void set_hashed(std::size_t row, std::string_view name, id_space space);

  std::vector<std::int64_t> ids_;
  std::vector<std::string> names_;
};

class feature_cells {
public:
  feature_cells(const data::named_column& column, const feature_form& form);

  bool is_null(std::size_t row) const { return nulls_[row]; }
  /// A null is NaN among reals, and otherwise empty.
  std::string_view operator[](std::size_t row) const;

private:
  data::null_mask nulls_;
  std::string_view null_value_;
  std::optional<data::text_column> text_;
  std::optional<data::list_column> lists_;
  any_tensor numbers_;
  std::size_t row_bytes_ = 0;
};

}  // namespace troupe::graph::internal
