// DeepGNN's TSV: a node with its edges on each line.

#include <fmt/core.h>

#include "convert/numbers.hpp"
#include "readers/fields.hpp"
#include "readers/formats.hpp"
#include "troupe/detail/formats/csv_records.hpp"

namespace troupe::graph::internal {
namespace {

std::string features_in(std::string_view text) {
  std::string features;
  std::string value;
  fields entries{text, ';'};
  for (std::int32_t id = 0; entries.has_more(); ++id) {
    fields entry{entries.next(), ':'};
    if (detail::is_blank(entry.rest())) continue;
    const std::string_view code = entry.next();
    std::optional<feature_form> form = tsv_form(trimmed(code));
    if (!form || !entry.has_more())
      reject(code, fmt::format("a code such as f:, i64: or b: for feature {}", id));
    form->id = id;
    value = form->kind == feature_kind::string ? entry.rest() : "";
    for (fields numbers{entry.rest(), ' '}; form->kind == feature_kind::dense && numbers.has_more();) {
      const std::string_view number = numbers.next();
      if (!number.empty() && !append_number(value, form->type, number))
        reject(number, fmt::format("a value of feature {}, which must fit {}", id, name_of(form->type)));
    }
    append_feature(features, {*form, value});
  }
  return features;
}

float weight_in(std::string_view text) {
  if (const auto weight = detail::is_blank(text) ? 0 : as_weight(parse_double(text))) return *weight;
  reject(text, "a finite weight of 0 or more");
}

void add_row(const detail::csv_records& row, const text_piece& piece) {
  if (row.filled() > 5) throw bad_text{row.start(), "expected at most id, type, weight, features and edges"};
  std::string scratch;
  const auto cell = [&](std::size_t at) {
    return at < row.cells().size() ? row.cells()[at].unescaped(scratch) : "";
  };
  const std::int64_t id = parse_natural(cell(0), "a node id");
  const auto type =
      static_cast<std::int32_t>(cell(1).empty() ? 0 : parse_natural(cell(1), "a node type", INT32_MAX));
  const float weight = weight_in(cell(2));
  piece.out.add(
      {id, record::no_target, type, weight, features_in(cell(3)), {}, piece.origin_of(row.start())});

  for (fields edges{cell(4), '|'}; edges.has_more();) {
    fields edge{edges.next(), ','};
    if (detail::is_blank(edge.rest())) continue;
    piece.out.add({id, parse_natural(edge.next(), "the id of an edge's target"),
                   static_cast<std::int32_t>(parse_natural(edge.next(), "an edge type", INT32_MAX)),
                   weight_in(edge.next()), features_in(edge.rest())});
  }
}

void add_rows(const text_piece& piece) {
  for (detail::csv_records row{piece.text, '\t'}; row.next();) {
    try {
      add_row(row, piece);
    } catch (bad_text& bad) {
      bad.at = row.start();  // The cell may have been a copy without quotes.
      throw;
    }
  }
}

}  // namespace

std::optional<feature_form> tsv_form(std::string_view code) {
  if (code == "b") return feature_form{.kind = feature_kind::string};
  if (code == "f" || code == "d") return feature_form{.type = code == "f" ? dtype::float32 : dtype::float64};
  const std::string_view stem = code.starts_with('f') ? "float" : code.starts_with('i') ? "int" : "uint";
  const auto type =
      code.starts_with(stem.front()) ? dtype_named(std::string{stem}.append(code.substr(1))) : std::nullopt;
  return type ? std::optional{feature_form{.type = *type}} : std::nullopt;
}

void read_tsv(reading& job) {
  for (const auto* list : {&job.files.node_tables, &job.files.main}) {
    for (const std::string& file : *list) job.parse_text(file, 0, '\t', add_rows);
  }
}

}  // namespace troupe::graph::internal
