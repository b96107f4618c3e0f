#include <arrow/buffer.h>
#include <arrow/csv/reader.h>
#include <arrow/io/memory.h>
#include <arrow/json/reader.h>
#include <arrow/table.h>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

/// What Arrow's JSON parser can give. The rest is cast from that.
type_ptr parsed_type(const type_ptr& type) {
  if (arrow::is_list_like(type->id())) return arrow::list(parsed_type(type->field(0)->type()));
  if (type->id() == arrow::Type::STRUCT) {
    arrow::FieldVector fields;
    for (const auto& field : type->fields()) fields.push_back(field->WithType(parsed_type(field->type())));
    return arrow::struct_(fields);
  }
  return arrow::is_numeric(type->id()) || type->id() == arrow::Type::BOOL ? type : arrow::utf8();
}

}  // namespace

table csv_columns(std::string_view text, const table& types) {
  if (text.empty()) return types;
  auto reading = arrow::csv::ReadOptions::Defaults();
  reading.use_threads = false;
  reading.block_size = static_cast<std::int32_t>(std::min<std::size_t>(text.size() + 1, INT32_MAX));
  auto parsing = arrow::csv::ParseOptions::Defaults();
  parsing.newlines_in_values = true;
  parsing.ignore_empty_lines = false;
  auto converting = arrow::csv::ConvertOptions::Defaults();
  converting.check_utf8 = false;
  converting.null_values = {""};
  converting.strings_can_be_null = true;
  converting.quoted_strings_can_be_null = false;
  for (const array& each : types) {
    reading.column_names.push_back(each.name);
    converting.column_types.emplace(each.name, field_for(each)->type());
  }
  const auto bytes = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(text));
  const auto read = checked(arrow::csv::TableReader::Make(arrow::io::default_io_context(), bytes, reading,
                                                          parsing, converting))
                        ->Read();
  // Arrow's message counts the columns and rows of this text, which mean nothing to the user.
  const std::string problem = read.status().message();
  if (constexpr std::string_view start = "In CSV column #"; problem.starts_with(start)) {
    const std::size_t row = problem.find("Row #");
    throw input_error{fmt::format("column '{}'{}", types.at(std::stoul(problem.substr(start.size()))).name,
                                  problem.substr(problem.find(':', row == std::string::npos ? 0 : row)))};
  }
  return from_arrow(*checked(read));
}

table json_columns(std::string_view text, const table& types) {
  if (text.empty()) return types;
  auto reading = arrow::json::ReadOptions::Defaults();
  reading.use_threads = false;
  reading.block_size = static_cast<std::int32_t>(std::min<std::size_t>(text.size() + 1, INT32_MAX));
  auto parsing = arrow::json::ParseOptions::Defaults();
  parsing.explicit_schema = arrow::schema(parsed_type(arrow::struct_(schema_for(types)->fields()))->fields());
  parsing.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  const auto bytes = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(text));
  table all = from_arrow(
      *checked(checked(arrow::json::TableReader::Make(arrow::default_memory_pool(), bytes, reading, parsing))
                   ->Read()));
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = about(fmt::format("column '{}'", types[i].name),
                   [&] { return the_column_kernels().cast(all[i], types[i]); });
  return all;
}

}  // namespace troupe::detail::formats
