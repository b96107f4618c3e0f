#include "job_records.hpp"

#include "base/time.hpp"
#include "protocol/messages/launch.hpp"

namespace troupe::detail {

job_records::job_records(outbox& out) : out_{out}, tick_{out, 200ms} {}

void job_records::set(const std::string& key, object record) {
  const auto [position, is_new] = positions_.try_emplace(key, next_position_);
  if (is_new) unsent_[next_position_++].key = key;
  unsent_[position->second].record = std::move(record);
  tick_.arm();
}

void job_records::send_once(const std::string& key, const value& record) {
  constexpr std::size_t remembered_max = 1000;
  if (sent_once_.size() == remembered_max) sent_once_.clear();
  if (sent_once_.insert(key).second) out_.send(out_.local(port::launcher), record_made{key, record.bytes});
}

void job_records::flush() {
  std::erase_if(unsent_, [&](const auto& entry) {
    const auto& [key, record] = entry.second;
    if (!record->is_resolved()) return false;
    if (!record->result.failed)
      out_.send(out_.local(port::launcher), record_made{key, record->result.content.bytes});
    positions_.erase(key);
    return true;
  });
}

void job_records::on(endpoint, const records_due&) {
  tick_.fired();
  flush();
  if (!unsent_.empty()) tick_.arm();
}

}  // namespace troupe::detail
