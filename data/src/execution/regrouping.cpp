#include "execution/regrouping.hpp"

#include <fmt/format.h>

namespace troupe::detail::datasets {
namespace {

block_ptr take_block(row_queue& rows, std::int64_t count, stage_id stage) {
  return block_of(rows.take(count, stage), count);
}

}  // namespace

block_stream limited(block_stream counted, limiting limit, stage_id stage) {
  std::int64_t rows = limit.rows;
  if (rows == 0) co_yield mark::window_end;
  while (rows > 0) {
    std::optional<item> each = pull(counted);
    if (!each) break;
    if (each->next && limit.skipped > 0) {
      const std::int64_t passed = std::min(limit.skipped, *each->next->rows);
      limit.skipped -= passed;
      row_queue rest;
      rest.push(std::move(each->next));
      rest.take(passed, stage);
      if (rest.rows() == 0) continue;
      each = take_block(rest, rest.rows(), stage);
    }
    if (!each->next || *each->next->rows < rows) {
      if (each->next) rows -= *each->next->rows;
      co_yield std::move(*each);
      continue;
    }
    { const block_stream cancelled = std::move(counted); }
    row_queue last;
    last.push(std::move(each->next));
    co_yield take_block(last, rows, stage);
    co_yield mark::window_end;
    break;
  }
}

block_stream repartitioned(block_stream counted, std::int64_t blocks, stage_id stage) {
  row_queue window;
  for (item& each : counted) {
    if (each.next) {
      window.push(std::move(each.next));
      continue;
    }
    for (std::int64_t i = 0, total = window.rows(); each == mark::window_end && i < blocks; ++i)
      co_yield take_block(window, even_share(total, blocks, i).size(), stage);
    co_yield std::move(each);
  }
}

block_stream in_whole_batches(block_stream counted, std::int64_t batch_size) {
  row_queue waiting;
  for (item& each : counted) {
    if (each.next) waiting.push(std::move(each.next));
    const std::int64_t ready = waiting.rows() - (each == mark::window_end ? 0 : waiting.rows() % batch_size);
    if (ready > 0) co_yield take_block(waiting, ready, no_stage);
    if (each.sign) co_yield std::move(each);
  }
}

block_stream united(block_stream first, block_stream second) {
  for (item& each : first) {
    if (each != mark::window_end) co_yield std::move(each);
  }
  for (item& each : second) co_yield std::move(each);
}

block_stream zipped(block_stream left, block_stream right, stage_id stage) {
  row_queue beside;
  std::int64_t zipped_rows = 0;
  for (item& each : left) {
    // At the end, ask for one more row to find out whether `right` is longer.
    const std::int64_t wanted = each.next ? *each.next->rows : each == mark::window_end ? 1 : 0;
    while (beside.rows() < wanted) {
      std::optional<item> more = pull(right);
      if (!more) break;
      if (more->next) beside.push(std::move(more->next));
      if (more == mark::stall) co_yield mark::stall;
    }
    if (each.next ? beside.rows() < wanted : each == mark::window_end && beside.rows() > 0) {
      throw input_error{fmt::format("zip needs datasets of one length, but the {} has only {} rows",
                                    each.next ? "second" : "first",
                                    zipped_rows + (each.next ? beside.rows() : 0))};
    }
    if (each.next) {
      each.next = continued(each.next);
      each.next->first_beside = each.next->pieces.size();
      std::ranges::move(beside.take(wanted, stage), std::back_inserter(each.next->pieces));
      zipped_rows += wanted;
    }
    co_yield std::move(each);
  }
}

block_stream windowed(block_stream input, windowing size) {
  std::optional<std::int64_t> filled;
  for (item& each : input) {
    if (each == mark::window_end) continue;
    if (each == mark::stall) {
      co_yield mark::stall;
      continue;
    }
    const std::int64_t more = size.is_in_bytes ? *each.next->bytes : 1;
    if (filled && *filled + more > size.size) {
      filled.reset();
      co_yield mark::window_end;
    }
    filled = filled.value_or(0) + more;
    co_yield std::move(each);
  }
  if (filled) co_yield mark::window_end;
}

block_stream replayed(cache& kept) {
  for (std::size_t index = 0;;) {
    if (index < kept.items.size()) {
      co_yield kept.items[index];
      ++index;
      continue;
    }
    if (kept.failure) std::rethrow_exception(kept.failure);
    std::optional<item> more;
    try {
      more = pull(kept.rest);
    } catch (...) {
      // Otherwise a later epoch would take the end of the cache for the end of the rows.
      kept.failure = std::current_exception();
      throw;
    }
    if (!more) break;
    if (more->next) keep_for_epochs(*more->next);
    if (more == mark::stall) {
      co_yield mark::stall;
    } else {
      kept.items.push_back(std::move(*more));
    }
  }
}

}  // namespace troupe::detail::datasets
