#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/drop_box.hpp"
#include "base/ids.hpp"
#include "protocol/failure.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

struct pending_call;

class listener {
public:
  virtual ~listener() = default;
  virtual void on_resolved(const object& done) = 0;
};

struct granted_holds {
  endpoint granter;
  std::int64_t count;
};

struct dropped_holds {
  object_id id;
  std::vector<granted_holds> holds;
};

/// Where and when a result was computed.
struct run_record {
  node_id node{};
  int attempts = 0;
  std::int64_t started_ns = 0;
  std::int64_t duration_ns = 0;
  std::vector<lap> laps{};
};

/// One process's view of an object. Only its `object_table` changes it.
struct cell {
  cell(object_id named, endpoint held_by) : id{named}, holder{held_by} {}
  cell(const cell&) = delete;
  cell& operator=(const cell&) = delete;
  ~cell() {
    if (drops) drops->push({id, std::move(holds)});
  }

  /// Once true, any thread may read `result` and `run`.
  bool is_resolved() const { return resolved.load(std::memory_order_acquire); }

  const object_id id;
  const endpoint holder;
  std::atomic<bool> resolved = false;
  /// The value has to be asked for, because another process makes it.
  bool borrowed = false;
  outcome result;
  run_record run;

  pending_call* producer = nullptr;
  std::vector<std::shared_ptr<listener>> listeners;

  /// What the directory counts for this process. Empty if it has never heard of the object.
  std::vector<granted_holds> holds;
  std::shared_ptr<drop_box<dropped_holds>> drops;
};

}  // namespace troupe::detail
