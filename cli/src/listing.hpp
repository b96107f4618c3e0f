#pragma once

#include <nlohmann/json.hpp>

#include "table.hpp"

namespace troupe::cli {

using json = nlohmann::ordered_json;

inline std::string json_text(const json& document) {
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

inline void print_json(const json& document) {
  fmt::print("{}", json_text(document));
}

/// The same items, as a table for people and as JSON.
class listing {
public:
  listing(std::string key, std::vector<std::string> headings)
      : key_{std::move(key)}, rows_{std::move(headings)} {}

  void add(std::vector<std::string> row, json fields) {
    rows_.push_back(std::move(row));
    items_.push_back(std::move(fields));
  }

  /// In JSON, the items join the fields of `document`.
  void print(bool as_json, json document = json::object()) const {
    if (!as_json) return print_table(rows_);
    document[key_] = items_;
    print_json(document);
  }

private:
  std::string key_;
  table rows_;
  json items_ = json::array();
};

}  // namespace troupe::cli
