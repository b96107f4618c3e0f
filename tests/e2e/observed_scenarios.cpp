// Programs for the tests of the dashboard, timelines, explanations and metrics. See scenario.hpp.

#include "scenario.hpp"
#include "troupe/dag.hpp"
#include "troupe/data.hpp"
#include "troupe/serve.hpp"

using namespace troupe;
using namespace std::chrono_literals;

namespace {

constexpr const char* markup = "<img src=x onerror=\"document.title='broken'\"></script>";

int next(int number) {
  return number + 1;
}

tensor<std::uint8_t> load(int mebibytes) {
  return tensor<std::uint8_t>::from(std::vector<std::uint8_t>(mebibytes << 20, 1));
}

std::int64_t measure(const tensor<std::uint8_t>& bytes) {
  const trace_span span{"counting"};
  std::this_thread::sleep_for(20ms);
  return bytes.size();
}

void refuse(const std::string& why) {
  std::cout << "about to refuse " << why << std::endl;
  throw std::out_of_range{why};
}

std::string joined(const std::string& first, int second) {
  return first + std::to_string(second);
}

struct trainer {
  std::string work(const std::string& folder) const { return stall(folder); }
  int answer() const { return 42; }
};

/// FOLDER. A failure, some large values and a DAG, which lasts until it is released.
int varied(const arguments& args) {
  const auto named = actor<trainer>({.name = markup}).remote();
  const auto kept = put(load(2));
  const auto loaded = task<load>({.node = nodes().front().id}).remote(8);
  task<measure>({.node = nodes().back().id}).remote(loaded).get();
  wait(std::vector{task<refuse>().remote(markup)});
  std::cout << loaded.id() << '\n' << markup << std::endl;

  const auto [folder, number] = inputs<std::string, int>("folder", "number");
  const auto counted = task<next>({.pure = true}).bind(task<next>({.pure = true}).bind(number));
  task<joined>().bind(task<stall>().bind(folder), counted).execute(args.at(0), 1).get();
  std::cout << "the end" << std::endl;
  return 0;
}

/// COUNT.
int flood(const arguments& args) {
  for (int left = std::stoi(args.at(0)); left > 0; left -= 10'000) {
    std::vector<ref<int>> results(std::min(left, 10'000));
    for (ref<int>& each : results) each = task<next>().remote(left);
    get(results);
  }
  return 0;
}

void count_one(int number) {
  static const metrics::histogram sizes{"row_size", {1, 10}, {.help = "Of rows"}};
  metrics::counter{"rows", {.labels = {{"parity", number % 2 == 0 ? "even" : "\"odd\"\n"}}}}.add();
  sizes.observe(number);
}

int nested(int number) {
  return task<next>().remote(number).get();
}

int count_things(const arguments&) {
  std::vector<ref<void>> results(20);
  for (int number = 0; ref<void> & each : results) each = task<count_one>({.spread = true}).remote(number++);
  get(results);
  metrics::gauge{"loss"}.set(0.25);
  task<nested>().remote(1).get();
  return data::range(1000)
                     .repartition(4)
                     .map_batches<[](const data::batch& rows) { return rows; }>()
                     .count() == 1000
             ? 0
             : 1;
}

/// Two actors hold both GPUs.
int lack_gpu(const arguments&) {
  const auto first = actor<trainer>({.name = "trainer", .gpus = 2}).remote();
  first.method<&trainer::answer>().remote().get();
  const auto starved = task<next>({.gpus = 1}).remote(1);
  std::cout << starved.id() << std::endl;
  return starved.get() == 2 ? 0 : 1;
}

/// FOLDER.
int slow_argument(const arguments& args) {
  const auto last = task<joined>().remote(task<stall>().remote(args.at(0)), 1);
  std::cout << last.id() << std::endl;
  last.get();
  return 0;
}

/// FOLDER.
int busy_actor(const arguments& args) {
  const auto busy = actor<trainer>({.name = "busy"}).remote();
  busy.method<&trainer::work>().remote(args.at(0));
  return busy.method<&trainer::answer>().remote().get() == 42 ? 0 : 1;
}

/// For a store of 64 MiB.
int full_store(const arguments&) {
  const auto open = put(load(40)).get();
  std::ignore = put(load(40));
  return 0;
}

/// FOLDER. It stops reading in the third window.
int stalled_reader(const arguments& args) {
  const auto pipe = data::range(8000)
                        .repartition(16)
                        .window({.blocks = 2})
                        .map_batches<[](const data::batch& rows) { return rows; }>();
  for (std::int64_t rows = 0; const data::batch& each : pipe.iter_batches({.batch_size = 500})) {
    rows += each.rows();
    if (rows == 1500) std::this_thread::sleep_for(600ms);
    if (rows == 2500) stall(args.at(0));
  }
  return 0;
}

/// FOLDER. The second shard is never read.
int stalled_shard(const arguments& args) {
  const auto shards =
      data::range(4'000'000).repartition(200).with_options({.budget_bytes = 1 << 20}).split(2);
  touch(fs::path{args.at(0)} / "split");
  for (const data::batch& each : shards[0].iter_batches({.prefetch = 0})) std::ignore = each;
  return 0;
}

struct sleeper {
  std::vector<int> sleep(const std::vector<int>& milliseconds) const {
    std::this_thread::sleep_for(milliseconds.front() * 1ms);
    return milliseconds;
  }
};

int serve_batches(const arguments&) {
  const auto replicas = deployment<sleeper>({.max_batch = 4, .batch_wait = 30ms}).bind();
  const application served =
      serve(replicas.method<batched<&sleeper::sleep>>().bind(std::get<0>(inputs<int>("ms"))),
            {.name = "nap", .detached = true});
  std::cout << served.url() << std::endl;
  return 0;
}

int serve_refusals(const arguments&) {
  const auto [why] = inputs<std::string>("why");
  std::cout << serve(deployment<refuse>().bind(why), {.name = "refuser", .detached = true}).url()
            << std::endl;
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"varied", varied},
                       {"flood", flood},
                       {"count_things", count_things},
                       {"lack_gpu", lack_gpu},
                       {"slow_argument", slow_argument},
                       {"busy_actor", busy_actor},
                       {"full_store", full_store},
                       {"stalled_reader", stalled_reader},
                       {"stalled_shard", stalled_shard},
                       {"serve_batches", serve_batches},
                       {"serve_refusals", serve_refusals}});
}
