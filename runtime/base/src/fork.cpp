#include "base/fork.hpp"

#include <pthread.h>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

bool is_forked_from_job = false;

[[maybe_unused]] const int watches_forks =
    pthread_atfork(nullptr, nullptr, [] { is_forked_from_job = is_in_job; });

}  // namespace

bool is_forked() {
  return is_forked_from_job;
}

void refuse_if_forked() {
  if (!is_forked_from_job) return;
  throw input_error{
      "this process was forked from one that uses troupe, and cannot share its link to the cluster: use a "
      "task, or start a new program, as multiprocessing's 'spawn' method does"};
}

}  // namespace troupe::detail
