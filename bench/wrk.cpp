#include "wrk.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <sstream>
#include <stdexcept>

namespace troupe::bench {
namespace {

std::string output_of(const std::string& command) {
  std::FILE* const pipe = ::popen(command.c_str(), "r");
  if (!pipe) throw std::runtime_error{"cannot run " + command};
  std::string output;
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), pipe);) output += line.data();
  if (::pclose(pipe) != 0 || output.find("Socket errors") != std::string::npos)
    throw std::runtime_error{fmt::format("{} failed:\n{}", command, output)};
  return output;
}

/// The number after `label`, in milliseconds if it is a time; 0 if the label is missing.
double number_after(const std::string& output, std::string_view label) {
  const std::size_t at = output.find(label);
  if (at == std::string::npos) return 0;
  double number = 0;
  std::string unit;
  std::istringstream{output.substr(at + label.size())} >> number >> unit;
  return unit == "us" ? number / 1000 : unit == "s" ? number * 1000 : number;
}

}  // namespace

wrk_report run_wrk(const std::string& url, int connections, int seconds) {
  const std::string output =
      output_of(fmt::format("wrk -t1 -c{} -d{}s --latency '{}' 2>&1", connections, seconds, url));
  const std::size_t totals = output.rfind('\n', output.find("requests in"));
  return {number_after(output, "Requests/sec:"), number_after(output, " 50% "), number_after(output, " 99% "),
          std::stoll(output.substr(totals)),
          static_cast<std::int64_t>(number_after(output, "3xx responses:"))};
}

}  // namespace troupe::bench
