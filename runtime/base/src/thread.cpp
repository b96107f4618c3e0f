#include "base/thread.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <array>
#include <charconv>
#include <csignal>

namespace troupe::detail {
namespace {

constexpr std::string_view worker_thread_prefix = "troupe-w";

}  // namespace

void become_worker_thread(int number) {
  pthread_setname_np(pthread_self(), fmt::format("{}{}", worker_thread_prefix, number).c_str());
}

int worker_of_this_thread() {
  thread_local const int number = [] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    int parsed = 0;
    if (std::string_view{name.data()}.starts_with(worker_thread_prefix))
      std::from_chars(name.data() + worker_thread_prefix.size(), name.data() + name.size(), parsed);
    return parsed;
  }();
  return number;
}

void name_thread(std::thread& started, const char* name) {
  if (worker_of_this_thread() == 0) pthread_setname_np(started.native_handle(), name);
}

void unblock_signals() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace troupe::detail
