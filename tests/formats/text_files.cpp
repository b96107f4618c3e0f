

#include <array>
#include <catch2/catch.hpp>
#include <regex>

#include "support/helpers.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/detail/random.hpp"

namespace {

using namespace std::string_literals;
using Catch::Contains;
using namespace troupe::detail;
using troupe::test::scratch_folder;
using lines = std::vector<std::string>;

lines lines_of(std::string_view contents) {
  const scratch_folder folder;
  const std::string file = folder.write("input.txt", contents);
  const std::unique_ptr<byte_stream> text = open_text(file).bytes;
  lines found;
  for (std::size_t offset = 0; !text->peek().empty();) {
    const std::size_t size = size_of_rows(*text, 0, {});
    std::string_view line = text->peek().substr(0, size);
    parse_located(file, offset, line, [&] {
      while (!line.empty()) found.emplace_back(take_line(line));
    });
    text->consume(size);
    offset += size;
  }
  return found;
}

lines paths_in(const std::vector<std::filesystem::path>& inputs) {
  lines found;
  for (const formats::file_entry& file : formats::list_files(inputs)) found.push_back(file.path);
  return found;
}

// "one\ntwo\n", packed.
const std::string gzip =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xcb\xcf\x4b\xe5\x2a\x29\xcf\xe7\x02\x00\xe6\x0b\xba\x12"
    "\x08\x00\x00\x00"s;
const std::string xz =
    "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3"
    "\x01\x00\x07\x6f\x6e\x65\x0a\x74\x77\x6f\x0a\x00\x51\xab\x9e\xaf\x57\x75\x70\x49\x00\x01\x20\x08"
    "\xbb\x19\xd9\xbb\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a"s;

}  // namespace

TEST_CASE("lines end in LF, CRLF or CR, and the last need not", "[unit]") {
  CHECK(lines_of("").empty());
  CHECK(lines_of("\n") == lines{""});
  CHECK(lines_of("a\r") == lines{"a"});
  CHECK(lines_of("a\nb\r\n\r\nc\r\rd") == lines{"a", "b", "", "c", "", "d"});
}

TEST_CASE("a line or its ending may straddle a refill of the buffer", "[unit]") {
  const std::size_t shift = GENERATE(0, 1, 2);
  lines expected(50'000, "x");
  expected.front().append(shift, 'y');
  expected.emplace_back(300'000, 'z');
  std::string contents;
  for (const std::string& line : expected) contents += line + "\r\n";
  CHECK((lines_of(contents) == expected));
}

TEST_CASE("byte-order marks are dropped and UTF-16 becomes UTF-8", "[unit]") {
  const lines expected{"aé", "😀"};
  CHECK(lines_of("\xef\xbb\xbf"s + "aé\n😀") == expected);
  CHECK(lines_of("\xff\xfe\x61\0\xe9\0\r\0\n\0\x3d\xd8\0\xde"s) == expected);
  CHECK(lines_of("\xfe\xff\0\x61\0\xe9\0\n\xd8\x3d\xde\0"s) == expected);

  CHECK_THROWS_WITH(lines_of("\xff\xfe\x61\0\x3d\xd8"s), Contains("input.txt: the text is not valid UTF-16"));
}

TEST_CASE("gzip and xz are told by content, and are read whole or not at all", "[unit]") {
  const std::string packed = GENERATE(gzip, xz);
  CHECK(lines_of(packed) == lines{"one", "two"});
  CHECK(lines_of(packed + packed) == lines{"one", "two", "one", "two"});
  for (std::size_t size = 6; size < packed.size(); ++size) {
    CHECK_THROWS_WITH(lines_of(packed.substr(0, size)), Contains("input.txt") && Contains("truncated"));
  }
  std::string damaged = packed;
  damaged[packed.size() - 6] ^= 1;
  CHECK_THROWS_WITH(lines_of(damaged), Contains("input.txt") && Contains("damaged"));
}

TEST_CASE("what is not a readable text file is refused by name", "[unit]") {
  const scratch_folder folder;
  CHECK_THROWS_WITH(open_text(folder / "absent"), Contains("absent: No such file"));
  CHECK_THROWS_WITH(open_text(folder.path()), Contains("is a folder"));
  CHECK_THROWS_WITH(lines_of("PK\x03\x04"), Contains("input.txt: this is a zip archive"));
  CHECK_THROWS_WITH(lines_of("short\n" + std::string(line_bytes_max + 1, 'x')),
                    Contains("input.txt:2: the line is longer than 64 MiB"));
}

TEST_CASE("an input path stands for itself, or for a folder's visible files in name order", "[unit]") {
  const scratch_folder folder;
  folder.write(".hidden", "");
  CHECK_THROWS_WITH(paths_in({folder.path()}), Contains("holds no files"));
  std::filesystem::create_directory(folder / "b");
  const std::string second = folder.write("b/inner", "");
  const std::string first = folder.write("a", "");
  CHECK(paths_in({folder.path()}) == lines{first, second});
  CHECK(paths_in({second}) == lines{second});
  CHECK_THROWS_WITH(paths_in({folder / "absent"}), Contains("absent: no such file or folder"));
}

TEST_CASE("quotes are regular just if a reading byte by byte finds them so", "[unit]") {
  const std::regex regular{R"(("([^"]|"")*"|[^",\n]*)([,\n]("([^"]|"")*"|[^",\n]*))*)"};
  constexpr std::array cells{"ab,", "\n", R"("a,""b",)", "\"\n\"\n", R"("",)", "a", "\""};
  troupe::detail::random_stream draws{7};
  std::array<int, 2> seen{};
  for (int run = 0; run < 400; ++run) {
    std::string text;
    while (text.size() < draws.below(4000)) text += cells.at(draws.below(draws.below(20) == 0 ? 7 : 5));
    CAPTURE(text);
    const bool is_regular = std::regex_match(text, regular);
    ++seen.at(is_regular ? 1 : 0);
    REQUIRE(troupe::detail::has_regular_quotes(text, ',') == is_regular);
  }
  CHECK(std::min(seen[0], seen[1]) > 50);
}
