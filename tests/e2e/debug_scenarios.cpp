// Scenarios that are run in one process, under gdb, or to their crash.

#undef NDEBUG

#include <dlfcn.h>
#include <unistd.h>

#include <cassert>

#include "scenario.hpp"
#include "troupe/dag.hpp"

[[gnu::noinline]] int parse_digit(const char* text) {
  return *text - '0';
}

[[gnu::noinline]] int parse_line(int width) {
  return parse_digit(width > 0 ? "7" : nullptr) + 1;
}

namespace {

int shared_by_all = 0;

struct counter {
  /// Waits on a thread of its own, as a library's would.
  int add_up(int times) const {
    int sum = 0;
    std::thread{[&] {
      while (times-- > 0) sum += troupe::task<parse_line>().remote(1).get();
    }}.join();
    return sum;
  }
  int read_global() const { return shared_by_all; }
  void spin() const {
    while (!troupe::is_cancelled()) std::this_thread::yield();
  }
};

troupe::async<int> await_pid() {
  co_return co_await troupe::task<getpid>().remote();
}

int use_everything(const arguments&) {
  shared_by_all = 5;
  const auto one = troupe::actor<counter>().remote();
  const auto many = troupe::deployment<counter>({.replicas = 2}).remote();
  const auto [width] = troupe::inputs<int>();
  std::cout << "same process: " << (troupe::task<await_pid>().remote().get() == getpid()) << '\n'
            << "global: " << many.method<&counter::read_global>().remote().get() << '\n'
            << "sum: " << one.method<&counter::add_up>().remote(3).get() << '\n'
            << "compiled: " << troupe::compile(troupe::task<parse_line>().bind(width)).execute(1).get()
            << '\n';
  const auto spinning = one.method<&counter::spin>().remote();
  troupe::kill(one);
  try {
    spinning.get();
  } catch (const troupe::actor_died_error&) {
    std::cout << "killed\n";
  }
  return 0;
}

/// WIDTH
int parse(const arguments& args) {
  const auto large = troupe::put(std::vector<char>(200'000'000, 'x'));
  const int parsed = troupe::task<parse_line>().remote(std::stoi(args.at(0))).get();
  std::cout << "parsed " << parsed << std::endl;
  return 0;
}

int stop_here(int answer) {
  troupe::wait_for_debugger();
  return answer;
}

int stop_in_task(const arguments&) {
  const int answer = troupe::task<stop_here>().remote(42).get();
  std::cout << "answer " << answer << std::endl;
  return 0;
}

void throw_unhandled() noexcept {
  std::vector<int>{}.at(3);  // NOLINT(bugprone-unused-return-value)
}

int abort_each_time(const arguments&) {
  troupe::task<throw_unhandled>().remote().get();
  return 0;
}

struct checker {
  void require_positive(int count) const { assert(count > 0); }
};

void require_positive(int count) {
  checker{}.require_positive(count);
}

/// task|actor
int fail_assertion(const arguments& args) {
  if (args.at(0) == "task") troupe::task<require_positive>().remote(0).get();
  const auto restarting = troupe::actor<checker>({.max_restarts = 5}).remote();
  restarting.method<&checker::require_positive>({.max_retries = 3}).remote(0).get();
  return 0;
}

/// LIBRARY
int open_library(const arguments& args) {
  void* const library = dlopen(args.at(0).c_str(), RTLD_NOW);
  if (!library) throw std::runtime_error{dlerror()};
  reinterpret_cast<void (*)()>(dlsym(library, "run_plugin"))();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"use_everything", use_everything},
                       {"parse", parse},
                       {"stop_in_task", stop_in_task},
                       {"abort_each_time", abort_each_time},
                       {"fail_assertion", fail_assertion},
                       {"open_library", open_library}});
}
