#include <catch2/catch.hpp>
#include <stdexcept>

#include "data/rows.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

data::batch scaled(const data::batch& rows, std::int64_t factor, std::optional<std::int64_t> offset) {
  auto ids = rows.column<std::int64_t>("id");
  for (std::int64_t& id : ids.mutable_values()) id = id * factor + offset.value_or(0);
  return {{"id", ids}};
}

data::batch fussy(const data::batch& rows) {
  if (rows.column<std::int64_t>("id")[0] >= 5) throw std::out_of_range{"too many"};
  return rows;
}

std::int64_t sum_of_range(std::int64_t rows) {
  const numbers ids = ids_of(data::range(rows).repartition(3).iter_batches());
  return std::accumulate(ids.begin(), ids.end(), std::int64_t{0});
}

std::vector<std::string> lines_of(const data::dataset& text) {
  std::vector<std::string> lines;
  for (const data::batch& rows : text.iter_batches({.batch_size = 2})) {
    for (const std::string_view line : rows.column<std::string>("text")) lines.emplace_back(line);
  }
  return lines;
}

}  // namespace

TEST_CASE("repartition keeps the order and evens out the blocks") {
  const auto even = data::range(2708).repartition(5);
  CHECK(sizes_of(even.iter_batches()) == numbers{542, 542, 542, 541, 541});
  CHECK(ids_of(even.iter_batches()) == up_to(2708));

  const auto uneven = data::range(12).repartition(6).map_batches<without_thirds>().repartition(3);
  CHECK(printed(uneven) == "Dataset(num_blocks=3, num_rows=?, schema=?)");
  CHECK(sizes_of(uneven.iter_batches()) == numbers{3, 3, 2});
  CHECK(ids_of(uneven.iter_batches()) == numbers{1, 2, 4, 5, 7, 8, 10, 11});
  CHECK(uneven.count() == 8);
}

TEST_CASE("maps take constants, refs and optional arguments, and large blocks pass through the store") {
  const auto rows = data::range(200'000).repartition(2).map_batches<scaled>(2).repartition(3);
  numbers expected = up_to(200'000);
  for (std::int64_t& id : expected) id = id * 6 + 1;
  const bool same =
      ids_of(rows.map_batches<scaled>(put(3), 1).iter_batches({.batch_size = 4096})) == expected;
  CHECK(same);
}

TEST_CASE("a batch outlives the stream that gave it") {
  const data::batch first = *data::range(100'000).repartition(2).iter_batches().begin();
  CHECK(first.column<std::int64_t>("id")[49'999] == 49'999);
}

TEST_CASE("a task can read a dataset") {
  CHECK(task<sum_of_range>().remote(100).get(patience) == 4950);
}

TEST_CASE("a map that throws fails the reader, after the blocks before it") {
  const auto batches =
      data::range(10).repartition(2).map_batches<fussy>().map_batches<scaled>(1).iter_batches();
  CHECK(batches.begin()->rows() == 5);
  CHECK_THROWS_WITH(*++batches.begin(),
                    Catch::StartsWith("fussy threw std::out_of_range") && Contains("too many"));
  CHECK_THROWS_AS(*batches.begin(), task_error);
}

TEST_CASE("arguments out of range are refused by name") {
  const auto rows = data::range(10);
  CHECK_THROWS_WITH(data::range(-1), "range's number of rows must be at least 0, not -1");
  CHECK_THROWS_WITH(rows.repartition(0), Contains("repartition's blocks"));
  CHECK_THROWS_WITH(rows.repartition(2'000'000'000), Contains("at most 1000000000"));
  CHECK_THROWS_WITH(rows.window({.blocks = 0}), Contains("window's blocks"));
  CHECK_THROWS_WITH(rows.repeat(0), Contains("repeat's epochs"));
  CHECK_THROWS_WITH(rows.repeat(2).repeat(2), Contains("repeats already"));
  CHECK_THROWS_WITH(rows.repeat().count(), Contains("for ever"));
  CHECK_THROWS_WITH(rows.iter_batches({.batch_size = 0}), Contains("batch_size"));
}

TEST_CASE("read_text gives the lines of a folder's files in name order") {
  const scratch_folder folder;
  folder.write("b.txt", "three\n\n \t\nfour");
  folder.write("a.txt", "\xEF\xBB\xBFone\r\n two \r\n");
  folder.write("c.txt", "");
  const auto text = data::read_text(folder.path());
  CHECK(printed(text) == "Dataset(num_blocks=3, num_rows=?, schema={text: string})");
  CHECK(text.count() == 4);
  CHECK(lines_of(text.repartition(3)) == std::vector<std::string>{"one", " two ", "three", "four"});
  CHECK(lines_of(data::read_text(folder / "b.txt", {.keep_blank_lines = true})) ==
        std::vector<std::string>{"three", "", " \t", "four"});
}

TEST_CASE("read_text names a file that is missing or damaged") {
  const scratch_folder folder;
  CHECK_THROWS_WITH(data::read_text(folder / "absent.txt"), Contains("absent.txt"));
  const auto damaged = data::read_text(folder.write("cut.gz", "\x1F\x8B\x08"));
  CHECK_THROWS_AS(damaged.count(), input_error);
  CHECK_THROWS_WITH(damaged.repartition(2).count(), Contains("cut.gz"));
}

TEST_CASE("a plan is drawn with a node for each operator", "[unit]") {
  const auto pipe = data::range(9).map_batches<fussy>().repeat(2).map_batches<fussy>();
  const std::string dot = to_dot(pipe);
  const scratch_folder folder;
  save_drawing(pipe, folder / "plan.dot");
  CHECK(read_file(folder / "plan.dot") == dot);
  for (const char* text : {"range", "9 rows", "window", "2 epochs", "fussy_1"})
    CHECK_THAT(dot, Contains(text));
}
