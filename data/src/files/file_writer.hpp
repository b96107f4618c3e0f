#pragma once

#include "files/block_writing.hpp"
#include "troupe/detail/formats/output_file.hpp"

namespace troupe::detail::datasets {

/// Whether rows written with the columns `from` must be rewritten to match the columns `to`.
bool needs_rewriting(const data::batch& from, const data::batch& to, const output_format& format);

/// Builds one file from blocks. If a block adds columns or widens types, earlier rows are rewritten.
class file_writer {
public:
  file_writer(std::string location, output_format format);

  /// Sets the columns that the file gets if no rows are added.
  void expect(const data::batch& no_rows);
  void add(const written_rows& block);
  /// Appends the rows of an existing file of the same format.
  void copy(const std::string& file, const data::batch& its_columns);
  void commit();

private:
  void begin();
  void add_columnar(const data::batch& rows);
  void add_csv(std::string_view rows, const data::batch& their_columns);
  void flush();
  void end();

  std::string location_;
  output_format format_;
  std::unique_ptr<formats::output_file> out_;
  data::batch columns_;
  std::int64_t rows_ = 0;
  bool has_begun_ = false;
  std::vector<data::batch> pending_;  ///< Until they fill a row group.
  std::int64_t pending_bytes_ = 0;
  std::unique_ptr<formats::columnar_writer> columnar_;
};

}  // namespace troupe::detail::datasets
