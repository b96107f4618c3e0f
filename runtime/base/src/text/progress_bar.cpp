#include "base/text/progress_bar.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace troupe::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto first_delay = 2s;
constexpr auto period = 200ms;
constexpr std::int64_t bar_width = 20;

/// Leaves the cursor at the start, so that the program's own output takes the line over.
void show(std::string line) {
  winsize terminal{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0)
    line.resize(std::min<std::size_t>(line.size(), terminal.ws_col - 1));
  std::fputs(("\r" + line + "\x1b[K\r").c_str(), stderr);
}

}  // namespace

progress_bar::progress_bar(bool is_wanted, std::string title, std::optional<std::int64_t> total_steps,
                           const char* items)
    : is_enabled_{is_wanted && ::isatty(STDERR_FILENO) == 1},
      title_{std::move(title)},
      total_steps_{total_steps},
      item_name_{items} {}

progress_bar::~progress_bar() {
  if (drawn_) show({});
}

void progress_bar::advance(std::int64_t steps, std::int64_t items) {
  steps_ += steps;
  items_ += items;
  refresh();
}

void progress_bar::refresh() {
  const clock::time_point now = clock::now();
  if (!is_enabled_ || now < (drawn_ ? *drawn_ + period : started_ + first_delay)) return;
  drawn_ = now;
  std::string bar;
  if (total_steps_ > 0) {
    const double done = std::min(1.0, static_cast<double>(steps_) / static_cast<double>(*total_steps_));
    bar = fmt::format("[{:<{}}] {:3.0f}%, ", std::string(static_cast<std::size_t>(done * bar_width), '#'),
                      bar_width, 100 * done);
  }
  show(fmt::format("{}: {}{} {} in {} s", title_, bar, items_, item_name_, (now - started_) / 1s));
}

timeout progress_bar::wait_limit() const {
  return is_enabled_ ? timeout{period} : std::nullopt;
}

}  // namespace troupe::detail
