#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "core/objects/object_table.hpp"

namespace troupe::detail {

struct records_due {};

/// Batches the records for `troupe dump`, so that a graph that runs very often costs the head few messages.
class job_records {
public:
  explicit job_records(outbox& out);

  void set(const std::string& key, object record);
  void send_once(const std::string& key, const value& record);
  /// Sends the records whose values are ready.
  void flush();

  void on(endpoint from, const records_due& message);

private:
  struct unsent {
    std::string key;
    object record;
  };

  outbox& out_;
  ticker<records_due> tick_;
  std::map<std::uint64_t, unsent> unsent_;  ///< In the order first set.
  std::unordered_map<std::string, std::uint64_t> positions_;
  std::uint64_t next_position_ = 0;
  std::set<std::string> sent_once_;
};

}  // namespace troupe::detail
