#pragma once

#include <cstdint>
#include <optional>

#include "troupe/data/iteration.hpp"

namespace troupe::detail::datasets {

struct shard_terms {
  actor_object split_coordinator{};
  int index = 0;
  std::optional<std::int64_t> epochs{};
  std::uint64_t fingerprint = 0;
  std::int64_t parquet_bytes = 0;
};

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// One trainer's part of a dataset or a pipeline. It is small, and can be passed to tasks and actors. The
/// first readings of all the shards share one run, and so do their second readings.
class shard final : public readable {
public:
  explicit shard(detail::datasets::shard_terms terms) : terms_{std::move(terms)} {}

  int index() const { return terms_.index; }

private:
  friend codec<shard>;
  std::shared_ptr<detail::datasets::feed> open(std::optional<std::uint64_t> saved_seed) const override;

  detail::datasets::shard_terms terms_;
};

}  // namespace troupe::data

template <>
struct troupe::codec<troupe::data::shard> {
  static const detail::datasets::shard_terms& encode(const data::shard& part) { return part.terms_; }
  static data::shard decode(detail::datasets::shard_terms terms) { return data::shard{std::move(terms)}; }
};
