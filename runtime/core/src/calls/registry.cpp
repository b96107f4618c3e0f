#include <fmt/format.h>

#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "core/calls/library_functions.hpp"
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
  return bare.substr(bare.find_last_of(":.") + 1);
}

invoker interpreter = nullptr;

value interpret(const invocation& call) {
  if (!interpreter)
    throw input_error{"this program has no interpreter to run a function of another language"};
  return interpreter(call);
}

/// An id is a hash of the name, so processes agree on it unless two names collide. The only harm of a
/// collision is a wrong name in another process's message.
class name_table {
public:
  function_id id_of(std::string_view name) {
    const std::scoped_lock lock{mutex_};
    for (std::size_t hash = std::hash<std::string_view>{}(name);; ++hash) {
      const auto id = static_cast<function_id>(hash % named_bit + named_bit);
      const auto [found, is_new] = known_.try_emplace(id);
      if (is_new)
        found->second = {
            std::string{name}, std::string{name.substr(name.rfind('.') + 1)}, {}, &interpret, false};
      if (found->second.name == name) return id;
    }
  }

  const function_info& operator[](function_id id) {
    const std::scoped_lock lock{mutex_};
    const auto found = known_.find(static_cast<function_id>(static_cast<std::uint32_t>(id) & ~batched_bit));
    return found == known_.end() ? unknown_ : found->second;
  }

  const function_info& unknown() const { return unknown_; }

private:
  std::mutex mutex_;
  std::unordered_map<function_id, function_info> known_;
  const function_info unknown_{"a function in Python", "function", {}, &interpret, false};
};

name_table& names() {
  static auto* const only = new name_table;
  return *only;
}

}  // namespace

std::string plain_name(std::string_view printed) {
  if (printed.starts_with("<lambda") || printed.starts_with("(lambda")) return "lambda";
  if (printed.ends_with("){}") && printed.find("::(lambda at ") != std::string_view::npos) return "lambda";
  if (printed.starts_with('&')) printed.remove_prefix(1);
  std::string name{printed};
  for (const std::string_view unnamed : {"{anonymous}::", "(anonymous namespace)::"}) {
    for (auto at = name.find(unnamed); at != std::string::npos; at = name.find(unnamed, at)) {
      name.erase(at, unnamed.size());
    }
  }
  return name;
}

function_id register_function(std::string_view printed, invoker invoke, std::string_view owner, bool batched,
                              std::string_view type) {
  const std::string name = plain_name(printed);
  function_info function{name, without_scopes_and_arguments(name), plain_name(owner), invoke, batched, type};
  if (const std::optional<function_id> id = register_if_in_library(function)) return *id;
  registry().push_back(std::move(function));
  return static_cast<function_id>(registry().size() - 1 + (batched ? batched_bit : 0));
}

function_id function_called(std::string_view name, bool batched) {
  return static_cast<function_id>(static_cast<std::uint32_t>(names().id_of(name)) +
                                  (batched ? batched_bit : 0));
}

void set_interpreter(invoker runs_named_functions) {
  interpreter = runs_named_functions;
}

const function_info& function_of(function_id id) {
  if (is_named(id)) return names()[id];
  if (is_in_library(id)) {
    static const auto* const absent =
        new function_info{"a function of a library", "function", {}, nullptr, false};
    const function_info* const found = find_library_function(id);
    return found ? *found : *absent;
  }
  const auto index = static_cast<std::size_t>(id) - (is_batched(id) ? batched_bit : 0);
  if (index >= registry().size()) throw input_error{fmt::format("this executable has no function {}", index)};
  return registry()[index];
}

const function_info& function_to_run(function_id id) {
  if (is_in_library(id) && worker_hooks.load_library_of) worker_hooks.load_library_of(id);
  if (is_in_library(id) && !find_library_function(id))
    throw input_error{"a function is in a library that is not loaded here"};
  const function_info& found = function_of(id);
  if (worker_hooks.before_run) worker_hooks.before_run(found);
  return found;
}

const function_info& function_named(std::optional<function_id> constructor, std::string_view name,
                                    function_id called) {
  const bool batched = is_batched(called);
  if (interpreter && is_named(constructor.value_or(called))) {
    if (batched)
      throw input_error{fmt::format("{} is in Python, which batches with serve.batch instead", name)};
    return names().unknown();
  }
  const std::string_view owner = constructor ? std::string_view{function_of(*constructor).name} : "";
  using key = std::tuple<std::string_view, std::string_view, bool>;
  using name_index = std::multimap<key, const function_info*>;
  static const auto* const of_executable = [] {
    auto* const made = new name_index;
    for (const function_info& each : registry())
      made->emplace(key{each.owner, each.short_name, each.is_batched}, &each);
    return made;
  }();
  const std::string short_name = without_scopes_and_arguments(name);
  name_index of_libraries;
  if (!of_executable->contains({owner, short_name, batched})) {
    for (const function_info* each : library_functions()) {
      if (each->owner == owner) of_libraries.emplace(key{owner, each->short_name, each->is_batched}, each);
    }
  }
  const name_index* const by_name = of_libraries.empty() ? of_executable : &of_libraries;
  const auto [first, last] = by_name->equal_range({owner, short_name, batched});
  if (first == last && by_name->contains({owner, short_name, !batched}))
    throw input_error{fmt::format("{} must be called {} `batched`", name, batched ? "without" : "as")};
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

value start_coroutine(std::unique_ptr<resumable_call> coroutine, const invocation& call) {
  if (call.coroutine) return *call.coroutine = std::move(coroutine), value{};
  while (coroutine->resume({})) {
  }
  return coroutine->result(call);
}

void require_batch_size(std::size_t results, std::size_t calls) {
  if (results != calls)
    throw std::length_error{fmt::format("a batch of {} calls gave {} results", calls, results)};
}

}  // namespace troupe::detail
