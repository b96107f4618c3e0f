#include <future>
#include <map>
#include <thread>
#include <variant>

#include "parts.hpp"

class colour {
public:
  explicit colour(std::string hex) : hex_{std::move(hex)} {}
  const std::string& hex() const { return hex_; }

private:
  std::string hex_;
};

template <>
struct troupe::codec<colour> {
  static std::string encode(const colour& c) { return c.hex(); }
  static colour decode(std::string hex) { return colour{std::move(hex)}; }
};

namespace {

struct order {
  std::string item;
  std::map<std::string, std::vector<int>> counts;
  std::optional<double> discount;
  std::variant<int, std::string> customer;
  bool operator==(const order&) const = default;
};

template <class T>
T same(const T& item) {
  return item;
}

std::pair<int, int> divide(int a, int b) {
  if (b == 0) throw std::domain_error{"by zero"};
  return {a / b, a % b};
}

troupe::generator<int> count_to(int end) {
  for (int i = 0; i < end; ++i) co_yield i;
}

void await_cancelling() {
  while (!troupe::is_cancelled()) std::this_thread::sleep_for(1ms);
}

void use_refs() {
  const troupe::ref<int> a = troupe::task<add>().remote(1, 2);
  const auto b = troupe::task<add>({.max_retries = 0,
                                    .pure = true,
                                    .cpus = 0.5,
                                    .gpus = 0,
                                    .memory_bytes = 1 << 20,
                                    .resources = {},
                                    .node = troupe::this_node(),
                                    .prefer_node = "",
                                    .spread = false,
                                    .bundle = {},
                                    .wait_for_nodes = false,
                                    .retry_exceptions = false,
                                    .deadline = 5min,
                                    .stream_buffer = 1})
                     .remote(a, troupe::put(4));
  expect(b.get() == 7 && b.get(1min) == 7 && troupe::get(a) == 3 && !a.id().empty() && a != b);
  expect(troupe::get(std::vector{a, b}, 1min) == std::vector{3, 7});
  const auto [ready, pending] = troupe::wait(std::vector{a, b}, 1, 1min);
  expect(ready.size() == 1 && pending.size() == 1);

  const auto seen = std::make_shared<std::promise<int>>();
  a.on_ready([seen](const troupe::ref<int>& done) { seen->set_value(done.get()); });
  expect(seen->get_future().get() == 3);

  const auto [quotient, rest] = troupe::task<divide>().remote_split(7, 2);
  expect(quotient.get() == 3 && rest.get() == 1);
  troupe::stream<int> counted = troupe::task<count_to>().remote(3);
  expect(counted.next() == 0 && counted.next_ref(1min)->get() == 1);
  for (const int last : counted) expect(last == 2);
}

void use_values() {
  const order placed{"tea", {{"bags", {1, 2}}}, 0.5, "ann"};
  expect(troupe::task<same<order>>().remote(placed).get() == placed);
  expect(troupe::task<same<colour>>().remote(colour{"#fff"}).get().hex() == "#fff");

  auto grid = troupe::tensor<float>::zeros({1000, 100});
  grid.mutable_values()[100] = 1;
  const troupe::any_tensor back = troupe::task<same<troupe::tensor<float>>>().remote(grid).get();
  expect(back == grid && back.type() == troupe::dtype::float32 && back.bytes().size() == 400'000);
  expect(back.as<float>().slice(1, 2).reshape({100})[0] == 1 && to_string(back) == "float32[1000, 100]");
  expect(troupe::tensor<int>::from({1, 2, 3}).shape() == std::vector<std::int64_t>{3});
}

void use_errors() {
  const auto failed = troupe::task<divide>().remote(1, 0);
  expect(throws<troupe::error>([&] { failed.get(); }));
  try {
    failed.get();
  } catch (const troupe::task_error& cause) {
    expect(cause.type() == "std::domain_error" && cause.message() == "by zero");
    expect(cause.function().ends_with("divide") && !cause.node().empty());
  }
  const auto endless = troupe::task<await_cancelling>().remote();
  expect(throws<troupe::timeout_error>([&] { endless.get(1ms); }));
  troupe::cancel(endless);
  expect(throws<troupe::cancelled_error>([&] { endless.get(); }));
  expect(throws<troupe::unschedulable_error>([] { troupe::task<add>({.cpus = 1e6}).remote(1, 2).get(); }));
  expect(throws<troupe::input_error>([] { troupe::task<add>({.cpus = -1}).remote(1, 2); }));
  expect(throws<troupe::worker_died_error>(
      [] { troupe::task<[] { std::_Exit(1); }>({.max_retries = 0}).remote().get(); }));
  static_assert(std::derived_from<troupe::object_lost_error, troupe::error> &&
                std::derived_from<troupe::deadlock_error, troupe::error> &&
                std::derived_from<troupe::overloaded_error, troupe::error>);
}

void use_the_cluster() {
  const troupe::node_info first = troupe::nodes().front();
  expect(first.head && first.cpus > 0 && first.gpus == 0 && first.memory_bytes > 0);
  const troupe::store_usage store = troupe::store_of(first.id);
  expect(store.capacity_bytes > store.used_bytes && store.spilled_bytes == 0);

  const troupe::placement_group group =
      troupe::reserve({{.cpus = 1, .gpus = 0, .memory_bytes = 0, .resources = {}}},
                      {.strategy = troupe::placement::strict_pack, .wait_for_nodes = false})
          .get();
  expect(troupe::task<troupe::this_node>({.bundle = group[0]}).remote().get() == group[0].node);

  const troupe::trace_span span{"counting"};
  troupe::metrics::counter{"rows", {.help = "Rows seen", .labels = {{"part", "train"}}}}.add(100);
  troupe::metrics::gauge{"loss"}.set(0.25);
  troupe::metrics::histogram{"sizes", {8, 64}}.observe(100);
}

}  // namespace

void use_tasks(const words&) {
  use_refs();
  use_values();
  use_errors();
  use_the_cluster();
}
