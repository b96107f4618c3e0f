// Whatever the passes do to a random DAG, it must behave as a plain loop over its calls would.

#include <rapidcheck.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <fstream>
#include <iterator>
#include <set>

#include "support/helpers.hpp"
#include "troupe/dag.hpp"

using namespace troupe;
using namespace troupe::test;

namespace {

/// Its type counts as heavy, so that `place` has work.
using item = std::vector<int>;
using entries = std::vector<int>;

enum class operation : std::uint8_t {
  constant,
  pure,
  pure_failing,
  cached,
  impure,
  first_actor,
  second_actor
};

struct instruction {
  operation what;
  std::size_t left;
  std::size_t right;
};

item blend(const item& a, const item& b) {
  return {(3 * a[0] + b[0] + 1) % 1009};
}

item blend_both(const std::array<item, 2>& both) {
  return blend(both[0], both[1]);
}

bool is_unlucky(const item& result) {
  return result[0] % 5 == 0;
}

item mix_or_throw(const item& a, const item& b) {
  if (is_unlucky(blend(a, b))) throw std::domain_error{"unlucky"};
  return blend(a, b);
}

item mix_and_log(const std::string& file, const item& a, const item& b) {
  std::ofstream{file, std::ios::app} << std::to_string(blend(a, b)[0]) + '\n';
  return blend(a, b);
}

/// Its results depend on the order of its calls.
struct history {
  item append(const item& a, const item& b) {
    return {seen.emplace_back(blend(blend(a, b), {seen.empty() ? 0 : seen.back()})[0])};
  }
  entries read() const { return seen; }
  void clear() { seen.clear(); }

  entries seen;
};

struct behaviour {
  friend bool operator==(const behaviour&, const behaviour&) = default;

  std::vector<std::optional<item>> results;  ///< Empty where it failed.
  std::multiset<int> logged;
  std::array<entries, 2> journals;
};

const std::vector<item> execution_inputs{{1}, {2}, {7}};

/// Slot 0 is the input, and each instruction fills the next.
std::vector<instruction> random_program() {
  using enum operation;
  std::vector<instruction> program;
  for (int left = *rc::gen::inRange(1, 20); left > 0; --left) {
    const std::size_t last = program.size();
    // Recent slots make chains, and repeated instructions make duplicates.
    const auto slot = [&] {
      return *rc::gen::resize(
          100, rc::gen::oneOf(rc::gen::just(last), rc::gen::inRange<std::size_t>(0, last + 1)));
    };
    const auto fresh = [&] {
      return instruction{*rc::gen::element(constant, constant, pure, pure, pure, pure_failing, cached, impure,
                                           impure, first_actor, second_actor),
                         slot(), slot()};
    };
    program.push_back(last > 0 && *rc::gen::element(true, false, false, false) ? *rc::gen::elementOf(program)
                                                                               : fresh());
  }
  return program;
}

std::vector<std::size_t> unread_slots(const std::vector<instruction>& program) {
  std::set<std::size_t> unread;
  for (std::size_t slot = 1; const auto& [what, left, right] : program) {
    if (what != operation::constant)
      std::erase_if(unread, [&, a = left, b = right](std::size_t each) { return each == a || each == b; });
    unread.insert(slot++);
  }
  return {unread.begin(), unread.end()};
}

item constant_of(const instruction& each) {
  return {static_cast<int>(each.left % 3)};
}

behaviour interpret(const std::vector<instruction>& program) {
  behaviour expected;
  std::array<history, 2> journals;
  const auto apply = [&](operation what, const item& a, const item& b) -> std::optional<item> {
    if (what >= operation::first_actor)
      return journals.at(what == operation::first_actor ? 0 : 1).append(a, b);
    if (what == operation::impure) expected.logged.insert(blend(a, b)[0]);
    return what == operation::pure_failing && is_unlucky(blend(a, b)) ? std::nullopt
                                                                      : std::optional{blend(a, b)};
  };
  for (const item& input : execution_inputs) {
    std::vector<std::optional<item>> slots{input};
    for (const instruction& each : program) {
      const std::optional<item> a = slots[each.left];
      const std::optional<item> b = slots[each.right];
      slots.push_back(each.what == operation::constant ? constant_of(each)
                      : a && b                         ? apply(each.what, *a, *b)
                                                       : std::nullopt);
    }
    for (const std::size_t slot : unread_slots(program)) expected.results.push_back(slots[slot]);
  }
  expected.journals = {journals[0].seen, journals[1].seen};
  return expected;
}

class harness {
public:
  auto bind(const std::vector<instruction>& program) const {
    std::vector slots{std::get<0>(inputs<item>())};
    for (const instruction& each : program) slots.push_back(bind(each, slots[each.left], slots[each.right]));
    std::vector<node<item>> results;
    for (const std::size_t slot : unread_slots(program)) results.push_back(slots[slot]);
    return outputs(results);
  }

  bool behaves(const plan<output_vector<item>>& tried, const behaviour& expected) const {
    std::vector<ref<item>> results;
    for (const item& input : execution_inputs)
      std::ranges::copy(tried.execute(input), std::back_inserter(results));
    behaviour seen;
    for (const ref<item>& each : results) {
      try {
        seen.results.emplace_back(each.get(wait_limit));
      } catch (const task_error&) {
        seen.results.emplace_back();
      }
    }
    // An output that failed does not wait for its other arguments.
    const bool agrees =
        seen.results == expected.results && eventually([&] { return read_effects(seen) == expected; });
    std::filesystem::remove(log_);
    for (const auto& each : journals_) each.method<&history::clear>().bind().execute().get(wait_limit);
    return agrees;
  }

private:
  node<item> bind(const instruction& each, const node<item>& a, const node<item>& b) const {
    switch (each.what) {
      case operation::constant: return constant(constant_of(each));
      case operation::pure: return task<blend>({.pure = true}).bind(a, b);
      case operation::pure_failing: return task<mix_or_throw>({.pure = true}).bind(a, b);
      case operation::cached: return task<blend_both>({.cache = "1"}).bind(std::array{a, b});
      case operation::impure: return task<mix_and_log>().bind(log_, a, b);
      default:
        return journals_.at(each.what == operation::first_actor ? 0 : 1)
            .method<&history::append>()
            .bind(a, b);
    }
  }

  behaviour& read_effects(behaviour& seen) const {
    std::ifstream log{log_};
    seen.logged = {std::istream_iterator<int>{log}, {}};
    for (std::size_t index = 0; index < 2; ++index)
      seen.journals.at(index) = journals_.at(index).method<&history::read>().bind().execute().get(wait_limit);
    return seen;
  }

  scratch_folder folder_;
  std::string log_ = folder_ / "log";
  std::array<bound_actor<history>, 2> journals_{actor<history>().bind(), actor<history>().bind()};
};

}  // namespace

TEST_CASE("every subset of passes, and the compiled form, give the same results and effects") {
  const harness world;
  const std::vector<pass_setting> passes = passes_in_force().passes;
  std::set<std::string> have_run;
  CHECK(rc::check([&] {
    const std::vector<instruction> program = random_program();
    for (const auto& [what, left, right] : program)
      RC_LOG() << static_cast<int>(what) << '(' << left << ", " << right << ") ";
    const behaviour expected = interpret(program);
    const auto root = world.bind(program);
    for (unsigned subset = 0; subset < 1U << passes.size(); ++subset) {
      optimize_options options;
      for (std::size_t index = 0; index < passes.size(); ++index) {
        if (subset >> index & 1) options.disable.push_back(passes[index].name);
      }
      RC_ASSERT(world.behaves(optimize(root, options), expected));
    }
    RC_ASSERT(world.behaves(compile(root), expected));
    const plan whole = optimize(root);
    RC_ASSERT(world.behaves(whole, expected));
    for (const pass_report& each : whole.report().passes) {
      if (each.status == pass_status::ran) have_run.insert(each.name);
    }
  }));
  CHECK(have_run.size() == passes.size());
}
