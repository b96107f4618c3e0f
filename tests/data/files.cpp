#include <catch2/catch.hpp>

#include "data/rows.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

strings lines_of(const data::dataset& text) {
  return text.take<std::string>(INT64_MAX);
}

struct record {
  std::int64_t id;
  std::optional<std::string> note;
  std::optional<double> score;

  bool operator==(const record&) const = default;
};

const std::vector<record> records{
    {(std::int64_t{1} << 53) + 1, "a,\"b\"\r\nc\\ é", 0.1}, {-2, "", {}}, {3, {}, 1e300}, {4, " 007 ", 2}};

data::batch failing_late(const data::batch& rows) {
  if (rows.column<std::int64_t>("id")[0] > 5) throw std::runtime_error{"too late"};
  return rows;
}

std::string npy(std::string header, std::string_view elements) {
  header += '\n';
  return std::string{"\x93NUMPY\x01\x00", 8} + static_cast<char>(header.size()) + '\0' + header +
         std::string{elements};
}

}  // namespace

TEST_CASE("read_text gives the lines of a folder's files in name order") {
  const scratch_folder folder;
  folder.write("b.txt", "three\n\n \t\nfour");
  folder.write("a.txt", "\xEF\xBB\xBFone\r\n two \r\n");
  folder.write("c.txt", "");
  folder.write("_SUCCESS", "yes");
  const auto text = data::read_text(folder.path());
  CHECK(printed(text) == "Dataset(num_blocks=3, num_rows=?, schema={text: string})");
  CHECK(text.count() == 4);
  CHECK(lines_of(text.repartition(3)) == strings{"one", " two ", "three", "four"});
  CHECK(lines_of(data::read_text(folder / "[ab].*", {.block_bytes = GENERATE(1, 2, 3, 5)})) ==
        lines_of(text));
  CHECK(lines_of(data::read_text(folder / "b.txt", {.keep_blank_lines = true})) ==
        strings{"three", "", " \t", "four"});
}

TEST_CASE("a file that is missing or damaged is named") {
  const scratch_folder folder;
  CHECK_THROWS_WITH(data::read_text(folder / "absent.txt"), Contains("absent.txt"));
  CHECK_THROWS_WITH(data::read_text(folder / "*.txt"), Contains("nothing matches"));
  const auto damaged = data::read_text(folder.write("cut.gz", "\x1F\x8B\x08"));
  CHECK_THROWS_AS(damaged.count(), input_error);
  CHECK_THROWS_WITH(damaged.repartition(2).count(), Contains("cut.gz"));
}

TEST_CASE("JSON Lines give typed columns, with text for what has no one type") {
  const scratch_folder folder;
  const data::batch rows = whole(data::read_jsonl(folder.write(
      "a.jsonl",
      "\xEF\xBB\xBF"
      R"({"id": 9007199254740993, "tags": [[1], []], "x": 1, "code": "007", "more": {"a": 1}, "odd": [1]})"
      "\r\n\r\n"
      R"({"x": 0.5, "id": 2, "tags": null, "ok": true, "odd": "a"})")));
  CHECK(rows.schema() ==
        "{id: int64, tags: list<list<int64>>, x: float64, code: string, more: struct<a: int64>, odd: string, "
        "ok: bool}");
  CHECK(cells<std::int64_t>(rows, "id") == numbers{9'007'199'254'740'993, 2});
  CHECK(cells<std::string>(rows, "odd") == strings{"[1]", "a"});
  CHECK(cells<std::optional<bool>>(rows, "ok") == nullable<bool>{{}, true});
}

TEST_CASE("a bad line of JSON is named by file and line") {
  const scratch_folder folder;
  const auto read = [&](const std::string& second) {
    return whole(data::read_jsonl(folder.write("a.jsonl", "{\"a\": 1}\n" + second + "\n")));
  };
  CHECK_THROWS_WITH(read("{\"a\": "), Contains("a.jsonl:2: each line must be one whole JSON object"));
  CHECK_THROWS_WITH(read(R"({"a": 1, "a": 2})"), Contains("a.jsonl:2: the key 'a' appears twice"));
  CHECK_THROWS_WITH(read("{\"a\": 99999999999999999999}"), Contains("write a long id as a string"));
  CHECK_THROWS_WITH(read("{\"a\": " + std::string(99, '[') + std::string(99, ']') + "}"),
                    Contains("a.jsonl:2: the object is nested more than 64 deep"));
}

TEST_CASE("a line past the limit is refused") {
  const scratch_folder folder;
  const auto file = folder.write("long.txt", "short\n" + std::string((64 << 20) + 1, 'x'));
  CHECK_THROWS_WITH(data::read_text(file).count(), Contains("long.txt:2: the line is longer than 64 MiB"));
}

TEST_CASE("npy files of either byte order are read, and others refused by name") {
  const scratch_folder folder;
  const auto read = [&](const std::string& header, std::string_view elements) {
    return data::read_npy(folder.write("a.npy", npy(header, elements))).take<int>(9);
  };
  CHECK(read("{'descr': '>i2', 'fortran_order': False, 'shape': (2,), }", "\1\2\3\4") ==
        std::vector{258, 772});
  CHECK_THROWS_WITH(read("{'descr': '<i2', 'fortran_order': False, 'shape': (3,), }", "\1\2\3\4"),
                    Contains("a.npy") && Contains("truncated"));
  CHECK_THROWS_WITH(read("{'descr': '<i2', 'fortran_order': True, 'shape': (2, 2), }", "12345678"),
                    Contains("stored by columns"));
  CHECK_THROWS_WITH(read("{'descr': '|O', 'fortran_order': False, 'shape': (1,), }", "12345678"),
                    Contains("no plain numbers"));
}

TEST_CASE("binary files are a row each") {
  struct file {
    std::string path;
    std::vector<std::uint8_t> bytes;
  };
  const scratch_folder folder;
  folder.write("a.bin", std::string{"\0\xFF", 2});
  folder.write("b.bin", "");
  const auto files = data::read_binary_files(folder.path()).take<file>(9);
  REQUIRE(files.size() == 2);
  CHECK(files[0].bytes == std::vector<std::uint8_t>{0, 255});
  CHECK(files[1].path == folder / "b.bin");
  CHECK(files[1].bytes.empty());
}

TEST_CASE("what a sink writes reads back unchanged, compressed or not") {
  const scratch_folder folder;
  const std::string suffix = GENERATE("", ".gz");
  const auto rows = data::from_items(records).repartition(3);
  rows.write_csv(folder / ("a.csv" + suffix));
  CHECK((data::read_csv(folder / ("a.csv" + suffix), {.block_bytes = 9}).take<record>(9) == records));
  rows.write_jsonl(folder / ("a.jsonl" + suffix));
  CHECK((data::read_jsonl(folder / ("a.jsonl" + suffix), {.block_bytes = 9}).take<record>(9) == records));

  const auto cubes = data::from_tensor(tensor<std::int64_t>::from(up_to(40), {10, 2, 2}));
  cubes.repartition(3).write_npy(folder / ("a.npy" + suffix));
  const auto again = data::read_npy(folder / ("a.npy" + suffix), {.block_bytes = 100});
  const std::string known_rows = suffix.empty() ? "10" : "?";
  CHECK(printed(again) == "Dataset(num_blocks=4, num_rows=" + known_rows + ", schema={data: int64[2, 2]})");
  CHECK(again.count() == 10);
  CHECK(whole(again) == whole(cubes));
}

TEST_CASE("a position is refused once the files have changed") {
  const scratch_folder folder;
  const std::string position = data::read_text(folder.write("a.txt", "1\n2\n")).iter_batches().position();
  CHECK_THROWS_WITH(data::read_text(folder.write("a.txt", "1\n")).iter_batches({.from = position}),
                    Contains("files of another size"));
}

TEST_CASE("text that a spreadsheet would run stays text") {
  const scratch_folder folder;
  const auto rows = data::from_items<record>({{-1, "=1+1", {}}});
  rows.write_csv(folder / "a.csv");
  CHECK(read_file(folder / "a.csv") == "id,\"note\",score\n-1,\"'=1+1\",\n");
  CHECK(data::read_csv(folder / "a.csv").select({"note"}).take<std::string>(1) == strings{"=1+1"});
  rows.write_csv(folder / "a.csv", {.separator = ';', .guard_formulas = false});
  CHECK(read_file(folder / "a.csv") == "id;\"note\";score\n-1;\"=1+1\";\n");
}

TEST_CASE("a sink that fails leaves the old file, and nothing else") {
  const scratch_folder folder;
  const auto file = folder.write("a.csv", "old");
  CHECK_THROWS_WITH(data::range(10).repartition(5).map_batches<failing_late>().write_csv(file),
                    Contains("too late"));
  CHECK(read_file(file) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 1);
  CHECK_THROWS_WITH(data::range(1).write_csv(folder / "a.xz"), Contains("but not xz"));
  using enum std::filesystem::perms;
  std::filesystem::permissions(file, owner_read | owner_write);
  data::range(0).write_csv(file);
  CHECK(status(file).permissions() == (owner_read | owner_write));
  CHECK(read_file(file) == "id\n");
}
