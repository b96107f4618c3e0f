#include "worker/cache_client.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "base/values/blobs.hpp"
#include "base/values/placeholder.hpp"
#include "session.hpp"

namespace troupe::detail {
namespace {

/// Lending out the CPU starts another worker, which pays only if someone else is computing the result.
constexpr auto prompt_answer_time = 50ms;

digest (*opaque_digester)(const value&) = nullptr;

/// Null while there is no head.
template <class Request>
object ask_cache(session& active, const Request& request) {
  if (!active.cache.load()) {
    const std::vector<member> all = members(active);
    const auto head = std::ranges::find(all, true, &member::head);
    if (head == all.end()) return nullptr;
    active.cache = service_at(head->id, port::cache);
  }
  return active.request(active.cache.load(), request);
}

/// Returns the refusal, if there is one.
std::optional<failure> await_reply(session& active, const object& reply) {
  if (!reply) return failure{.message = "the head is away"};
  if (!active.await_answer(reply, steady::now() + prompt_answer_time)) active.waits.await(reply, never);
  if (!reply->result.failed) return std::nullopt;
  active.cache = endpoint{};
  return failure_in(reply->result.content);
}

cache_answer answer_in(session& active, const object& reply) {
  return await_reply(active, reply) ? cache_answer{} : decode<cache_answer>(reply->result.content);
}

/// The task has its result in any case, so its job only hears once from each worker that the cache has not.
void keep(session& active, claim_ended ended) {
  const std::string function = ended.terms.key.function;
  std::optional<failure> refusal;
  if (!ended.result->refs.empty()) {
    refusal = {.message = "it holds refs or handles"};
    ended.result.reset();
  }
  if (auto other = await_reply(active, ask_cache(active, ended))) refusal = std::move(other);
  static std::atomic<bool> has_told = false;
  if (refusal && !has_told.exchange(true))
    active.send(active.job().program,
                notice{fmt::format("the result of {} is not cached: {}", function, refusal->message)});
}

/// The last step of a graph that a cached task has returned.
const function_id keep_result = register_function("keep in the cache", [](const invocation& call) {
  auto [terms, started_ns] = decode<std::pair<cache_terms, std::int64_t>>(call.arguments[0]);
  keep(*current_session(),
       {.terms = std::move(terms), .result = call.arguments[1], .duration_ns = wall_clock_ns() - started_ns});
  return call.arguments[1];
});

void keep_result_of(returned_graph& graph, const claim_ended& so_far) {
  const std::pair terms{so_far.terms, wall_clock_ns() - so_far.duration_ns};
  step last{{.function = keep_result, .arguments = {{pack(terms)}, {.awaited = graph.result}}, .tries = {3}},
            {},
            function_of(keep_result).name};
  if (!std::exchange(graph.result, nullptr)) last.wires = {{1, graph.output}};
  graph.output = static_cast<std::uint32_t>(graph.steps.size());
  graph.steps.push_back(std::move(last));
}

digest digest_of_ref(const object& held) {
  if (held->id.manager() == port{}) wait_for({&held, 1}, 1);
  return has_value(held) && held->id.manager() == port{} ? digest_of(content_of(*held)) : to_string(held->id);
}

}  // namespace

digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

digest digest_of(const value& content) {
  const value opened = content.blob ? load_blob(content) : content;
  bool is_opaque = false;
  if (opaque_digester)
    decode_as_written(opened, [&](const reader& in) { is_opaque = in.kind() == value_kind::opaque; });
  std::string digests = is_opaque ? opaque_digester(opened) : digest_of(opened.bytes.span());
  for (const object& each : opened.refs) digests += digest_of_ref(each);
  return opened.refs.empty() ? digests : digest_of(bytes_of(digests));
}

void set_opaque_digester(digest (*digester)(const value&)) {
  opaque_digester = digester;
}

std::vector<cache_answer> look_up_cached(std::span<const cache_key> keys) {
  constexpr std::size_t asked_at_once_max = 256;
  const auto active = current_session();
  std::vector<cache_answer> answers;
  std::deque<object> replies;
  for (auto next = keys.begin(); answers.size() < keys.size(); replies.pop_front()) {
    for (; next != keys.end() && replies.size() < asked_at_once_max; ++next)
      replies.push_back(ask_cache(*active, cached_wanted{.terms = {*next}, .explains_miss = true}));
    answers.push_back(answer_in(*active, replies.front()));
  }
  return answers;
}

void keep_cached(const cache_key& key, value content) {
  const auto active = current_session();
  if (const auto refusal =
          await_reply(*active, ask_cache(*active, claim_ended{.terms = {key}, .result = std::move(content)})))
    throw_failure(*refusal);
}

object submit_cached(call&& what) {
  const auto active = current_session();
  const auto is_at_hand = [](const argument& each) {
    return (!each.awaited || has_value(each.awaited)) &&
           !is_stored_elsewhere(value_of(each), current_session()->self().node) &&
           value_of(each).refs.empty();
  };
  active->require_own(what.arguments);
  if (!std::ranges::all_of(what.arguments, is_at_hand)) return active->client.submit(std::move(what));

  auto terms = decode<cache_terms>({.bytes = what.cache});
  for (const argument& each : what.arguments) terms.key.arguments.push_back(digest_of(value_of(each)));
  const object reply = ask_cache(*active, cached_wanted{.terms = std::move(terms)});
  if (!reply) return active->client.submit(std::move(what));

  const object missed = what.after.emplace_back(active->objects.create());
  object result = active->client.submit(std::move(what));
  active->with_caller([&](caller& calls) {
    calls.objects().listen(reply, [&calls, missed, result](const object& done) {
      auto found = done->result.failed ? cache_answer{} : decode<cache_answer>(done->result.content);
      if (found.result && result->producer) {
        const call_ptr spared = result->producer->shared_from_this();
        calls.finish(*spared, {std::move(*found.result)});
        spared->queue->advance(spared);
      }
      calls.objects().resolve(missed, {});
    });
  });
  return result;
}

value cached_or(const buffer& terms, const invocation& call, function_ref<value()> compute) {
  const auto active = current_session();
  claim_ended ended{.terms = decode<cache_terms>({.bytes = terms})};
  for (const value& each : call.arguments) ended.terms.key.arguments.push_back(digest_of(each));
  const object reply = ask_cache(*active, cached_wanted{.terms = ended.terms, .claims = true});
  if (reply) ended.claim = reply->id;
  value result;
  try {
    if (cache_answer found = answer_in(*active, reply); found.result) return std::move(*found.result);
    const std::int64_t started_ns = wall_clock_ns();
    result = compute();
    ended.duration_ns = wall_clock_ns() - started_ns;
  } catch (...) {
    ask_cache(*active, ended);
    throw;
  }
  if (call.continuation && *call.continuation) {
    keep_result_of(*call.continuation, ended);
    ask_cache(*active, ended);
  } else {
    ended.result = result;
    keep(*active, std::move(ended));
  }
  return result;
}

}  // namespace troupe::detail
