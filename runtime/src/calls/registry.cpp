#include <fmt/format.h>

#include <deque>
#include <map>
#include <stdexcept>

#include "troupe/detail/signature.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// Filled before `main` in an order that the linker fixes, so ids agree between copies of one executable.
/// Never destroyed, since runtime threads may read it while the process exits.
std::deque<function_info>& registry() {
  static auto* const functions = new std::deque<function_info>;
  return *functions;
}

std::string without_scopes_and_arguments(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (const char c : name) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) bare += c;
    if (c == '>' || c == ')') --depth;
  }
  return bare.substr(bare.rfind(':') + 1);
}

}  // namespace

std::string plain_name(std::string_view printed) {
  if (printed.starts_with("<lambda") || printed.starts_with("(lambda")) return "lambda";
  if (printed.starts_with('&')) printed.remove_prefix(1);
  std::string name{printed};
  for (const std::string_view unnamed : {"{anonymous}::", "(anonymous namespace)::"}) {
    for (auto at = name.find(unnamed); at != std::string::npos; at = name.find(unnamed, at)) {
      name.erase(at, unnamed.size());
    }
  }
  return name;
}

function_id register_function(std::string_view printed, invoker invoke, std::string_view owner,
                              bool batched) {
  const std::string name = plain_name(printed);
  registry().push_back({name, without_scopes_and_arguments(name), plain_name(owner), invoke, batched});
  return static_cast<function_id>(registry().size() - 1 + (batched ? batched_bit : 0));
}

const function_info& function_of(function_id id) {
  const auto index = static_cast<std::size_t>(id) - (is_batched(id) ? batched_bit : 0);
  if (index >= registry().size()) throw input_error{fmt::format("this executable has no function {}", index)};
  return registry()[index];
}

const function_info& function_named(std::string_view owner, std::string_view name, bool batched) {
  using key = std::tuple<std::string_view, std::string_view, bool>;
  static const auto* const by_name = [] {
    auto* const made = new std::multimap<key, const function_info*>;
    for (const function_info& each : registry())
      made->emplace(key{each.owner, each.short_name, each.is_batched}, &each);
    return made;
  }();
  const std::string short_name = without_scopes_and_arguments(name);
  const auto [first, last] = by_name->equal_range({owner, short_name, batched});
  if (first == last) {
    throw input_error{
        fmt::format("the program that runs this actor has no {}: list it in the class's `using exported = "
                    "troupe::methods<...>`",
                    name)};
  }
  if (std::next(first) != last) {
    throw input_error{fmt::format("another job cannot call {}: several functions have that name", name)};
  }
  return *first->second;
}

void require_batch_size(std::size_t results, std::size_t calls) {
  if (results != calls)
    throw std::length_error{fmt::format("a batch of {} calls gave {} results", calls, results)};
}

}  // namespace troupe::detail
