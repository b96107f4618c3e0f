// Finds the narrowest type that holds each column's cells unchanged.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "files/cells.hpp"
#include "files/csv.hpp"
#include "files/table_builder.hpp"
#include "files/text.hpp"
#include "text/csv_records.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

/// What the cells so far could be with one decimal mark.
struct reading {
  void add(std::string_view cell) {
    are_integers = are_integers && parse_integer(cell, decimal);
    are_reals = are_reals && parse_real(cell, decimal);
  }
  bool is_possible() const { return are_integers || are_reals; }

  char decimal;
  bool are_integers = true;
  bool are_reals = true;
};

struct evidence {
  bool may_be_numbers() const { return has_cells && (point.is_possible() || comma.is_possible()); }

  std::string name{};
  bool has_cells = false;
  bool are_truths = true;
  bool has_fraction = false;  ///< Without one, `12E3` is more likely an id.
  reading point{'.'};
  reading comma{','};
  struct marked_cell {
    std::string text;
    std::string file;
    std::size_t offset;
    char separator;
  };
  std::optional<marked_cell> marked{};  ///< The first that has a point or a comma.
};

class survey {
public:
  explicit survey(const data::csv_options& options) : options_{options} {}

  void look(const std::string& file, std::string_view text, bool is_whole) {
    const csv_layout layout = find_layout(text, is_whole, options_);
    if (columns_.empty()) {
      for (const std::string& name : layout.names) {
        positions_.emplace(name, columns_.size());
        columns_.push_back({name});
      }
    }
    std::vector<evidence*> of_cell;
    of_cell.reserve(layout.names.size());
    for (const std::string& name : layout.names)
      of_cell.push_back(positions_.contains(name) ? &columns_[positions_[name]] : nullptr);

    for (csv_records row{text.substr(layout.first_row), layout.separator, is_whole}; row.next();) {
      require_width(row, layout);
      for (std::size_t i = 0; i < of_cell.size(); ++i) {
        const std::string_view cell = row.cells()[i].text;
        if (!of_cell[i] || !add(*of_cell[i], cell)) continue;
        of_cell[i]->marked = {std::string{cell}, file, static_cast<std::size_t>(cell.data() - text.data()),
                              layout.separator};
      }
    }
  }

  std::vector<table_column> columns() const {
    const char usual = usual_decimal();
    std::vector<table_column> found;
    found.reserve(columns_.size());
    for (const evidence& seen : columns_) found.push_back(column_from(seen, usual));
    return found;
  }

private:
  /// Says whether this is the column's first number with a mark.
  static bool add(evidence& seen, std::string_view cell) {
    if ((seen.has_cells && !seen.are_truths && !seen.may_be_numbers()) || means_null(cell)) return false;
    seen.has_cells = true;
    seen.are_truths = seen.are_truths && parse_truth(cell);
    seen.point.add(cell);
    seen.comma.add(cell);
    if (seen.marked) return false;
    const bool is_marked = std::ranges::any_of(cell, [](char c) { return c == '.' || c == ','; });
    // `nan` and `inf` have an n.
    seen.has_fraction = seen.has_fraction || is_marked || cell.find_first_of("+-nN", 1) != std::string::npos;
    return is_marked;
  }

  /// The mark of the columns that can be read in only one way, if they agree, or else 0.
  char usual_decimal() const {
    if (options_.decimal) return *options_.decimal;
    const auto needs = [&](reading evidence::*mark, reading evidence::*other) {
      return std::ranges::any_of(columns_, [&](const evidence& seen) {
        return seen.marked && (seen.*mark).is_possible() && !(seen.*other).is_possible();
      });
    };
    const bool needs_point = needs(&evidence::point, &evidence::comma);
    const bool needs_comma = needs(&evidence::comma, &evidence::point);
    return needs_point == needs_comma ? '\0' : needs_point ? '.' : ',';
  }

  /// 0 if the cells do not tell.
  char decimal_of(const evidence& seen, char usual) const {
    if (options_.decimal || !seen.marked || !seen.may_be_numbers()) return usual ? usual : '.';
    if (!seen.comma.is_possible()) return '.';
    const bool has_comma = seen.marked->text.find(',') != std::string::npos;
    // Where commas separate the cells, "3,4" may as well be a list.
    if (seen.marked->separator == ',')
      return !has_comma || (seen.point.is_possible() && usual == '.') ? '.' : '\0';
    if (!seen.point.is_possible()) return ',';
    return usual || has_comma || seen.marked->separator == ';' ? usual : '.';
  }

  table_column column_from(const evidence& seen, char usual) const {
    table_column column{.name = seen.name, .decimal = decimal_of(seen, usual)};
    if (column.decimal == '\0') {
      const auto type = options_.types.find(seen.name);
      const bool is_read = options_.columns.empty() || std::ranges::count(options_.columns, seen.name) > 0;
      if (!is_read || (type != options_.types.end() && type->second == "string")) return column;
      throw input_error{
          fmt::format("{}: {} in column '{}' can be read in more than one way; give the option `decimal`, or "
                      "make the column "
                      "a string with the option `types`",
                      location(seen.marked->file, seen.marked->offset), shown(seen.marked->text), seen.name)};
    }
    const reading& read = column.decimal == '.' ? seen.point : seen.comma;
    if (!seen.has_cells) return column;
    if (seen.are_truths) column.kind = cell_kind::boolean;
    if (read.are_reals && seen.has_fraction) column.kind = cell_kind::real;
    if (read.are_integers) column.kind = cell_kind::integer;
    return column;
  }

  const data::csv_options& options_;
  std::vector<evidence> columns_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

csv_format csv_format_of(const std::vector<std::string>& files, const data::csv_options& options) {
  if (options.decimal && options.decimal != '.' && options.decimal != ',')
    throw input_error{fmt::format("the option `decimal` is '.' or ',', not '{}'", *options.decimal)};
  survey seen{options};
  sample_files(files, [&](const std::string& file, std::string_view text, bool is_whole) {
    seen.look(file, text, is_whole);
  });
  csv_format format{chosen_from(seen.columns(), options.types, options.columns), options};
  for (const table_column& column : format.read.columns) {
    if (column.lists > 0)
      throw input_error{fmt::format("CSV has no lists, so column '{}' cannot", column.name)};
  }
  return format;
}

}  // namespace troupe::detail::datasets
