#include <fmt/format.h>

#include <unordered_map>

#include "tables/json_objects.hpp"
#include "tables/sampling.hpp"
#include "troupe/detail/formats/cell_survey.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

using json_type = simdjson::dom::element_type;

constexpr std::size_t keys_max = 10'000;

/// What has been seen at one place: a key, or the items of the lists there.
struct key_evidence {
  void add(json item) {
    switch (item.type()) {
      case json_type::NULL_VALUE: return;
      case json_type::BOOL: has_truths = true; return;
      case json_type::DOUBLE: has_reals = true; return;
      case json_type::UINT64: has_integers = has_long_integers = has_unsigned = true; return;
      case json_type::INT64:
        has_integers = true;
        has_negative = has_negative || std::int64_t{item} < 0;
        has_long_integers = has_long_integers || !is_exact_real(std::int64_t{item});
        return;
      case json_type::ARRAY:
        if (!items) items = std::make_unique<key_evidence>();
        for (const json each : simdjson::dom::array{item}) items->add(each);
        return;
      case json_type::OBJECT:
        ++objects;
        for (const auto [key, each] : simdjson::dom::object{item}) add(key, each);
        return;
      default:
        if (!dates) dates.emplace("");
        if (dates->is_possible()) dates->add(std::string_view{item});
    }
  }

  void add(std::string_view key, json item) {
    ++values;
    if (fields.size() <= keys_max) field(key).add(item);
  }

  key_evidence& field(std::string_view key) {
    if (const auto found = by_key.find(key); found != by_key.end()) return *found->second;
    key_evidence& added = *fields.emplace_back(std::make_unique<key_evidence>());
    added.name = key;
    return *(by_key[added.name] = &added);
  }

  bool is_sparse() const { return fields.size() > keys_max || is_too_sparse(objects, fields.size(), values); }

  /// Values of mixed types become text.
  array type() const {
    const int kinds =
        has_truths + (has_integers || has_reals) + dates.has_value() + (items != nullptr) + (objects > 0);
    array text = named(typed("u"), name);
    if (kinds > 1 || (has_reals && has_long_integers) || (has_unsigned && has_negative) ||
        (objects > 0 && (fields.empty() || is_sparse()))) {
      text.flags |= any_value_flag;
      return text;
    }
    if (items) return named(typed("+l", {named(items->type(), "item")}), name);
    if (objects > 0) return named(typed("+s", field_types()), name);
    if (dates && dates->is_possible()) return named(dates->type(), name);
    return kinds == 0 || dates ? text
                               : named(typed(has_truths     ? "b"
                                             : has_reals    ? "g"
                                             : has_unsigned ? "L"
                                                            : "l"),
                                       name);
  }

  table field_types() const {
    table all;
    for (const auto& each : fields) all.push_back(each->type());
    return all;
  }

  std::string name{};
  bool has_truths = false;
  bool has_integers = false;
  bool has_long_integers = false;
  bool has_unsigned = false;
  bool has_negative = false;
  bool has_reals = false;
  std::optional<date_survey> dates{};  ///< Once there is text.
  std::unique_ptr<key_evidence> items{};
  std::size_t objects = 0;
  std::size_t values = 0;
  std::vector<std::unique_ptr<key_evidence>> fields{};
  std::unordered_map<std::string_view, key_evidence*> by_key{};
};

array declared(array type) {
  type.flags |= declared_flag | (is_text(type) ? any_value_flag : 0);
  for (array& child : type.children) child = declared(std::move(child));
  return type;
}

void drop_marks(table& types) {
  for (array& type : types) {
    type.flags &= arrow_flags;
    drop_marks(type.children);
  }
}

}  // namespace

json_format survey_json(const std::vector<file_entry>& files, const declared_types& types,
                        const std::vector<std::string>& wanted) {
  key_evidence rows;
  const auto is_wanted = [&](std::string_view key) {
    return wanted.empty() || std::ranges::count(wanted, key) > 0;
  };
  const auto look = [&](json row, std::string_view text) {
    ++rows.objects;
    for (const auto [key, item] : simdjson::dom::object{row}) {
      if (is_wanted(key)) rows.add(key, item);
    }
    if (wanted.empty() && rows.is_sparse()) {
      throw bad_text{
          text.data(),
          fmt::format(
              "the objects have {} different keys by now, so nearly all cells would be null; the option "
              "`columns` chooses among them",
              rows.fields.size())};
    }
  };
  sample_files(files, [&](const std::string&, std::string_view text, bool is_whole) {
    const json_layout layout = layout_in(text);
    if (is_whole || layout == json_layout::lines) require_utf8(text);
    each_object(text, layout, is_whole, look);
  });
  // A key that is given a type may first appear beyond the sample.
  for (const auto& [key, type] : types) {
    const auto is_partition = [&, &name = key](const file_entry& file) {
      return std::ranges::count(partitions_in(file.path), name, &partition_values::value_type::first) > 0;
    };
    if (is_wanted(key) && std::ranges::none_of(files, is_partition)) rows.field(key);
  }
  // Only partitions are wanted, but the rows have to be counted.
  if (rows.fields.empty() && !wanted.empty()) rows.field("").has_integers = rows.field("").has_truths = true;
  json_format format{rows.field_types(), !wanted.empty()};
  for (array& column : format.columns) {
    if (const auto type = types.find(column.name); type != types.end())
      column = named(declared(type_named(type->second)), column.name);
  }
  return format;
}

table types_in(const json_format& format) {
  table types = format.columns;
  drop_marks(types);
  return types;
}

}  // namespace troupe::detail::formats
