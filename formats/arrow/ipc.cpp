#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

/// The stream format has no index, so it is one part.
class ipc_file final : public columnar_file {
public:
  explicit ipc_file(const std::string& path) : file_{open_input(path).bytes} {
    constexpr std::string_view magic = "ARROW1";
    options_.use_threads = false;
    if (std::string_view{*checked(file_->ReadAt(0, magic.size()))} == magic) {
      const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(file_, options_));
      schema_ = reader->schema();
      batches_ = reader->num_record_batches();
    } else {
      schema_ = stream(options_)->schema();
    }
  }

private:
  std::shared_ptr<arrow::RecordBatchReader> stream(const arrow::ipc::IpcReadOptions& options) {
    checked(file_->Seek(0));
    return checked(arrow::ipc::RecordBatchStreamReader::Open(file_, options));
  }

  std::string metadata(const std::string& key) override {
    return schema_->metadata() ? schema_->metadata()->Get(key).ValueOr("") : "";
  }

  table types() override {
    table all;
    for (const auto& field : schema_->fields()) all.push_back(from_arrow(*field));
    return all;
  }

  std::vector<std::int64_t> parts() override {
    std::vector<std::int64_t> rows(batches_.value_or(1), -1);
    return rows;
  }

  table bounds(int, const std::vector<std::string>&) override { return {}; }

  table read(int part, const std::vector<std::string>& columns, bool) override {
    if (part >= batches_.value_or(1)) throw input_error{"it has changed since it was first read"};
    arrow::ipc::IpcReadOptions options = options_;
    for (const std::string& name : columns) {
      if (const int index = schema_->GetFieldIndex(name); index >= 0)
        options.included_fields.push_back(index);
    }
    // Opening reads the footer and all the dictionaries.
    if (batches_ && (!reader_ || options.included_fields != fields_read_))
      reader_ = checked(arrow::ipc::RecordBatchFileReader::Open(file_, options));
    fields_read_ = options.included_fields;
    const auto rows =
        batches_ ? checked(arrow::Table::FromRecordBatches({checked(reader_->ReadRecordBatch(part))}))
                 : checked(stream(options)->ToTable());
    // The file's offsets are later used unchecked, so validate them now.
    checked(rows->ValidateFull());
    return from_arrow(*rows);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  arrow::ipc::IpcReadOptions options_ = arrow::ipc::IpcReadOptions::Defaults();
  std::shared_ptr<arrow::Schema> schema_;
  std::optional<int> batches_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
  std::vector<int> fields_read_;
};

class ipc_writer final : public columnar_writer {
public:
  ipc_writer(const table& first, const columnar_style& style, std::shared_ptr<arrow::io::OutputStream> out)
      : schema_{schema_for(first)}, latest_{types_of(first)} {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    options.emit_dictionary_deltas = true;
    if (!style.compression.empty() && style.compression != "none") {
      options.codec = checked(arrow::util::Codec::Create(
          checked(arrow::util::Codec::GetCompressionType(style.compression)),
          style.compression_level.value_or(arrow::util::kUseDefaultCompressionLevel)));
    }
    writer_ = checked(arrow::ipc::MakeFileWriter(std::move(out), schema_, options));
  }

private:
  void write(const table& columns) override {
    arrow::ArrayVector all;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      // In a file, a dictionary can only grow.
      if (!columns[i].dictionary.empty())
        latest_[i] = latest_[i].length == 0 ? columns[i] : the_column_kernels().cast(columns[i], latest_[i]);
      all.push_back(to_arrow(columns[i].dictionary.empty() ? columns[i] : latest_[i]));
    }
    if (!all.empty())
      checked(writer_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, columns.front().length, all)));
  }

  void close() override { checked(writer_->Close()); }

  std::shared_ptr<arrow::Schema> schema_;
  table latest_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<columnar_file> open_ipc(const std::string& path) {
  return std::make_unique<ipc_file>(path);
}

std::unique_ptr<columnar_writer> ipc_writer_for(const table& first, const columnar_style& style,
                                                std::shared_ptr<arrow::io::OutputStream> out) {
  return std::make_unique<ipc_writer>(first, style, std::move(out));
}

}  // namespace troupe::detail::formats
