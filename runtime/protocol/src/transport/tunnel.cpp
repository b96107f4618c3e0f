#include "protocol/transport/tunnel.hpp"

#include <algorithm>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// A piece that a lost link cuts short is sent again whole, so a slow link needs small ones.
constexpr std::size_t piece_bytes_max = std::size_t{32} << 10;
constexpr std::uint64_t window_bytes = std::uint64_t{16} << 20;
/// Small traffic is acknowledged by the pieces that answer it.
constexpr std::uint64_t bytes_per_acknowledgement = std::uint64_t{256} << 10;

}  // namespace

void tunnel::send(const frame& out) {
  if (waiting_.empty() || waiting_.back().frames.empty() || waiting_.back().frames.size() >= piece_bytes_max)
    waiting_.emplace_back();
  frame_bytes& frames = waiting_.back().frames;
  backlog_bytes_ -= frames.size();
  append_frame(frames, out);
  backlog_bytes_ += frames.size();
}

void tunnel::send_stored(std::uint64_t offset, std::uint64_t size, std::function<void()> on_read) {
  waiting_.push_back({{}, offset, stored(offset, size).size(), std::move(on_read)});
}

void tunnel::leave_store() {
  has_store_ = false;
  // What follows a blob would tell the other end that it has arrived.
  while (std::ranges::any_of(waiting_, [](const item& each) { return each.size > 0; })) {
    backlog_bytes_ -= waiting_.back().frames.size();
    waiting_.pop_back();
  }
}

std::span<std::byte> tunnel::stored(std::uint64_t offset, std::uint64_t size) const {
  if (offset > store_.size() || size > store_.size() - offset)
    throw error{"a tunnel names bytes outside its store"};
  return store_.subspan(offset, size);
}

void tunnel::fill_window() {
  while (!waiting_.empty() && window_end_ - window_start_ < window_bytes) {
    item& next = waiting_.front();
    frame_bytes frames = std::exchange(next.frames, {});
    backlog_bytes_ -= frames.size();
    if (const std::uint64_t size = std::min<std::uint64_t>(next.size, piece_bytes_max - 1024); size > 0) {
      const value body = pack(store_written{next.offset, {nullptr, stored(next.offset, size)}});
      append_frame(frames, {.kind = kind_of<store_written>, .body = body.bytes.span()});
      next.offset += size;
      next.size -= size;
    }
    window_end_ += frames.size();
    for (std::span<const char> rest{frames}; !rest.empty(); rest = rest.subspan(window_.back().size()))
      window_.emplace_back(rest.data(), rest.data() + std::min(rest.size(), piece_bytes_max));
    if (next.size > 0) continue;
    if (next.on_read) next.on_read();
    waiting_.pop_front();
  }
}

std::optional<tunnel_piece> tunnel::next_piece(bool has_room) {
  fill_window();
  const bool has_bytes = pieces_sent_ < window_.size();
  if (!has_bytes && (!has_room || received_ - told_received_ < bytes_per_acknowledgement))
    return std::nullopt;
  if (has_room) told_received_ = received_;
  tunnel_piece piece{.offset = sent_, .acknowledged = told_received_};
  if (has_bytes) piece.bytes = buffer::copy_of(std::as_bytes(std::span{window_[pieces_sent_++]}));
  sent_ += piece.bytes.size();
  return piece;
}

void tunnel::acknowledge(std::uint64_t count) {
  while (!window_.empty() && window_start_ + window_.front().size() <= count) {
    window_start_ += window_.front().size();
    window_.pop_front();
    if (pieces_sent_ > 0) --pieces_sent_;
  }
  sent_ = std::max(sent_, window_start_);
}

void tunnel::resume(std::uint64_t received_there) {
  acknowledge(received_there);
  pieces_sent_ = 0;
  sent_ = window_start_;
}

void tunnel::receive(const tunnel_piece& piece, frame_handler deliver) {
  acknowledge(piece.acknowledged);
  // Pieces keep their bounds when they are sent again, so any other is a repeat, or comes from a lost link.
  if (piece.offset != received_) return;
  received_ += piece.bytes.size();
  unread_.insert(unread_.end(), piece.bytes.text().begin(), piece.bytes.text().end());
  std::span<const char> rest{unread_};
  for (frame in; take_frame(rest, in);) {
    if (in.kind != kind_of<store_written>) {
      deliver(in);
      continue;
    }
    if (!has_store_) continue;
    const auto written = unpack<store_written>(in);
    std::ranges::copy(written.bytes.span(), stored(written.offset, written.bytes.size()).begin());
  }
  unread_.erase(unread_.begin(), unread_.end() - std::ssize(rest));
}

}  // namespace troupe::detail
