#include <catch2/catch.hpp>

#include "data/rows.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

data::batch table(std::string_view text, const data::csv_options& options = {}) {
  const scratch_folder folder;
  return whole(data::read_csv(folder.write("table.csv", text), options));
}

std::string utf16(std::string_view ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
  const std::string clean = "id,name,price,sold\n1,\"a, b\",1.5,true\n2,\"say \"\"hi\"\"\",,false\n";
  const data::batch expected = table(clean);
  CHECK(expected.schema() == "{id: int64, name: string, price: float64, sold: bool}");
  CHECK(cells<std::string>(expected, "name") == strings{"a, b", "say \"hi\""});
  CHECK(cells<std::optional<double>>(expected, "price") == nullable<double>{1.5, {}});

  for (const std::string& saved :
       strings{"\xEF\xBB\xBF" + clean, utf16(clean), "Sales in May\n\n" + clean + "\n\n",
               "Sales in May,,,\n,,,\n" + clean + ",,,\n",
               "id,name,price,sold\r\n1,\"a, b\",1.5,TRUE\r\n\r\n2,\"say \"\"hi\"\"\",NA,FALSE",
               "id;name;price;sold\r1;a, b;1,5;true\r2;say \"hi\";;false\r",
               "id\tname\tprice\tsold\n1\ta, b\t1.5\ttrue\n2\tsay \"hi\"\t\tfalse\n",
               "id, name, price, sold,\n1, \"a, b\", 1.5, true,\n2, \"say \"\"hi\"\"\", , false,\n"}) {
    CAPTURE(saved);
    CHECK(table(saved) == expected);
  }
}

TEST_CASE("ids are never changed") {
  const data::batch rows = table(
      "agent,exact,huge,mixed,code,phone\n"
      "007,9007199254740993,99999999999999999999,9007199254740993,12E3,+4915112345678\n"
      "8,1,1,0.5,13E4,+4915112345679\n");
  CHECK(rows.schema() ==
        "{agent: string, exact: int64, huge: string, mixed: string, code: string, phone: string}");
  CHECK(cells<std::string>(rows, "agent") == strings{"007", "8"});
  CHECK(cells<std::int64_t>(rows, "exact") == numbers{9'007'199'254'740'993, 1});
  CHECK(cells<int>(table("agent\n007\n", {.types = {{"agent", "int64"}}}), "agent") == std::vector{7});
}

TEST_CASE("reals are read in all their usual spellings") {
  CHECK(table("a,b,c,d\n1e-3,nan,inf,.5\n2,1,1,1\n").schema() ==
        "{a: float64, b: float64, c: float64, d: float64}");
  CHECK(cells<double>(table("a;b\n1.234,5;x\n"), "a") == std::vector{1234.5});
}

TEST_CASE("what could be read in two ways is refused, until an option says which") {
  CHECK_THROWS_WITH(table("a,b;c\n1,2;3\n"), Contains("table.csv:1: the separator could be ',' or ';'"));
  CHECK(table("a,b;c\n1,2;3\n", {.separator = ';', .decimal = ','}).schema() == "{a,b: float64, c: int64}");
  CHECK_THROWS_WITH(table("a;b\nx;1,234\n"), Contains("table.csv:2: '1,234' in column 'b'"));
  CHECK(cells<double>(table("a;b\nx;1,234\n", {.decimal = ','}), "b") == std::vector{1.234});
  CHECK_THROWS_WITH(table("name\nSmith, J\nDoe, A\n"), Contains("this could be a title"));
  CHECK_THROWS_WITH(table("5.1,3.5,setosa\n4.9,3.0,setosa\n"), Contains("the option `header`"));
  CHECK_THROWS_WITH(table("1,2\n3,4\n"), Contains("the option `header`"));
  CHECK(cells<int>(table("1,2\n3,4\n", {.header = false}), "column_2") == std::vector{2, 4});
}

TEST_CASE("no row that could be data is taken for a title") {
  CHECK(cells<std::string>(table("name,note\nann,\nbob,\n"), "name") == strings{"ann", "bob"});
  CHECK(cells<std::string>(table("name,\nann,\nbob,\n"), "name") == strings{"ann", "bob"});
  CHECK(cells<std::string>(table("name\nann\nSmith, J\nbob\n"), "name") == strings{"ann", "Smith, J", "bob"});
  CHECK(cells<double>(table("price\n1,5\n2,25\n"), "price") == std::vector{1.5, 2.25});
  CHECK(table("Staff\n\nname,town\nann,Oslo\n").schema() == "{name: string, town: string}");
  CHECK(table("Staff\nname,age\nann,30\n").schema() == "{name: string, age: int64}");
  const std::string films = "genres\nAction|Comedy\nDrama|War\n";
  CHECK_THROWS_WITH(table(films), Contains("table.csv:1: this could be a title") && Contains("`separator`"));
  CHECK(table(films, {.separator = ','}).rows() == 2);
  CHECK_THROWS_WITH(table("name,\nann,\nbob,late\n"), Contains("`skip_lines`"));
  CHECK(table("name,\nann,\nbob,late\n", {.skip_lines = 0}).rows() == 2);
  CHECK_THROWS_WITH(table("Who,,What\nid,name,price\n1,ann,2.5\n"), Contains("could be the header"));
  CHECK(
      table("Who,,What\nid,name,price\n1,ann,1\u00A0234.5\n", {.skip_lines = 1}).column<double>("price")[0] ==
      1234.5);
  CHECK_THROWS_WITH(table(utf16("a,b\n1,2\n").substr(2)), Contains("UTF-16 needs a byte-order mark"));
}

TEST_CASE("dates are read however they are spelt, unless that is in doubt") {
  const data::batch expected =
      table("day,at\n2024-01-31,2024-01-31 14:05:00\n2024-02-01,2024-02-01T00:30:00\n");
  CHECK(expected.schema() == "{day: date32, at: timestamp[s]}");
  for (const char* saved : {"31.01.2024,31.01.2024 14:05\n1.2.2024,1.2.2024 0:30\n",
                            "1/31/2024,1/31/2024 2:05 PM\n2/1/2024,2/1/2024 12:30 AM\n",
                            "31-Jan-2024,2024/01/31 14:05:00\n01-Feb-2024,2024/02/01 00:30:00\n"}) {
    CAPTURE(saved);
    CHECK(table(std::string{"day,at\n"} + saved) == expected);
  }
  CHECK_THROWS_WITH(table("n,day\n1,01/02/2024\n"),
                    Contains("table.csv:2: '01/02/2024' in column 'day'") && Contains("`date_format`"));
  CHECK_THROWS_WITH(table("n,day\n1,31/01/24\n"), Contains("from 1969 to 2068"));
  CHECK(table("day\n01/02/2024\n", {.date_format = "%d/%m/%Y"}) == expected.select({"day"}).slice(1, 2));
  CHECK(table("version,day\n1.2.3,2024-02-30\n").schema() == "{version: string, day: string}");
}

TEST_CASE("a cell beyond the sample that would change is refused by its line") {
  const std::string late = GENERATE("007,1.5", "0x10,1.5", "1,9007199254740993", "1,1e999", "\"1\"2,1.5");
  std::string text = "n,x\n";
  for (int row = 0; row < 200'000; ++row) text += "1,1.5\n";
  const scratch_folder folder;
  const auto file = folder.write("table.csv", text + late + std::string(16 << 20, '\n'));
  CHECK_THROWS_WITH(whole(data::read_csv(file)), Contains("table.csv:200002:"));
}

TEST_CASE("a bad row is named by file and line") {
  CHECK_THROWS_WITH(table("a,b\n1,\"x\ny\"\n\n2,z\n3,4,5\n6,7\n"),
                    Contains("table.csv:6: the row has 3 cells"));
  CHECK_THROWS_WITH(table("a,b\r\n1,2\r\n3,\"4\r\n"), Contains("table.csv:3: a quote opens"));
  CHECK_THROWS_WITH(table("a,b\n1,2\n3,\xE9\n"), Contains("table.csv:3: this is not UTF-8"));
  CHECK_THROWS_WITH(table("a,b\n1,2\n3,300\n4,5\n", {.types = {{"b", "int8"}}}),
                    Contains("table.csv:3") && Contains("'300'"));
  CHECK_THROWS_WITH(table("a,a\n1,2\n"), Contains("two columns named 'a'"));
  CHECK_THROWS_WITH(table("a,b\n1,2\nx,3\n", {.types = {{"a", "int64"}}, .block_bytes = 2}),
                    Contains("table.csv:3") && Contains("'x'"));
}

TEST_CASE("a file splits into blocks between rows, never at a quoted line break") {
  std::string text = "id,note\r\n";
  for (const std::int64_t id : up_to(40)) text += std::to_string(id) + ",\"5\"\" nail\r\n0,\"\"\r\n\"\r\n";
  const scratch_folder folder;
  const auto file = folder.write("notes.csv", GENERATE(false, true) ? utf16(text) : text);
  const auto split = data::read_csv(file, {.block_bytes = GENERATE(1, 7, 50, 333)});
  CHECK(sizes_of(split.iter_batches()).size() > 2);
  CHECK(ids_in(split) == up_to(40));
  CHECK(whole(split) == whole(data::read_csv(file)));
}

TEST_CASE("files may order their columns differently, but not lack one") {
  const scratch_folder folder;
  folder.write("a.csv", "id,size\n1,2\n");
  folder.write("b.csv", "size;id\n2,5;2\n");
  folder.write("c.csv", "");
  CHECK(cells<double>(whole(data::read_csv(folder.path())), "size") == std::vector{2.0, 2.5});
  folder.write("d.csv", "id,weight\n3,1\n");
  CHECK_THROWS_WITH(whole(data::read_csv(folder.path())), Contains("d.csv: it lacks the column 'size'"));
  CHECK(ids_in(data::read_csv(folder.path(), {.columns = {"id"}})) == numbers{1, 2, 3});
}
