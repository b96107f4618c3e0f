#include <arrow/compute/initialize.h>

#include "bridge.hpp"

namespace troupe::detail::formats {
namespace {

class sink_stream final : public arrow::io::OutputStream {
public:
  explicit sink_stream(byte_sink out) : out_{std::move(out)} {}

  arrow::Status Write(const void* bytes, std::int64_t size) override {
    // Arrow also writes from destructors, so no exception may escape.
    try {
      out_({static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
    } catch (const std::exception& cause) {
      return arrow::Status::IOError(cause.what());
    }
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

private:
  byte_sink out_;
  std::int64_t position_ = 0;
};

class arrow_formats final : public table_formats {
  std::unique_ptr<columnar_file> open(const std::string& path, columnar kind) const override {
    return kind == columnar::parquet ? open_parquet(path) : open_ipc(path);
  }

  std::unique_ptr<columnar_writer> writer(const table& first, const columnar_style& style,
                                          byte_sink out) const override {
    return (style.kind == columnar::parquet ? parquet_writer_for : ipc_writer_for)(
        first, style, std::make_shared<sink_stream>(std::move(out)));
  }

  table parse_csv(std::string_view text, const table& types) const override {
    return csv_columns(text, types);
  }

  table parse_json(std::string_view text, const table& types) const override {
    return json_columns(text, types);
  }

  array as_text(const array& column) const override {
    array_ptr values = comparable(column);
    // Some zones were once offset by a fraction of a minute, which ISO 8601 cannot say.
    if (const auto* time = dynamic_cast<const arrow::TimestampType*>(values->type().get());
        time && !time->timezone().empty())
      values = checked(values->View(arrow::timestamp(time->unit(), "UTC")));
    return from_arrow(cast_to(values, arrow::large_utf8()).make_array(), column.name);
  }
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const arrow_module* troupe_arrow_module() {
  checked(compute::Initialize());
  static const arrow_formats tables;
  static const arrow_module whole{the_column_kernels(), the_relational_kernels(), the_file_systems(), tables};
  return &whole;
}

}  // namespace troupe::detail::formats
