#pragma once

#include <map>
#include <vector>

#include "convert/record.hpp"
#include "format/bucket.hpp"

namespace troupe::graph::internal {

class column_builder {
public:
  /// Items must come in ascending order. The bytes are borrowed until `finish`.
  void add(std::uint32_t item, const feature_value& value) {
    entries_[value.form].push_back({item, value.bytes});
  }

  std::vector<column<owned>> finish() const;

private:
  struct entry {
    std::uint32_t item;
    std::string_view bytes;
  };

  static column<owned> pack(const feature_form& form, const std::vector<entry>& entries);

  std::map<feature_form, std::vector<entry>> entries_;
};

}  // namespace troupe::graph::internal
