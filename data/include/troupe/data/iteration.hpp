#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "troupe/data/batch.hpp"
#include "troupe/number.hpp"

namespace troupe::detail::datasets {

class driver;

/// Fetches an item only when it is looked at, so that stepping past the last wanted one waits for nothing.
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

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// A range that is read once, by one thread at a time. The work behind it stops when it and its iterators
/// are gone.
template <class Item>
class stream {
  using shared_cursor = std::shared_ptr<detail::datasets::cursor<Item>>;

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

  explicit stream(shared_cursor items) : items_{std::move(items)} {}

  iterator begin() const { return iterator{items_}; }
  std::default_sentinel_t end() const { return {}; }

private:
  shared_cursor items_;
};

struct batch_options {
  /// The rows in each batch but the last of an epoch. Without it, each block that has rows is one batch.
  std::optional<number<std::int64_t>> batch_size{};
};

/// One pass over a pipeline's windows.
class epoch {
public:
  epoch(std::shared_ptr<detail::datasets::driver> run, std::int64_t index)
      : run_{std::move(run)}, index_{index} {}

  /// Counts from 0.
  std::int64_t index() const { return index_; }

  /// Epochs are read once each, in order; any may be skipped. Leaving one early cancels the rest of it.
  [[nodiscard]] stream<batch> iter_batches(const batch_options& options = {}) const;

private:
  std::shared_ptr<detail::datasets::driver> run_;
  std::int64_t index_;
};

}  // namespace troupe::data
