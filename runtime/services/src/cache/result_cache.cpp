#include "cache/result_cache.hpp"

#include <spdlog/spdlog.h>

#include "base/machine/home.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::detail {
namespace {

std::size_t differences(const cache_key& a, const cache_key& b) {
  std::size_t count = (a.version != b.version ? 1 : 0) + (a.type != b.type ? 1 : 0);
  for (std::size_t i = 0; i < std::max(a.arguments.size(), b.arguments.size()); ++i)
    count +=
        i >= std::min(a.arguments.size(), b.arguments.size()) || a.arguments[i] != b.arguments[i] ? 1 : 0;
  return count;
}

}  // namespace

void result_cache::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    objects_.receive(in, objects);
    dispatch<cached_wanted, claim_ended, cache_listed, cache_cleared, claims_tick, cause_wanted, gone>(
        *this, in, objects);
  }
  objects_.release_dropped();
}

cache_folder& result_cache::folder() {
  if (folder_) return *folder_;
  try {
    home{}.create();
  } catch (const std::filesystem::filesystem_error& cause) {
    throw error{cause.what()};
  }
  return folder_.emplace();
}

template <class Request>
void result_cache::ask_store(Request request, std::function<void(const outcome&)> then) {
  const object reply = objects_.expect(out_.local(port::store));
  request.reply = reply->id;
  out_.send(out_.local(port::store), request);
  objects_.listen(reply, [then = std::move(then)](const object& done) { then(done->result); });
}

void result_cache::on(endpoint from, const cached_wanted& message) {
  if (message.claims) objects_.watch(from);
  look_up(message);
}

void result_cache::look_up(const cached_wanted& question, bool was_damaged) try {
  std::optional<cache_folder::entry> found = folder().find(question.terms.key, was_damaged);
  if (!found) return on_miss(question, was_damaged);
  value result{.size = found->about.size};
  if (result.size <= inline_bytes_max) {
    result.bytes = buffer::allocate(result.size);
    const std::span<std::byte> bytes = result.bytes.writable();
    return send_result(question, *found, std::move(result), bytes);
  }
  result.blob = objects_.create_managed(out_.local(port::store));
  ask_store(blob_created{.id = result.blob->id, .size = result.size},
            [this, question, result,
             entry = std::make_shared<cache_folder::entry>(std::move(*found))](const outcome& placed) {
              if (placed.failed) return out_.send(question.reply.creator, resolved{question.reply, placed});
              send_result(question, *entry, result,
                          store_.subspan(decode<std::uint64_t>(placed.content), result.size));
            });
} catch (const error& cause) {
  refuse(out_, question.reply, {failure_kind::other, cause.what()});
}

void result_cache::send_result(const cached_wanted& question, const cache_folder::entry& found, value result,
                               std::span<std::byte> bytes) {
  const bool is_whole = folder().read(found, bytes);
  if (result.blob) out_.send(out_.local(port::store), blob_sealed{result.blob->id});
  if (!is_whole) return on_miss(question, true);
  try {
    if (question.terms.alias) folder().add_alias(*question.terms.alias, question.terms.key);
  } catch (const error& cause) {
    spdlog::debug("{}", cause.what());
  }
  objects_.send(question.reply.creator, resolved{question.reply, {pack(cache_answer{std::move(result)})}});
}

void result_cache::on_miss(const cached_wanted& question, bool was_damaged) {
  const cache_key& key = question.terms.key;
  if (!question.claims && !question.explains_miss) return answer(out_, question.reply, cache_answer{});
  if (!question.claims)
    return answer(out_, question.reply, cache_answer{.nearest = nearest_to(key), .was_damaged = was_damaged});
  const auto [found, is_new] = claims_.try_emplace(folder().path_of(key));
  claim& held = found->second;
  if (!is_new) return held.waiting.push_back(question);
  try {
    held.lock = folder().try_lock(key);
    if (!held.lock) return held.waiting.push_back(question), tick_.arm();
    // The lock's last holder may have written the entry just now.
    if (!was_damaged && folder().find(key, was_damaged)) return held.waiting.push_back(question), tick_.arm();
  } catch (const error&) {
    // The result could not be written either, which its task will hear.
  }
  held.holder = question.reply;
  answer(out_, question.reply, cache_answer{});
}

std::optional<cache_key> result_cache::nearest_to(const cache_key& key) {
  if (compared_.first != key.function) compared_ = {key.function, folder().keys_like(key)};
  tick_.arm();
  const std::vector<cache_key>& keys = compared_.second;
  const auto found =
      std::ranges::min_element(keys, {}, [&](const cache_key& each) { return differences(each, key); });
  return found == keys.end() ? std::nullopt : std::optional{*found};
}

void result_cache::on(endpoint, claim_ended message) {
  if (!message.result || !message.result->blob)
    return keep(message, {}, message.result.value_or(value{}).bytes.span());
  const blob_opened request{.id = message.result->blob->id, .size = message.result->size};
  ask_store(request, [this, request, ended = std::move(message)](const outcome& opened) {
    if (opened.failed) return keep(ended, opened, {});
    keep(ended, {}, store_.subspan(decode<std::uint64_t>(opened.content), request.size));
    out_.send(out_.local(port::store), blob_closed{request.id});
  });
}

void result_cache::keep(const claim_ended& ended, const outcome& opened, std::span<const std::byte> bytes) {
  compared_ = {};
  respond(out_, ended.reply, [&] {
    if (opened.failed) throw error{failure_in(opened.content).message};
    if (ended.result) folder().write(ended.terms.key, bytes, ended.duration_ns);
    if (ended.result && ended.terms.alias) folder().add_alias(*ended.terms.alias, ended.terms.key);
    return std::monostate{};
  });
  const auto found = folder_ ? claims_.find(folder_->path_of(ended.terms.key)) : claims_.end();
  if (found == claims_.end() || !ended.claim) return;
  if (found->second.holder == ended.claim) return release(found->first);
  if (std::erase_if(found->second.waiting,
                    [&](const cached_wanted& each) { return each.reply == ended.claim; }) > 0)
    answer(out_, ended.claim, cache_answer{});
}

void result_cache::release(const std::filesystem::path& entry) {
  const std::deque<cached_wanted> waiting = std::move(claims_.extract(entry).mapped().waiting);
  for (const cached_wanted& each : waiting) look_up(each);
}

void result_cache::on(endpoint, const claims_tick&) {
  tick_.fired();
  compared_ = {};
  std::vector<std::filesystem::path> unheld;
  for (const auto& [entry, each] : claims_) {
    if (!each.holder) unheld.push_back(entry);
  }
  for (const std::filesystem::path& each : unheld) release(each);
}

void result_cache::on(endpoint from, const gone&) {
  std::vector<std::filesystem::path> orphaned;
  for (auto& [entry, each] : claims_) {
    std::erase_if(each.waiting, [&](const cached_wanted& waiter) { return waiter.reply.creator == from; });
    if (each.holder.creator == from) orphaned.push_back(entry);
  }
  for (const std::filesystem::path& each : orphaned) release(each);
}

void result_cache::on(endpoint, const cause_wanted& message) {
  cause found{"a cached task waits for the cache, or for another call that is computing the same result"};
  for (const auto& [entry, each] : claims_) {
    if (each.holder && std::ranges::count(each.waiting, message.point.id, &cached_wanted::reply) > 0)
      found.next.push_back({wait_kind::process, each.holder.creator});
  }
  answer(out_, message.reply, found);
}

void result_cache::on(endpoint, const cache_listed& message) {
  respond(out_, message.reply, [&] { return folder().list(); });
}

void result_cache::on(endpoint, const cache_cleared& message) {
  compared_ = {};
  respond(out_, message.reply, [&] { return folder().clear(message.function); });
}

}  // namespace troupe::detail
