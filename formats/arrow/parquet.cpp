#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <set>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

using parquet::arrow::SchemaField;

/// Parquet's classes throw, where Arrow's return a status.
template <class Action>
auto with_parquet_errors(const Action& action) {
  try {
    return action();
  } catch (const parquet::ParquetException& cause) {
    throw input_error{cause.what()};
  }
}

void add_leaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) add_leaves(child, leaves);
}

/// Writers drop a dictionary that grows too large. Rebuilding it would be slower than reading plain text.
bool is_all_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  return !chunk.encoding_stats().empty() &&
         std::ranges::all_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
           return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
                  pages.encoding == parquet::Encoding::RLE_DICTIONARY ||
                  pages.encoding == parquet::Encoding::PLAIN_DICTIONARY;
         });
}

/// Caches a long footer: each row group has its own task, so parsing it every time would be quadratic.
std::shared_ptr<parquet::FileMetaData> footer_of(const input_file& file) {
  constexpr int few_groups = 16;
  thread_local std::pair<std::string, std::shared_ptr<parquet::FileMetaData>> latest;
  if (latest.first == file.version) return latest.second;
  auto footer = with_parquet_errors([&] { return parquet::ReadMetaData(file.bytes); });
  latest = {};
  if (footer->num_row_groups() > few_groups) latest = {file.version, footer};
  return footer;
}

class parquet_file final : public columnar_file {
public:
  explicit parquet_file(const std::string& path)
      : file_{open_input(path)}, is_local_{path.starts_with('/')} {}

private:
  std::unique_ptr<parquet::arrow::FileReader> reader_with(const std::vector<int>& dictionaries) const {
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties options;
    options.set_pre_buffer(!is_local_);
    options.set_arrow_extensions_enabled(true);
    for (const int leaf : dictionaries) options.set_read_dictionary(leaf, true);
    parquet::arrow::FileReaderBuilder builder;
    checked(builder.Open(file_.bytes, pages, footer_));
    return checked(builder.properties(options)->Build());
  }

  template <class Use>
  void each_field(const std::vector<std::string>& names, const Use& use) const {
    const std::set<std::string_view> wanted{names.begin(), names.end()};
    for (const SchemaField& field : reader_->manifest().schema_fields) {
      if (wanted.contains(field.field->name())) use(field);
    }
  }

  std::string metadata(const std::string& key) override {
    const auto& all = footer_->key_value_metadata();
    return all ? all->Get(key).ValueOr("") : "";
  }

  table types() override {
    table all;
    for (const SchemaField& field : reader_->manifest().schema_fields)
      all.push_back(from_arrow(*field.field));
    return all;
  }

  std::vector<std::int64_t> parts() override {
    std::vector<std::int64_t> rows(footer_->num_row_groups());
    for (int group = 0; std::int64_t & count : rows) count = footer_->RowGroup(group++)->num_rows();
    return rows;
  }

  table bounds(int part, const std::vector<std::string>& columns) override {
    table found;
    each_field(columns, [&](const SchemaField& field) {
      if (!field.is_leaf()) return;
      const auto known = with_parquet_errors(
          [&] { return footer_->RowGroup(part)->ColumnChunk(field.column_index)->statistics(); });
      std::shared_ptr<arrow::Scalar> least;
      std::shared_ptr<arrow::Scalar> most;
      if (!known || !known->HasMinMax() || !parquet::arrow::StatisticsAsScalars(*known, &least, &most).ok())
        return;
      const array_ptr both = checked(arrow::Concatenate(
          {checked(arrow::MakeArrayFromScalar(*least, 1)), checked(arrow::MakeArrayFromScalar(*most, 1))}));
      // Statistics have the stored type, which lacks the zone.
      if (const auto typed = compute::Cast(*both, field.field->type()); typed.ok())
        found.push_back(from_arrow(*typed, field.field->name()));
    });
    return found;
  }

  table read(int part, const std::vector<std::string>& columns, bool may_pack) override {
    if (part >= footer_->num_row_groups()) throw input_error{"it has changed since it was first read"};
    std::vector<int> leaves;
    std::vector<int> dictionaries;
    std::set<std::string> packed;
    each_field(columns, [&](const SchemaField& field) {
      add_leaves(field, leaves);
      if (may_pack && field.field->type()->id() == arrow::Type::STRING && with_parquet_errors([&] {
            return is_all_dictionary(*footer_->RowGroup(part)->ColumnChunk(field.column_index));
          })) {
        dictionaries.push_back(field.column_index);
        packed.insert(field.field->name());
      }
    });
    const auto rows = checked(reader_with(dictionaries)->ReadRowGroup(part, leaves));
    table all = from_arrow(*rows);
    for (array& column : all) {
      if (packed.contains(column.name)) column.flags |= packed_flag;
    }
    return all;
  }

  input_file file_;
  bool is_local_;
  std::shared_ptr<parquet::FileMetaData> footer_ = footer_of(file_);
  std::unique_ptr<parquet::arrow::FileReader> reader_ = reader_with({});
};

/// Parquet tries a dictionary for every column, and for ids and times that is most of the time of writing.
bool is_mostly_distinct(const array& column) {
  constexpr std::int64_t sampled = 4096;
  if (column.length < sampled || !column.dictionary.empty() ||
      layout_of(column.format).what != layout::kind::fixed)
    return false;
  const auto distinct = compute::Unique(to_arrow(sliced(column, 0, sampled)));
  return distinct.ok() && (*distinct)->length() > sampled * 9 / 10;
}

class parquet_writer final : public columnar_writer {
public:
  parquet_writer(table types, const columnar_style& style, std::shared_ptr<arrow::io::OutputStream> out)
      : group_rows_{style.row_group_rows} {
    parquet::WriterProperties::Builder options;
    const std::string codec = style.compression.empty()     ? "snappy"
                              : style.compression == "none" ? "uncompressed"
                                                            : style.compression;
    options.compression(checked(arrow::util::Codec::GetCompressionType(codec == "lz4" ? "lz4_raw" : codec)));
    if (style.compression_level) options.compression_level(*style.compression_level);
    for (array& column : types) {
      if (is_mostly_distinct(column)) options.disable_dictionary(column.name);
      if ((column.flags & packed_flag) != 0) column = the_column_kernels().decoded(type_of(column));
    }
    writer_ = with_parquet_errors([&] {
      return checked(parquet::arrow::FileWriter::Open(
          *schema_for(types), arrow::default_memory_pool(), std::move(out), options.build(),
          parquet::ArrowWriterProperties::Builder{}.store_schema()->build()));
    });
  }

private:
  void write(const table& columns) override {
    for (std::int64_t first = 0; !columns.empty() && first < columns.front().length; first += group_rows_) {
      checked(writer_->NewRowGroup());
      for (const array& column : columns) {
        about(fmt::format("column '{}'", column.name), [&] {
          checked(writer_->WriteColumnChunk(
              *to_arrow(sliced(column, first, std::min(column.length, first + group_rows_)))));
        });
      }
    }
  }

  void close() override { checked(writer_->Close()); }

  std::int64_t group_rows_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace

std::unique_ptr<columnar_file> open_parquet(const std::string& path) {
  return std::make_unique<parquet_file>(path);
}

std::unique_ptr<columnar_writer> parquet_writer_for(const table& first, const columnar_style& style,
                                                    std::shared_ptr<arrow::io::OutputStream> out) {
  return std::make_unique<parquet_writer>(first, style, std::move(out));
}

}  // namespace troupe::detail::formats
