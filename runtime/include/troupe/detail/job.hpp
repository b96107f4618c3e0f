#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// Differs for every process of a cluster and for every `init`; 0 while there is no cluster. State that is
/// kept between calls, such as a started actor, is stale once this has changed.
std::uint64_t session_id();

/// In a replica, the name of the application that its deployment was started for. Otherwise empty.
std::string this_application();

/// Whether there is a head to keep records.
bool keeps_records();

/// Has the head keep an object's value with the job once it is ready, for `troupe dump`. A later record
/// replaces one with the same key, and they are sent a few times a second, so this is cheap to call often.
/// The value must be on the heap and hold no refs. A private node keeps nothing.
void record_in_job(const std::string& key, object record);

/// Like `record_in_job`, but sent at once, for a record that never changes.
void record_once(const std::string& key, const value& record);

/// A job's record. `troupe dump` gets the records in the order in which their keys first appeared.
struct job_record {
  std::string key{};
  buffer bytes{};  ///< For `value_from_bytes`.
};

/// For an interpreter: `read` gives the stacks of all its threads, in place of the native ones.
void set_stack_reader(std::string (*read)());

/// Runs `hook` in the program's thread when its `cluster` is destroyed, while calls still work.
void at_job_end(std::function<void()> hook);

}  // namespace troupe::detail
