#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "files/formats.hpp"

namespace troupe::detail::datasets {

/// Collects the cells of one column. The caller adds only those of its type, and nulls.
class column_builder {
public:
  column_builder(cell_kind kind, int lists);

  void add_null();
  void add(bool truth) { truths_.push_back(truth); }
  void add(std::int64_t number) { integers_.push_back(number); }
  void add(double number) { reals_.push_back(number); }
  void add(std::string_view text) { text_.push_back(text); }
  /// Null unless the cells are lists. A list is the items added since the last `end_list`.
  column_builder* items() { return items_.get(); }
  void end_list() { integers_.push_back(static_cast<std::int64_t>(items_->size())); }

  cell_kind kind() const { return kind_; }
  std::size_t size() const { return truths_.size() + integers_.size() + reals_.size() + text_.size(); }
  data::any_column finish() &&;

private:
  data::column_values finish_values();

  cell_kind kind_;
  std::vector<std::uint8_t> truths_;
  std::vector<std::int64_t> integers_;  ///< Or the ends of lists.
  std::vector<double> reals_;
  data::text_column::builder text_;
  std::unique_ptr<column_builder> items_;
  std::vector<bool> is_null_;  ///< Up to the last null.
};

struct table_builder {
  explicit table_builder(const table& read);
  data::batch finish() &&;

  const table& wanted;
  std::vector<column_builder> columns;
  std::unordered_map<std::string_view, std::size_t> positions;
};

/// Such as `list<int64>`.
std::string type_of(const table_column& column);

/// Applies the options `types` and `columns`. Throws `input_error` for a name or a type that is unknown.
table chosen_from(std::vector<table_column> found, const data::column_types& types,
                  const std::vector<std::string>& columns);

/// Says that a cell is not of its column's type, and what to do.
std::string misfit(const table_column& column, std::string_view cell);

}  // namespace troupe::detail::datasets
