#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "troupe/data/rows.hpp"
#include "troupe/generator.hpp"
#include "troupe/number.hpp"

namespace troupe::detail::datasets {

class feed;

/// Fetches lazily, so that advancing past the last wanted item does not block.
template <class Item>
class cursor {
public:
  cursor() = default;
  cursor(const cursor&) = delete;
  cursor& operator=(const cursor&) = delete;
  virtual ~cursor() = default;

  const std::optional<Item>& current() {
    if (!fetched_) item_ = fetch();
    fetched_ = true;
    return item_;
  }

  void advance() {
    if (!current()) return;
    item_.reset();
    fetched_ = false;
  }

private:
  virtual std::optional<Item> fetch() = 0;

  std::optional<Item> item_;
  bool fetched_ = false;
};

class batch_cursor : public cursor<data::batch> {
public:
  virtual std::string position() const = 0;
};

/// An input range whose iterators share its cursor.
template <class Item>
class cursor_range {
  using shared_cursor = std::shared_ptr<cursor<Item>>;

public:
  class iterator {
  public:
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    explicit iterator(shared_cursor items) : items_{std::move(items)} {}

    /// Throws `std::bad_optional_access` at the end.
    const Item& operator*() const { return items_->current().value(); }
    const Item* operator->() const { return &**this; }
    iterator& operator++() {
      items_->advance();
      return *this;
    }
    void operator++(int) { items_->advance(); }
    bool operator==(std::default_sentinel_t) const { return !items_->current(); }

  private:
    shared_cursor items_;
  };

  explicit cursor_range(shared_cursor items) : items_{std::move(items)} {}

  iterator begin() const { return iterator{items_}; }
  std::default_sentinel_t end() const { return {}; }

private:
  shared_cursor items_;
};

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// A range of batches that is read once, by one thread at a time. The work behind it stops when it and its
/// iterators are gone.
class batch_stream : public detail::datasets::cursor_range<batch> {
public:
  explicit batch_stream(std::shared_ptr<detail::datasets::batch_cursor> batches)
      : cursor_range{batches}, batches_{std::move(batches)} {}

  /// The place after the last batch that was looked at, as a line of JSON. Any process that builds the same
  /// plan can go on from there.
  std::string position() const { return batches_->position(); }

private:
  std::shared_ptr<detail::datasets::batch_cursor> batches_;
};

struct batch_options {
  /// The rows in each batch but the last of an epoch. Without it, each block that has rows is one batch.
  std::optional<number<std::int64_t>> batch_size{};
  /// Leaves out an epoch's last batch if it is short.
  bool drop_last = false;
  /// How many batches a thread keeps ready in this process. Workers run ahead without it too.
  number<int> prefetch = 0;
  /// Shuffles each stretch of this many rows, in this process.
  number<std::int64_t> shuffle_buffer = 0;
  /// A `batch_stream::position` to go on from.
  std::string from{};
};

struct epoch_options {
  /// A `batch_stream::position`. The first epoch is the rest of the one that it lies in.
  std::string from{};
};

/// One pass over a pipeline's windows.
class epoch {
public:
  epoch(std::shared_ptr<detail::datasets::feed> blocks, std::int64_t index, std::string from)
      : blocks_{std::move(blocks)}, index_{index}, from_{std::move(from)} {}

  /// Counts from 0.
  std::int64_t index() const { return index_; }

  /// Epochs are read once each, in order; any may be skipped. Leaving one early cancels the rest of it.
  [[nodiscard]] batch_stream iter_batches(const batch_options& options = {}) const;

private:
  std::shared_ptr<detail::datasets::feed> blocks_;
  std::int64_t index_;
  std::string from_;
};

/// A range of epochs, read as a `batch_stream` is.
using epoch_stream = detail::datasets::cursor_range<epoch>;

/// The base of datasets, pipelines and shards. Each iteration starts a new run.
class readable {
public:
  /// The batches of one epoch after another. Endless repeats end at an epoch that has no batches.
  [[nodiscard]] batch_stream iter_batches(const batch_options& options = {}) const;

  /// Without `repeat` there is one epoch.
  [[nodiscard]] epoch_stream iter_epochs(const epoch_options& options = {}) const;

  /// Each row as `rows_of` converts it, or each whole value.
  template <class Row>
  generator<Row> iter_rows() const {
    return each_row<Row>(iter_batches());
  }

protected:
  ~readable() = default;

private:
  virtual std::shared_ptr<detail::datasets::feed> open(std::optional<std::uint64_t> saved_seed) const = 0;

  template <class Row>
  static generator<Row> each_row(batch_stream batches) {  // NOLINT(performance-unnecessary-value-param)
    for (const batch& rows : batches) {
      for (auto&& row : rows_of<Row>(rows)) co_yield std::move(row);
    }
  }
};

}  // namespace troupe::data
