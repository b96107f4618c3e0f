#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "convert/record.hpp"

namespace troupe::graph::internal {

/// Sorts records into buckets by way of scratch files, so that only one bucket need fit in memory.
class spill {
public:
  spill(std::filesystem::path scratch, std::size_t bucket_count);

  void add(const record& item);

  /// Removes a bucket's records. Their features stay valid until the next call.
  std::vector<record> take(std::size_t bucket);

private:
  struct pile {
    std::size_t records = 0;
    std::size_t bytes_on_disk = 0;
    std::string pending;
  };

  std::filesystem::path file_of(std::size_t bucket) const { return scratch_ / std::to_string(bucket); }

  std::filesystem::path scratch_;
  std::vector<pile> piles_;
  std::string taken_;
};

}  // namespace troupe::graph::internal
