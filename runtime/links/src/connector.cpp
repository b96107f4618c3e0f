#include "connector.hpp"

#include <openssl/rand.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "base/entropy.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr auto offer_time = 5s;
constexpr std::size_t offers_max = 256;
constexpr auto dialling_time_max = 1s;
constexpr auto pause_after_failure = 30s;

bool fill_randomly(std::span<std::uint8_t> bytes) {
  return RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1;
}

}  // namespace

bool ticket_table::add(const direct_ticket& ticket, std::function<void(const descriptor&)> use) {
  const deadline now = steady::now();
  const std::lock_guard lock{mutex_};
  std::erase_if(offers_, [&](const auto& each) { return each.second.expires < now; });
  return offers_.size() < offers_max &&
         offers_.emplace(ticket, offer{now + offer_time, std::move(use)}).second;
}

void ticket_table::redeem(const descriptor& socket) {
  direct_ticket shown{};
  if (recv(socket.get(), shown.data(), shown.size(), MSG_WAITALL) != std::ssize(shown)) return;
  std::unique_lock lock{mutex_};
  const auto found = offers_.extract(shown);
  lock.unlock();
  if (found && found.mapped().expires >= steady::now()) found.mapped().use(socket);
}

void connector::on(endpoint from, const direct_wanted& message) {
  direct_offered offer{message.peer, {.id = fresh_seed(), .peer = from, .is_client = true}};
  if (!processes_.has_room_for_socket() || !fill_randomly(offer.terms.key) ||
      !fill_randomly(std::span{offer.ticket}.subspan(1)))
    return;
  const direct_granted own{offer.terms.id, message.peer, offer.terms.key, false};
  const auto hand_over = [&processes = processes_, address_of = address_of_, from,
                          own](const descriptor& socket) {
    // The other node may have been revoked since the offer.
    if (address_of(own.peer.node)) processes.hand_over(from, own, socket);
  };
  if (tickets_.add(offer.ticket, hand_over)) out_.send(service_at(message.peer.node, port::connector), offer);
}

void connector::on(endpoint from, const direct_offered& message) {
  std::erase_if(next_dials_, [&](const auto& each) { return each.second < out_.now(); });
  const std::optional<address> at = address_of_(from.node);
  if (!at || next_dials_.contains(from.node) || !processes_.has_room_for_socket()) return;
  try {
    const descriptor socket = connect_to(*at, dialling_time_max);
    checked(send(socket.get(), message.ticket.data(), message.ticket.size(), MSG_NOSIGNAL), "send a ticket");
    processes_.hand_over(message.to, message.terms, socket);
  } catch (const error& cause) {
    next_dials_[from.node] = out_.now() + pause_after_failure;
    spdlog::warn("calls to node {} will travel slowly, since they get no connection of their own: {}",
                 to_string(from.node), cause.what());
  }
}

}  // namespace troupe::detail
