#include "explainer/explainer.hpp"

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::size_t points_max = 200;

/// Returns a fixed explanation, or nothing if the endpoint can be asked for its own.
std::optional<cause> known_cause(endpoint at, std::span<const port> extensions) {
  const auto is = [&](port service) { return at == service_at(at.node, service); };
  if (is(port::membership_agent)) return cause{"a request waits for the head"};
  using enum port;
  if (!at.is_service() || std::ranges::any_of(std::array{scheduler, placer, directory, store, runner}, is) ||
      std::ranges::any_of(extensions, is))
    return std::nullopt;
  return cause{"a request waits for " + title_of(at)};
}

}  // namespace

void explainer::receive(const frame& in) {
  dispatch<explanation_wanted, resolved, cause_overdue, gone>(*this, in);
}

void explainer::on(endpoint, const explanation_wanted& message) {
  go_on({message.reply, message.wait_limit, {{message.point}}, {message.point}});
}

void explainer::on(endpoint, const resolved& message) {
  auto open = by_question_.extract(message.id.serial);
  if (!open) return;
  const outcome& said = message.result;
  take(open.mapped(), said.failed ? cause{explain(failure_in(said.content))} : decode<cause>(said.content));
  go_on(std::move(open.mapped()));
}

void explainer::on(endpoint, const cause_overdue& message) {
  auto open = by_question_.extract(message.question);
  if (!open) return;
  const endpoint silent = open.mapped().unasked.back().point.at;
  take(open.mapped(),
       {title_of(silent) + " does not answer: it is frozen, or its machine is overloaded", {}, true});
  go_on(std::move(open.mapped()));
}

void explainer::on(endpoint from, const gone& message) {
  const auto waits_for_it = [&](const auto& each) { return each.second.unasked.back().point.at == from; };

  for (auto next = by_question_.begin();
       (next = std::ranges::find_if(by_question_, waits_for_it)) != by_question_.end();) {
    inquiry open = std::move(by_question_.extract(next).mapped());
    take(open, {title_of(from) + " " + message.reason});
    go_on(std::move(open));
  }
}

void explainer::take(inquiry& open, const cause& said) {
  int depth = open.unasked.back().depth;
  open.unasked.pop_back();
  if (!said.text.empty()) open.found.lines.push_back({depth++, said.text});
  open.has_hope = open.has_hope || said.has_hope;
  if (said.next.empty()) (said.is_stuck ? open.found.is_stuck : open.has_hope) = true;
  for (auto each = said.next.rbegin(); each != said.next.rend(); ++each) {
    if (std::ranges::count(open.seen, *each) > 0) continue;
    open.seen.push_back(*each);
    open.unasked.push_back({*each, depth});
  }
}

void explainer::go_on(inquiry open) {
  while (!open.unasked.empty() && open.seen.size() <= points_max) {
    const wait_point next = open.unasked.back().point;
    if (const auto known = known_cause(next.at, extensions_)) {
      take(open, *known);
      continue;
    }
    const auto wait_limit = open.wait_limit;
    by_question_.emplace(++last_question_, std::move(open));
    out_.send(next.at, watch{});
    out_.send(next.at, cause_wanted{{out_.self(), last_question_}, next});
    return out_.remind(wait_limit, cause_overdue{last_question_});
  }
  if (!open.unasked.empty())
    open.found.lines.push_back({open.unasked.back().depth, "the chain goes on from here"});
  open.found.is_stuck = open.found.is_stuck && !open.has_hope && open.unasked.empty();
  answer(out_, open.reply, open.found);
}

}  // namespace troupe::detail
