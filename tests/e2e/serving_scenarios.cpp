// Applications for the tests of HTTP and of updates.

#include <unistd.h>

#include <atomic>

#include "scenario.hpp"
#include "troupe/dag.hpp"

namespace {

using namespace troupe;
using namespace std::chrono_literals;

struct item {
  std::string name;
  std::uint8_t count;
  std::optional<double> price;
};

struct order {
  std::vector<item> items;
  std::map<int, std::variant<bool, std::string, std::vector<float>>> notes;
  std::tuple<int, std::array<std::int64_t, 2>> place;
};

struct tree {
  std::vector<tree> children;
};

template <class T>
T same(T given) {
  return given;
}

http_response mirror(const http_request& request) {
  std::string body = request.method + ' ' + request.path + ' ' + request.body;
  if (request.headers.contains("x-name")) body += ' ' + request.headers.at("x-name");
  return {201, body, request.query};
}

void fail(const std::string& how) {
  if (how == "input") throw input_error{"no such customer"};
  if (how != "not") throw std::runtime_error{"the password is hunter2"};
}

generator<std::string> lines(int count, std::optional<std::string> then) {
  for (int i = 0; i < count; ++i) co_yield "line\n" + std::to_string(i);
  if (then == "throw") throw std::runtime_error{"the password is hunter2"};
  if (then) stall(*then);
  if (then) co_yield "released";
}

void await_cancellation(const std::string& folder) {
  touch(fs::path{folder} / "started");
  while (!is_cancelled()) std::this_thread::sleep_for(5ms);
  touch(fs::path{folder} / "cancelled");
}

struct counts {
  int add(int amount) { return total += amount; }
  int total = 0;
};

template <class T>
route echo_route(const char* path) {
  return {path, task<same<T>>().bind(std::get<0>(inputs<T>("given")))};
}

serve_options options_from(const arguments& args) {
  std::map<std::string, std::string> given{{"port", "0"}, {"timeout", "60"}, {"route", "/"}};
  for (const std::string& each : args)
    given[each.substr(0, each.find('='))] = each.substr(each.find('=') + 1);
  return {.route = given["route"],
          .name = given["name"],
          .detached = given.contains("detached"),
          .host = given["host"],
          .port = std::stoi(given["port"]),
          .every_node = given.contains("every_node"),
          .token = given["token"],
          .tls_certificate = given["certificate"],
          .tls_key = given["key"],
          .timeout = std::chrono::duration<double>{std::stod(given["timeout"])},
          .max_body_bytes = 2 << 20};
}

int announce(const application& app, const serve_options& options) {
  for (const std::string& url : app.urls("/")) std::cout << url.substr(0, url.size() - 1) << '\n';
  std::cout << "serving " << app.version() << std::endl;
  if (!options.detached) app.wait();
  return 0;
}

/// OPTION=VALUE...
http_response crop(std::span<const std::byte> image, int width) {
  return http_response::bytes(image.first(width), "image/png");
}

int many_routes(const arguments& args) {
  const auto [image, width] = inputs<std::vector<std::byte>, int>("image", "width");
  const auto [text] = inputs<std::string>("text");
  const auto [count, then] = inputs<int, std::optional<std::string>>("count", "then");
  const auto [left, right] = inputs<int, int>();
  const auto shared = deployment<counts>().bind().name("shared");
  const auto add = [](const auto& to, const auto& amount) {
    return to.template method<&counts::add>().bind(amount);
  };
  const serve_options options = options_from(args);
  return announce(serve({echo_route<std::string>("/text"),
                         echo_route<order>("/order"),
                         echo_route<tree>("/tree"),
                         echo_route<std::vector<int>>("/numbers"),
                         echo_route<tensor<float>>("/tensor"),
                         echo_route<std::vector<std::uint8_t>>("/bytes"),
                         {"/crop", task<crop>().bind(image, width)},
                         {"/raw", deployment<mirror>().bind(std::get<0>(inputs<http_request>()))},
                         {"/fail", task<fail>().bind(text)},
                         {"/lines", deployment<lines>().bind(count, then)},
                         {"/stall", deployment<stall>({.max_queued = 0}).bind(text)},
                         {"/cancellable", deployment<await_cancellation>().bind(text)},
                         {"/left", add(shared, add(deployment<counts>().bind().name("first"), left))},
                         {"/right", add(shared, add(deployment<counts>().bind().name("second"), right))},
                         {"/swap", outputs(right, left)}},
                        options),
                  options);
}

struct model {
  explicit model(const std::string& flaw) : is_fragile_{flaw == "fragile"} {
    if (flaw == "throws") throw std::runtime_error{"the weights are corrupt"};
  }
  std::string answer(int milliseconds) {
    if (is_fragile_) _exit(3);
    crowd_ = std::max(crowd_.load(), ++running_);
    std::this_thread::sleep_for(milliseconds * 1ms);
    --running_;
    return greeting_;
  }
  /// The most calls that ran at once since the last time.
  int take_crowd() { return crowd_.exchange(0); }
  void reconfigure(std::string greeting) { greeting_ = std::move(greeting); }

  using exported = methods<&model::take_crowd>;

private:
  bool is_fragile_;
  std::string greeting_ = "first";
  std::atomic<int> running_ = 0;
  std::atomic<int> crowd_ = 0;
};

/// FLAW REPLICAS CPUS OPTION=VALUE...
int one_model(const arguments& args) {
  const auto replicas =
      deployment<model>({.replicas = std::stoi(args.at(1)), .cpus = std::stod(args.at(2)), .max_ongoing = 8})
          .bind(args.at(0));
  const serve_options options = options_from(args);
  return announce(serve(replicas.method<&model::answer>().bind(std::get<0>(inputs<int>("ms"))), options),
                  options);
}

/// APPLICATION FOLDER. Keeps calls in flight until it is released, and prints each new answer.
int keep_calling(const arguments& args) {
  const auto answer = find_deployment<model>(args.at(0), "model").method<&model::answer>();
  for (std::string last; !fs::exists(fs::path{args.at(1)} / "release");) {
    std::vector<ref<std::string>> calls(8);
    for (auto& each : calls) each = answer.remote(5);
    if (const std::string now = get(calls).back(); std::exchange(last, now) != now)
      std::cout << now << std::endl;
  }
  return 0;
}

/// APPLICATION. Prints the most calls that ran at once while some more were answered.
int watch_crowd(const arguments& args) {
  const auto replica = find_deployment<model>(args.at(0), "model");
  replica.method<&model::take_crowd>().remote().get();
  for (int i = 0; i < 10; ++i) replica.method<&model::answer>().remote(5).get();
  std::cout << replica.method<&model::take_crowd>().remote().get() << '\n';
  return 0;
}

/// APPLICATION GREETING
int greet(const arguments& args) {
  reconfigure(find_deployment<model>(args.at(0), "model"), args.at(1));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"many_routes", many_routes},
                       {"one_model", one_model},
                       {"keep_calling", keep_calling},
                       {"watch_crowd", watch_crowd},
                       {"greet", greet}});
}
