// Scenarios of datasets that outlive a process, a worker or a node, or outgrow the store.

#include <unistd.h>

#include <csignal>

#include "scenario.hpp"
#include "troupe/data.hpp"

namespace {

namespace data = troupe::data;

data::batch with_noise(const data::batch& rows, data::map_context context) {
  return rows.with("noise", data::column_of(std::vector(rows.rows(), context.seed % 1000)));
}

struct noisy {
  data::batch operator()(const data::batch& rows, data::map_context context) const {
    return with_noise(rows, context);
  }
};

/// The first call that sees a late row takes its worker with it.
data::batch fatal_once(const data::batch& rows, const std::string& folder) {
  if (rows.column<std::int64_t>("id")[0] > 500'000 && fs::create_directory(fs::path{folder} / "died"))
    std::ignore = raise(SIGKILL);
  return rows;
}

void print_digest(const data::batch& rows) {
  std::uint64_t digest = rows.column<std::uint64_t>("noise")[0];
  for (const std::int64_t id : rows.column<std::int64_t>("id")) digest = digest * 1'000'003 + id;
  std::cout << rows.rows() << ' ' << digest << std::endl;
}

/// BATCHES FILE. Goes on from the position in the file, if there is one, and saves its own there.
int resume(const arguments& args) {
  std::string position;
  std::getline(std::ifstream{args.at(1)}, position);
  const auto pipe = data::range(5000).repartition(10).window({.blocks = 3}).repeat(2);
  const auto batches =
      pipe.random_shuffle_each_window({.seed = 7})
          .map_batches<with_noise>()
          .iter_batches({.batch_size = 100, .prefetch = 4, .shuffle_buffer = 250, .from = position});
  for (int left = std::stoi(args.at(0)); const data::batch& rows : batches) {
    print_digest(rows);
    if (--left == 0) break;
  }
  std::ofstream{args.at(1)} << batches.position() << '\n';
  return 0;
}

/// FOLDER tasks|pool|split. Stalls in the middle of the first epoch.
int two_epochs(const arguments& args) {
  // Until then it takes a CPU of this node, so that a cluster's other nodes make and hold the blocks.
  const auto blocker =
      troupe::actor<noisy>({.cpus = troupe::nodes().size() > 1 ? 1 : 0, .node = troupe::this_node()})
          .remote();
  blocker.method<&noisy::operator()>().remote(data::batch{}, data::map_context{}).get();
  const auto shuffled = data::range(1'200'000)
                            .repartition(24)
                            .map_batches<fatal_once>(args.at(0))
                            .window({.blocks = 6})
                            .repeat(2)
                            .random_shuffle_each_window({.seed = 7});
  const auto pipe =
      args.at(1) == "tasks" ? shuffled.map_batches<with_noise>() : shuffled.map_batches<noisy>({.actors = 3});
  const data::batch_options options{.batch_size = 40'000};
  for (int index = 0; const data::batch& rows : args.at(1) == "split" ? pipe.split(1)[0].iter_batches(options)
                                                                      : pipe.iter_batches(options)) {
    if (++index == 12) {
      stall(args.at(0) + "/gate");
      troupe::kill(blocker);
    }
    print_digest(rows);
  }
  return 0;
}

/// ROWS
int shuffle_and_sort(const arguments& args) {
  const std::int64_t count = std::stol(args.at(0));
  const auto shuffled = data::range(count).repartition(64).random_shuffle({.seed = 1});
  std::vector<bool> is_seen(count);
  std::int64_t rises = 0;
  for (std::int64_t previous = 0; const data::batch& rows : shuffled.iter_batches()) {
    for (const std::int64_t id : rows.column<std::int64_t>("id")) {
      if (is_seen.at(id)) throw std::runtime_error{"a row came twice"};
      is_seen[id] = true;
      rises += std::exchange(previous, id) < id ? 1 : 0;
    }
  }
  const auto sorted = shuffled.sort("id");
  std::int64_t in_order = 0;
  for (const data::batch& rows : sorted.iter_batches()) {
    for (const std::int64_t id : rows.column<std::int64_t>("id")) in_order += id == in_order ? 1 : 0;
  }
  std::cout << std::ranges::count(is_seen, true) << ' ' << rises << ' ' << in_order << ' '
            << sorted.stats()["sort"].spilled_bytes << '\n';
  return 0;
}

data::batch gated(const data::batch& rows, const std::string& folder) {
  if (rows.column<std::int64_t>("id")[0] > 0) stall(folder);
  return rows;
}

/// FOLDER
int slow_run(const arguments& args) {
  std::cout << data::range(400).repartition(4).map_batches<gated>(args.at(0)).limit(999).take(999) << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"resume", resume},
                       {"two_epochs", two_epochs},
                       {"shuffle_and_sort", shuffle_and_sort},
                       {"slow_run", slow_run}});
}
