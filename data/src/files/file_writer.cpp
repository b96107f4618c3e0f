#include "files/file_writer.hpp"

#include <fmt/format.h>

#include "batches/tables.hpp"
#include "data/batches/gather.hpp"
#include "data/batches/unify.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::int64_t group_bytes = 16 << 20;

std::string unpacked_text(std::string_view bytes, const output_format& format) {
  if (format.codec.empty()) return std::string{bytes};
  const formats::byte_source read = use_arrow().files.unpacked(
      [&](std::span<char> room) {
        const std::size_t count = bytes.copy(room.data(), room.size());
        bytes.remove_prefix(count);
        return count;
      },
      format.codec);
  std::string text;
  std::vector<char> room(1 << 16);
  while (const std::size_t count = read(room)) text.append(room.data(), count);
  return text;
}

}  // namespace

bool needs_rewriting(const data::batch& from, const data::batch& to, const output_format& format) {
  if (have_same_columns(from, to) || format.kind == output_kind::json) return false;
  if (format.kind == output_kind::npy)
    throw input_error{
        fmt::format("npy holds one type, but some rows are {} and others {}", from.schema(), to.schema())};
  // A row of nulls is spelled by its columns' types.
  const bool has_untyped_nulls = std::ranges::any_of(from.columns(), [&](const data::named_column& each) {
    return each.values.type() == "null" && to[each.name].type() != "null";
  });
  return format.is_columnar() || has_untyped_nulls ||
         csv_header(table_in(from, "be written"), format.csv) !=
             csv_header(table_in(to, "be written"), format.csv);
}

file_writer::file_writer(std::string location, output_format format)
    : location_{std::move(location)},
      format_{std::move(format)},
      out_{std::make_unique<formats::output_file>(location_)} {}

void file_writer::expect(const data::batch& no_rows) {
  if (rows_ == 0 && !has_begun_) columns_ = no_rows;
}

void file_writer::begin() {
  // An npy header holds the number of rows, so it is written last.
  if (!std::exchange(has_begun_, true) && format_.kind != output_kind::npy && !format_.is_columnar())
    out_->append(file_head(columns_, 0, format_).text());
}

void file_writer::add(const written_rows& block) {
  expect(block.no_rows);
  if (block.rows == 0) return;
  // Rows of JSON name their own columns.
  const data::batch wider =
      format_.kind == output_kind::json ? columns_ : common_columns(columns_, block.no_rows);
  if (needs_rewriting(columns_, wider, format_)) {
    end();
    const auto earlier = std::exchange(out_, std::make_unique<formats::output_file>(location_));
    has_begun_ = false;
    copy(earlier->draft(), std::exchange(columns_, wider));
  }
  columns_ = wider;
  begin();
  rows_ += block.rows;
  if (format_.is_columnar()) return add_columnar(block.content);
  if (!needs_rewriting(block.no_rows, columns_, format_)) return out_->append(block.bytes.text());
  add_csv(unpacked_text(block.bytes.text(), format_), block.no_rows);
}

void file_writer::add_csv(std::string_view rows, const data::batch& their_columns) {
  std::string text = rearranged_csv(rows, table_in(their_columns, "be written"),
                                    table_in(columns_, "be written"), format_.csv.separator);
  out_->append(packed(formats::buffer_of(std::move(text)), format_).text());
}

void file_writer::copy(const std::string& file, const data::batch& its_columns) {
  begin();
  if (format_.is_columnar()) {
    const auto earlier = use_arrow().tables.open(file, format_.columnar.kind);
    for (int part = 0, parts = static_cast<int>(earlier->parts().size()); part < parts; ++part)
      add_columnar(batch_from(earlier->read(part, names_in(its_columns), false)));
    return;
  }
  const std::unique_ptr<byte_stream> text = open_unpacked(file).bytes;
  text->skip(csv_header(table_in(its_columns, "be written"), format_.csv).size());
  while (const std::size_t size = size_of_rows(*text, group_bytes, format_.csv.separator)) {
    add_csv(text->peek().substr(0, size), its_columns);
    text->consume(size);
  }
}

void file_writer::add_columnar(const data::batch& rows) {
  pending_bytes_ += rows.bytes();
  pending_.push_back(conformed(rows, columns_));
  if (pending_bytes_ >= group_bytes) flush();
}

void file_writer::flush() {
  const formats::table columns =
      table_in(pending_.empty() ? columns_ : concatenate(std::exchange(pending_, {})), "be written");
  pending_bytes_ = 0;
  if (!columnar_)
    columnar_ = use_arrow().tables.writer(columns, format_.columnar,
                                          [out = out_.get()](std::string_view bytes) { out->append(bytes); });
  if (!columns.empty() && columns.front().length > 0) columnar_->write(columns);
}

void file_writer::end() {
  begin();
  if (!format_.is_columnar()) return;
  flush();
  std::exchange(columnar_, {})->close();
}

void file_writer::commit() {
  end();
  if (format_.kind != output_kind::npy) return out_->commit();
  const formats::output_file whole{location_};
  whole.append(file_head(columns_, rows_, format_).text());
  for (const auto body = open_file(out_->draft()); !body->peek().empty(); body->consume(body->peek().size()))
    whole.append(body->peek());
  whole.commit();
}

}  // namespace troupe::detail::datasets
