#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "tables/sampling.hpp"
#include "troupe/detail/formats/cell_survey.hpp"
#include "troupe/detail/formats/csv.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

/// A header may hold a whole number, such as a year, but hardly a decimal such as `5.1`.
bool looks_like_data(const csv_records& row) {
  const auto is_bare_number = [](const csv_cell& cell) { return !cell.is_quoted && is_number(cell.text); };
  return std::ranges::all_of(
             row.cells(), [&](const csv_cell& cell) { return cell.is_missing() || is_number(cell.text); }) ||
         std::ranges::any_of(row.cells(), [&](const csv_cell& cell) {
           return is_bare_number(cell) && cell.text.find('.') != std::string_view::npos;
         });
}

struct found_header {
  csv_layout layout{};
  std::vector<csv_cell> cells{};  ///< Empty if there is no header.
};

found_header find_header(std::string_view text, bool is_whole, const csv_dialect& dialect) {
  const table_start table = find_table(text, {dialect.separator, dialect.header, dialect.skip_lines});
  csv_records row{{table.below_title, text.end()}, table.separator, is_whole};
  if (!row.next()) return {{.first_row = text.size()}};
  require_utf8({row.start(), row.end()});
  if (!dialect.header && looks_like_data(row))
    throw bad_text{
        row.start(),
        "the first row holds numbers; the option `header` says whether they are the columns' names"};
  const bool has_header = dialect.header.value_or(true);
  std::size_t width = has_header ? row.filled() : row.cells().size();
  for (const sampled_row& each : table.rows)
    width = std::max(width, std::min(each.filled, row.cells().size()));

  found_header found{
      {table.separator, {}, static_cast<std::size_t>((has_header ? row.end() : row.start()) - text.data())}};
  if (has_header) found.cells = row.cells();
  std::set<std::string> taken;
  std::string scratch;
  for (std::size_t i = 0; i < width; ++i) {
    std::string_view given = has_header ? row.cells()[i].unescaped(scratch) : "";
    if (dialect.guard_formulas && given.starts_with('\'') && needs_formula_guard(given))
      given.remove_prefix(1);
    const std::string& name =
        found.layout.names.emplace_back(given.empty() ? fmt::format("column_{}", i + 1) : given);
    if (!taken.insert(name).second)
      throw bad_text{
          row.start(),
          fmt::format(
              "the header has two columns named {}: if the file has no header, turn the option header off",
              shown(name))};
  }
  return found;
}

struct seen_cell {
  std::string text;
  std::string file;
  std::size_t offset;
  char separator;
};

struct evidence {
  /// Returns whether the cell should become the example: the first, or the first with a point or comma.
  bool add(std::string_view cell) {
    if ((example && !are_truths && !may_be_numbers() && !dates.is_possible()) || means_null(cell))
      return false;
    are_truths = are_truths && parse_truth(cell);
    point.add(cell);
    comma.add(cell);
    dates.add(cell);
    if (is_marked) return false;
    is_marked = cell.find_first_of(".,") != std::string_view::npos;
    // `nan` and `inf` have an n.
    has_fraction = has_fraction || is_marked || cell.find_first_of("+-nN", 1) != std::string::npos;
    return is_marked || !example;
  }
  bool may_be_numbers() const { return point.is_possible() || comma.is_possible(); }

  std::string name{};
  date_survey dates;
  bool is_quoted_as_text = false;
  bool are_truths = true;
  bool has_fraction = false;  ///< Without one, `12E3` is more likely an id.
  bool is_marked = false;
  number_survey point{'.'};
  number_survey comma{','};
  std::optional<seen_cell> example{};
};

/// Quotes mark a column as text only if the file quotes neither everything nor only where needed. So either
/// the column's name is quoted too and another is not, or all cells are quoted and no name is.
class quoting {
public:
  explicit quoting(const found_header& header)
      : names_{header.cells},
        has_bare_cells_(header.layout.names.size()),
        separator_{header.layout.separator} {}

  void add(std::size_t column, const csv_cell& cell) {
    if (!cell.is_quoted && !means_null(cell.text)) has_bare_cells_[column] = true;
    has_needless_quotes_ = has_needless_quotes_ || is_needless(cell);
    has_row_of_nulls_ = has_row_of_nulls_ || (column == 0 && !cell.is_quoted && cell.text == "NA");
  }

  std::vector<bool> text_columns() const {
    const bool has_bare_name = !std::ranges::all_of(names_, &csv_cell::is_quoted);
    const bool is_all_text =
        (has_needless_quotes_ || has_row_of_nulls_) && std::ranges::count(has_bare_cells_, true) == 0 &&
        std::ranges::none_of(names_, [&](const csv_cell& name) { return is_needless(name); });
    std::vector<bool> is_text(has_bare_cells_.size());
    for (std::size_t i = 0; i < is_text.size() && !names_.empty(); ++i)
      is_text[i] = is_all_text ||
                   (!has_bare_cells_[i] && names_[i].is_quoted && has_bare_name && has_needless_quotes_);
    return is_text;
  }

private:
  bool is_needless(const csv_cell& cell) const {
    return cell.is_quoted && !cell.text.empty() &&
           cell.text.find_first_of(std::string{separator_} + "\",\r\n") == std::string_view::npos;
  }

  std::vector<csv_cell> names_;
  std::vector<bool> has_bare_cells_;
  char separator_;
  bool has_row_of_nulls_ = false;  ///< As `write_csv` spells one among quoted text.
  bool has_needless_quotes_ =
      std::ranges::any_of(names_, [this](const csv_cell& name) { return is_needless(name); });
};

class csv_survey {
public:
  explicit csv_survey(const csv_dialect& dialect) : dialect_{dialect} {}

  void look(const std::string& file, std::string_view text, bool is_whole) {
    const found_header header = find_header(text, is_whole, dialect_);
    const csv_layout& layout = header.layout;
    for (const std::string& name : columns_.empty() ? layout.names : std::vector<std::string>{}) {
      positions_.emplace(name, columns_.size());
      columns_.push_back({name, date_survey{dialect_.date_format}});
    }
    std::vector<evidence*> of_cell;
    of_cell.reserve(layout.names.size());
    for (const std::string& name : layout.names)
      of_cell.push_back(positions_.contains(name) ? &columns_[positions_[name]] : nullptr);
    quoting quotes{header};
    std::vector<bool> has_cells(of_cell.size());
    for (csv_records row{text.substr(layout.first_row), layout.separator, is_whole}; row.next();) {
      if (dialect_.pad_short_rows) row.pad_to(layout.names.size());
      require_width(row, layout.names);
      for (std::size_t i = 0; i < of_cell.size(); ++i) {
        const std::string_view cell = row.cells()[i].text;
        quotes.add(i, row.cells()[i]);
        if (row.cells()[i].is_quoted && !cell.empty()) has_cells[i] = true;
        if (of_cell[i] && of_cell[i]->add(cell))
          of_cell[i]->example = {std::string{cell}, file, static_cast<std::size_t>(cell.data() - text.data()),
                                 layout.separator};
      }
    }
    for (std::size_t i = 0; const bool is_text : quotes.text_columns()) {
      if (of_cell[i] && has_cells[i] && is_text) of_cell[i]->is_quoted_as_text = true;
      ++i;
    }
  }

  std::vector<csv_column> columns(const declared_types& types, const std::vector<std::string>& wanted) const {
    const char usual = usual_decimal();
    std::vector<csv_column> found;
    for (const evidence& seen : columns_) {
      if (!wanted.empty() && std::ranges::count(wanted, seen.name) == 0) continue;
      const auto type = types.find(seen.name);
      found.push_back(type == types.end() ? inferred(seen, usual)
                                          : declared(seen, type_named(type->second), usual));
      found.back().type.name = seen.name;
    }
    // Only partitions are wanted, but the rows have to be counted.
    if (found.empty() && !columns_.empty()) found.push_back({named(typed("u"), columns_.front().name)});
    return found;
  }

private:
  /// The decimal mark of the unambiguous columns if they agree, or else 0.
  char usual_decimal() const {
    if (dialect_.decimal) return *dialect_.decimal;
    const auto needs = [&](number_survey evidence::*mark, number_survey evidence::*other) {
      return std::ranges::any_of(columns_, [&](const evidence& seen) {
        return seen.is_marked && (seen.*mark).is_possible() && !(seen.*other).is_possible();
      });
    };
    const bool needs_point = needs(&evidence::point, &evidence::comma);
    const bool needs_comma = needs(&evidence::comma, &evidence::point);
    return needs_point == needs_comma ? '\0' : needs_point ? '.' : ',';
  }

  /// 0 if the cells do not tell.
  char likely_decimal(const evidence& seen, char usual) const {
    if (dialect_.decimal || !seen.is_marked || !seen.may_be_numbers()) return usual ? usual : '.';
    if (!seen.comma.is_possible()) return '.';
    const bool has_comma = seen.example->text.find(',') != std::string::npos;
    // Where commas separate the cells, "3,4" may as well be a list.
    if (seen.example->separator == ',')
      return !has_comma || (seen.point.is_possible() && usual == '.') ? '.' : '\0';
    if (!seen.point.is_possible()) return ',';
    return usual || has_comma || seen.example->separator == ';' ? usual : '.';
  }

  [[noreturn]] static void refuse(const evidence& seen, std::string_view doubt) {
    throw input_error{fmt::format(
        "{}: {} in column '{}' {}, or make the column a string with the option `types`",
        location(seen.example->file, seen.example->offset), shown(seen.example->text), seen.name, doubt)};
  }

  char decimal_of(const evidence& seen, char usual) const {
    const char mark = likely_decimal(seen, usual);
    if (mark == '\0') refuse(seen, "can be read in more than one way; give the option `decimal`");
    return mark;
  }

  std::string date_format_of(const evidence& seen) const try {
    return seen.example && seen.dates.is_possible() ? seen.dates.format() : dialect_.date_format.value_or("");
  } catch (const input_error& doubt) {
    refuse(seen, doubt.what());
  }

  csv_column declared(const evidence& seen, array type, char usual) const {
    if (type.format.starts_with('+'))
      throw input_error{fmt::format("CSV has no lists or structs, so column '{}' cannot be one", seen.name)};
    csv_column column{.type = std::move(type), .is_declared = true};
    column.is_quoted = seen.is_quoted_as_text && is_text(column.type);
    if (dtype_in(column.type) || column.type.format.starts_with("d:"))
      column.decimal = decimal_of(seen, usual);
    if (column.type.format.starts_with("td") || column.type.format.starts_with("ts"))
      column.date_format = date_format_of(seen);
    return column;
  }

  csv_column inferred(const evidence& seen, char usual) const {
    if (!seen.example || seen.is_quoted_as_text)
      return {.type = typed("u"), .is_quoted = seen.is_quoted_as_text};
    if (seen.are_truths) return {typed("b")};
    if (seen.dates.is_possible()) return {.type = seen.dates.type(), .date_format = date_format_of(seen)};
    const char decimal = decimal_of(seen, usual);
    const number_survey& numbers = decimal == '.' ? seen.point : seen.comma;
    return {.type = typed(numbers.are_integers                     ? "l"
                          : numbers.are_reals && seen.has_fraction ? "g"
                                                                   : "u"),
            .decimal = decimal};
  }

  const csv_dialect& dialect_;
  std::vector<evidence> columns_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

csv_format survey_csv(const std::vector<file_entry>& files, const csv_dialect& dialect,
                      const declared_types& types, const std::vector<std::string>& wanted) {
  if (dialect.decimal && dialect.decimal != '.' && dialect.decimal != ',')
    throw input_error{fmt::format("the option `decimal` is '.' or ',', not '{}'", *dialect.decimal)};
  csv_survey seen{dialect};
  sample_files(files, [&](const std::string& file, std::string_view text, bool is_whole) {
    seen.look(file, text, is_whole);
  });
  return {dialect, seen.columns(types, wanted), !wanted.empty()};
}

csv_layout layout_of_file(const std::string& file, const csv_format& format) {
  constexpr std::size_t head_bytes = 4 << 20;
  const std::unique_ptr<byte_stream> bytes = open_text(file).bytes;
  const std::int64_t lines = 800 + format.dialect.skip_lines.value_or(0);
  std::size_t wanted = 1 << 16;
  while (wanted < head_bytes && bytes->peek(wanted).size() >= wanted &&
         std::ranges::count(bytes->peek(wanted), '\n') < lines)
    wanted *= 2;
  const std::string_view text = bytes->peek(wanted);
  csv_layout layout;
  parse_located(file, 0, text,
                [&] { layout = find_header(text, text.size() < wanted, format.dialect).layout; });
  if (layout.names.empty()) return layout;

  std::set<std::string_view> others{layout.names.begin(), layout.names.end()};
  for (const csv_column& column : format.columns) {
    if (others.erase(column.type.name) == 0)
      throw input_error{fmt::format("{}: it lacks the column '{}', which other files have", bytes->name(),
                                    column.type.name)};
  }
  if (!others.empty() && !format.has_others) {
    throw input_error{fmt::format(
        "{}: it has the column {}, which other files lack; the option `columns` chooses among them",
        bytes->name(), shown(*others.begin()))};
  }
  return layout;
}

}  // namespace troupe::detail::formats
