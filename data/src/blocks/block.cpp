#include "blocks/block.hpp"

#include <algorithm>
#include <unordered_set>

#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr int retries = 3;

bool reads_files(const block& whole) {
  return std::ranges::any_of(
      whole.pieces, [](const piece& each) { return std::holds_alternative<file_piece>(each.source.origin); });
}

bool only_obtains_rows(const block& whole) {
  return !whole.is_started() && whole.steps.empty() && !whole.first_beside && !whole.routes &&
         !(whole.is_shared && reads_files(whole));
}

piece reading(block_ptr input, std::optional<interval> only = {}) {
  return {{given_rows{only}}, std::move(input)};
}

piece slice_of(const block_ptr& whole, interval rows) {
  if (!only_obtains_rows(*whole) || whole->pieces.size() != 1 || reads_files(*whole))
    return reading(whole, rows);
  const auto within = [&](interval outer) {
    return interval{outer.first + rows.first, outer.first + rows.last};
  };
  piece part = pieces_of(whole).front();
  if (auto* const numbered = std::get_if<numbered_rows>(&part.source.origin)) {
    numbered->ids = within(numbered->ids);
  } else if (part.input) {
    std::optional<interval>& only = std::get<given_rows>(part.source.origin).only;
    only = within(only.value_or(interval{}));
  } else {
    part.held = part.held.slice(rows.first, rows.last);
  }
  return part;
}

argument argument_for(const piece& given) {
  if (!given.input) return {encode(given.held)};
  object& result = given.input->results[given.part];
  // A part has one reader, and is freed as soon as that has finished.
  return {.awaited = given.input->routes ? std::exchange(result, {}) : result};
}

void add_unstarted(block& wanted, std::unordered_set<const block*>& seen, std::vector<block*>& order) {
  if (wanted.is_started() || !seen.insert(&wanted).second) return;
  for (const piece& each : wanted.pieces) {
    if (each.input) add_unstarted(*each.input, seen, order);
  }
  order.push_back(&wanted);
}

}  // namespace

block::~block() {
  try {
    if (report) cancel_call(report);
  } catch (const error&) {
    // The job has ended, and with it the call.
  }
}

stage_id block::stage() const {
  if (routes) return routes->stage;
  if (!steps.empty()) return steps.back().stage;
  return pieces.empty() ? no_stage : pieces.back().source.stage;
}

void block::start(interned_text title, interned_text scope) {
  block_plan work{.first_beside = first_beside, .steps = steps, .routes = routes};
  call what{.function = make_block_id,
            .needs = needs,
            .tries = {retries},
            .reports_unread = false,
            .title = title,
            .scope = scope};
  what.arguments.emplace_back();
  for (piece& each : pieces) {
    if (std::holds_alternative<given_rows>(each.source.origin)) what.arguments.push_back(argument_for(each));
    work.sources.push_back(each.source);
  }
  what.arguments.front().constant = encode_block_plan(work);
  what.arguments.insert(what.arguments.end(), step_arguments.begin(), step_arguments.end());
  const auto submit_to = [&](const object& actor) {
    what.actor = actor;
    results = submit_split(std::move(what), (routes ? routes->parts() : 1) + 1);
    return results.back();
  };
  if (pool) {
    pool->run(position, submit_to);
  } else {
    submit_to({});
  }
  report = std::move(results.back());
  results.pop_back();
}

data::batch block::fetch() const {
  return decode<data::batch>(get_value(results.front()));
}

block_ptr block_of(const stored_block& stored) {
  auto made = std::make_shared<block>();
  made->results = {stored.content};
  made->rows = stored.rows;
  made->bytes = stored.bytes;
  return made;
}

block_ptr block_of(std::vector<piece> pieces, std::optional<std::int64_t> rows) {
  if (const piece* only = pieces.size() == 1 ? &pieces.front() : nullptr; only && only->input) {
    if (!only->input->routes && !std::get<given_rows>(only->source.origin).only) return only->input;
  }
  auto made = std::make_shared<block>();
  made->pieces = std::move(pieces);
  made->rows = rows;
  return made;
}

std::vector<piece> pieces_of(const block_ptr& whole) {
  if (!only_obtains_rows(*whole)) return {reading(whole)};
  std::vector<piece> pieces = whole->pieces;
  if (whole->claims.empty()) return pieces;
  for (piece& each : pieces) each.inlined = whole;
  return pieces;
}

block_ptr continued(const block_ptr& before, bool may_read_files) {
  auto made = std::make_shared<block>();
  made->pieces = may_read_files || !reads_files(*before) ? pieces_of(before) : std::vector{reading(before)};
  made->rows = before->rows;
  return made;
}

block_ptr extensible(const block_ptr& before) {
  if (before->is_started() || before->is_shared || before->pool) return continued(before);
  before->bytes.reset();
  return before;
}

void keep_for_epochs(block& kept) {
  kept.is_shared = true;
  if (!only_obtains_rows(kept)) return;
  kept.claims.clear();
  for (piece& each : kept.pieces) each.inlined.reset();
}

std::vector<block*> unstarted_for(block& wanted) {
  std::unordered_set<const block*> seen;
  std::vector<block*> order;
  add_unstarted(wanted, seen, order);
  return order;
}

void row_queue::push(block_ptr next) {
  rows_ += next->rows.value();
  if (next->rows > 0) blocks_.push_back(std::move(next));
}

std::vector<piece> row_queue::take(std::int64_t count, stage_id stage) {
  std::vector<piece> pieces;
  for (rows_ -= count; count > 0;) {
    const block_ptr& first = blocks_.front();
    const interval rows{taken_, std::min(*first->rows, taken_ + count)};
    if (rows.size() == first->rows) {
      std::ranges::move(pieces_of(first), std::back_inserter(pieces));
    } else {
      pieces.push_back(slice_of(first, rows));
    }
    count -= rows.size();
    taken_ = rows.last == first->rows ? 0 : rows.last;
    if (taken_ == 0) blocks_.pop_front();
  }
  for (piece& each : pieces) {
    if (each.source.stage == no_stage) each.source.stage = stage;
  }
  return pieces;
}

}  // namespace troupe::detail::datasets
