#include "troupe/data/shard.hpp"

#include "data/batches/gather.hpp"
#include "reading/feed.hpp"
#include "splitting/plan_codec.hpp"
#include "splitting/split_coordinator.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail::datasets {
namespace {

/// The split coordinator has two threads for each shard, and an actor may have 1,000.
constexpr int shards_max = 499;

class shard_feed final : public feed {
public:
  shard_feed(const shard_terms& terms, std::optional<std::uint64_t> saved_seed)
      : terms_{terms},
        split_coordinator_{terms.split_coordinator.held},
        reading_{
            split_coordinator_.method<&split_coordinator::begin>().remote(terms.index, saved_seed).get()} {}
  ~shard_feed() override { leave_before(INT64_MAX); }

  identity identify() const override {
    return {terms_.fingerprint, reading_.second, terms_.epochs, terms_.parquet_bytes, terms_.index};
  }

private:
  std::optional<data::batch> fetch(std::int64_t epoch, std::int64_t block, const object& interrupt) override {
    const auto asked =
        split_coordinator_.method<&split_coordinator::next>().remote(reading_, terms_.index, epoch, block);
    if (interrupt) wait_for(std::array{detail::inside_of(asked), interrupt}, 1);
    if (interrupt && has_failed(interrupt)) throw cancelled_error{"the reader has stopped"};
    const std::optional<assignment> assigned = asked.get();
    if (!assigned) return std::nullopt;
    std::vector<data::batch> parts;
    for (const assigned_rows& each : *assigned)
      parts.push_back(decode<data::batch>(get_value(each.content)).slice(each.rows.first, each.rows.last));
    return concatenate(std::move(parts));
  }

  void leave(std::int64_t epoch, bool is_last) noexcept override {
    leave_before(is_last ? INT64_MAX : epoch + 1);
  }

  /// The split coordinator makes lost blocks again when a shard repeats its request.
  bool start_over() override { return true; }

  void leave_before(std::int64_t epoch) noexcept {
    try {
      split_coordinator_.method<&split_coordinator::leave_before>().remote(reading_, terms_.index, epoch);
    } catch (const error&) {
      // The job has ended, and with it the split coordinator.
    }
  }

  shard_terms terms_;
  handle<split_coordinator> split_coordinator_;
  ticket reading_;
};

}  // namespace
}  // namespace troupe::detail::datasets

namespace troupe::data {

using namespace detail::datasets;
using detail::within;

std::shared_ptr<feed> shard::open(std::optional<std::uint64_t> saved_seed) const {
  return std::make_shared<shard_feed>(terms_, saved_seed);
}

std::vector<shard> planned_rows::split(int shards, const split_options& options) const {
  within("the number of shards", shards, 1, shards_max);
  const outline known = outline_of(plan());
  if (known.sequence) {
    throw input_error{
        "the functions of from_iterable exist only in this process, so it cannot be split: "
        "let each trainer call from_iterable, or map over a range"};
  }
  // The split coordinator has neither this thread's scopes nor, perhaps, its environment.
  detail::datasets::plan sent = plan();
  for (const pass_report& each : report().passes) {
    if (each.status == pass_status::disabled) sent.options.disable.push_back(each.name);
  }
  const auto running = actor<split_coordinator>({.max_concurrency = 2 * shards + 2, .node = this_node()})
                           .remote(sent, shards, options.equal);
  std::vector<shard> all;
  for (int index = 0; index < shards; ++index) {
    const std::uint64_t fingerprint =
        detail::random_stream{fingerprint_of(plan()), shards, index, options.equal}.bits();
    all.emplace_back(shard_terms{
        {detail::inside_of(running)}, index, known.epochs, fingerprint, parquet_bytes_of(plan())});
  }
  return all;
}

}  // namespace troupe::data
