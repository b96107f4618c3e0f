#include "protocol/transport/reactor.hpp"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <unordered_map>

namespace troupe::detail {

namespace asio = boost::asio;

struct reactor::state {
  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::unordered_map<int, asio::posix::stream_descriptor> watched;
  std::vector<int> ready;
  std::atomic<bool> wake_posted = false;
};

reactor::reactor() : state_{std::make_unique<state>()} {}

reactor::~reactor() {
  for (auto& [fd, borrowed] : state_->watched) borrowed.release();
}

void reactor::arm(int fd) {
  auto& borrowed = state_->watched.try_emplace(fd, state_->context, fd).first->second;
  borrowed.async_wait(asio::posix::descriptor_base::wait_read, [this, fd](boost::system::error_code failed) {
    if (failed != asio::error::operation_aborted) state_->ready.push_back(fd);
  });
}

void reactor::forget(int fd) {
  if (auto found = state_->watched.extract(fd)) found.mapped().release();
}

const std::vector<int>& reactor::wait(deadline until) {
  state_->ready.clear();
  if (until == never) {
    state_->context.run_one();
  } else if (state_->context.run_one_until(until) == 0) {
    state_->context.poll();
  }
  return state_->ready;
}

void reactor::wake() {
  if (!state_->wake_posted.exchange(true))
    asio::post(state_->context, [this] { state_->wake_posted = false; });
}

}  // namespace troupe::detail
