#pragma once

#include <nlohmann/json.hpp>

#include "admin/table.hpp"

namespace troupe::detail::observing {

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
  /// The limit for each node, which keeps an answer too small to delay the node's other messages.
  static constexpr std::size_t items_max = 10'000;

  listing(std::string key, std::vector<std::string> headings)
      : key_{std::move(key)}, rows_{std::move(headings)} {}

  void add(std::vector<std::string> row, json fields) {
    rows_.push_back(std::move(row));
    items_.push_back(std::move(fields));
  }

  void note(std::string text) { notes_.push_back(std::move(text)); }
  void note_if_cut(const std::string& node, std::size_t count) {
    if (count == items_max)
      notes_.push_back(fmt::format("only {} of the {} of node {} are listed", count, key_, node));
  }

  const json& items() const { return items_; }
  json as_json(json document = json::object()) const {
    document[key_] = items_;
    if (!notes_.empty()) document["notes"] = notes_;
    return document;
  }

  void print(bool is_json, json document = json::object()) const {
    for (const std::string& note : notes_) fmt::print(stderr, "troupe: {}\n", note);
    is_json ? print_json(as_json(std::move(document))) : print_table(rows_);
  }

private:
  std::string key_;
  table rows_;
  std::vector<std::string> notes_;
  json items_ = json::array();
};

}  // namespace troupe::detail::observing
