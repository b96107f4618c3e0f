#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "tables/json_objects.hpp"
#include "tables/sampling.hpp"
#include "troupe/detail/formats/cells.hpp"
#include "troupe/detail/formats/type_names.hpp"

namespace troupe::detail::formats {
namespace {

/// Checks values first, since Arrow silently rounds long integers and drops unexpected keys.
class value_checker {
public:
  value_checker(const array& type, const array& column, bool has_others = false)
      : type_{type}, column_{column}, number_{dtype_in(type)}, has_others_{has_others} {
    parts_.reserve(type.children.size());
    for (const array& child : type.children) {
      by_key_.emplace(child.name, parts_.size());
      parts_.emplace_back(child, &column == &type && type.name.empty() ? child : column);
    }
  }

  /// Returns whether Arrow can read the value unchanged. Throws an unlocated `bad_text` for a wrong type.
  bool check(json item) {
    if (item.is_null()) return true;
    if (type_.format == "+s" && item.is_object()) return check_fields(simdjson::dom::object{item});
    if (type_.format != "+s" && !parts_.empty() && item.is_array()) {
      bool is_ready = true;
      for (const json each : simdjson::dom::array{item}) is_ready &= parts_.front().check(each);
      return is_ready;
    }
    if (type_.format == "f" || type_.format.starts_with("d:")) check_range(item);
    if (number_ ? fits_number(item) : parts_.empty() && item.is_string()) return !is_time();
    if ((type_.flags & any_value_flag) != 0 || (type_.format.starts_with("d:") && item.is_number()))
      return false;
    refuse(item);
  }

  void append_respelt(std::string& out, json item) const {
    if (item.is_null() || number_) {
      out += simdjson::minify(item);
    } else if (parts_.empty()) {
      append_json_text(out, !item.is_string() ? simdjson::minify(item)
                            : is_time()       ? time_in(item)
                                              : std::string{std::string_view{item}});
    } else if (item.is_array()) {
      out += '[';
      for (const json each : simdjson::dom::array{item})
        parts_.front().append_respelt(out.back() == '[' ? out : out += ',', each);
      out += ']';
    } else {
      out += '{';
      for (const auto [key, each] : simdjson::dom::object{item}) {
        const auto found = by_key_.find(key);
        if (found == by_key_.end()) continue;
        append_json_text(out.back() == '{' ? out : out += ',', key);
        parts_[found->second].append_respelt(out += ':', each);
      }
      out += '}';
    }
  }

private:
  [[noreturn]] void refuse(json item) const {
    throw bad_text{nullptr, misfit(column_, simdjson::minify(item))};
  }

  bool is_time() const { return type_.format.starts_with("ts"); }

  std::string time_in(json item) const {
    const std::optional<moment> when = parse_moment(std::string_view{item}, {});
    if (!when) refuse(item);
    return when->text();
  }

  void check_range(json item) const {
    const std::string text = item.is_string() ? std::string{std::string_view{item}} : simdjson::minify(item);
    const std::optional<double> number = parse_real(text, '.', true);
    if (number && !is_in_range(*number, text, type_.format)) refuse(item);
    // The parser has made it a `double`, which may have dropped digits of a decimal.
    if (!number_ && item.type() == simdjson::dom::element_type::DOUBLE &&
        parse_real(fmt::format("{:.15g}", *number), '.', true) != number)
      refuse(item);
  }

  bool fits_number(json item) const {
    if (number_ == dtype::boolean) return item.is_bool();
    if (number_ < dtype::float16) return item.is_int64() || item.is_uint64();
    return item.type() == simdjson::dom::element_type::DOUBLE ||
           (item.is_int64() && is_exact_real(std::int64_t{item})) ||
           (item.is_number() && (type_.flags & declared_flag) != 0);
  }

  bool check_fields(simdjson::dom::object fields) {
    bool is_ready = true;
    ++objects_;
    for (const auto [key, item] : fields) {
      const auto found = by_key_.find(key);
      if (found == by_key_.end()) {
        if (has_others_) continue;
        throw bad_text{
            nullptr,
            fmt::format(
                "the key {} is not in the first lines, which give the columns; add it with the option "
                "`types`, or leave it out with `columns`",
                shown(key))};
      }
      value_checker& field = parts_[found->second];
      if (std::exchange(field.last_seen_in_, objects_) == objects_)
        throw bad_text{nullptr, fmt::format("the key {} appears twice", shown(key))};
      is_ready &= field.check(item);
    }
    values_ += fields.size();
    if (is_too_sparse(objects_, parts_.size(), values_)) {
      throw bad_text{
          nullptr,
          fmt::format(
              "the objects have {} different keys, so nearly all cells would be null; the option `columns` "
              "chooses among them",
              parts_.size())};
    }
    return is_ready;
  }

  const array& type_;
  const array& column_;
  std::optional<dtype> number_;
  bool has_others_;
  std::vector<value_checker> parts_;
  std::unordered_map<std::string_view, std::size_t> by_key_;
  std::size_t objects_ = 0;
  std::size_t values_ = 0;
  std::size_t last_seen_in_ = 0;  ///< The parent's `objects_` when this key was last seen.
};

}  // namespace

table parse_json(std::string_view text, const json_format& format, bool ends_file) {
  const array row_type = typed("+s", format.columns);
  value_checker checker{row_type, row_type, format.has_others};
  respelt_rows rows;
  rows.text.reserve(text.size() + 1);
  each_object(text, format.layout, ends_file || format.layout != json_layout::array,
              [&](json row, std::string_view object) {
                rows.begin_row(object.data());
                try {
                  if (checker.check(row) && format.layout == json_layout::lines) {
                    rows.text += object;
                  } else {
                    checker.append_respelt(rows.text, row);
                  }
                } catch (bad_text& bad) {
                  bad.at = object.data();
                  throw;
                }
                rows.text += '\n';
              });
  return rows.parsed_by([types = types_in(format)](std::string_view part) {
    return use_arrow().tables.parse_json(part, types);
  });
}

}  // namespace troupe::detail::formats
