#pragma once

#include <map>
#include <vector>

#include "convert/record.hpp"
#include "format/bucket.hpp"

namespace troupe::graph::internal {

/// The widest value of each form of feature, for each type of item.
using feature_widths = std::map<std::pair<std::int32_t, feature_form>, std::int64_t>;

class column_builder {
public:
  /// Items must come in ascending order. The bytes are borrowed until `finish`.
  void add(std::uint32_t item, std::int32_t type, const feature_value& value) {
    entries_[value.form].push_back({item, type, value.bytes});
  }

  std::vector<column<owned>> finish(feature_widths& widths) const;

private:
  struct entry {
    std::uint32_t item;
    std::int32_t type;
    std::string_view bytes;
  };

  static column<owned> pack(const feature_form& form, const std::vector<entry>& entries,
                            feature_widths& widths);

  std::map<feature_form, std::vector<entry>> entries_;
};

}  // namespace troupe::graph::internal
