#include <fmt/format.h>

#include <limits>

#include "troupe/detail/value.hpp"

namespace troupe::detail {
namespace {

/// Prints a value until the line is full, so that the cost follows the width and not the value.
class line_printer {
public:
  explicit line_printer(std::size_t width) : width_{width} {}

  void print(const reader& in) {
    using limits = std::numeric_limits<std::int64_t>;
    switch (in.kind()) {
      case value_kind::none: return append("none");
      case value_kind::boolean: return append(in.boolean() ? "true" : "false");
      case value_kind::integer: return append(fmt::to_string(in.integer(limits::min(), limits::max())));
      case value_kind::large_integer: return append(fmt::to_string(in.unsigned_integer(UINT64_MAX)));
      case value_kind::real: return append(fmt::format("{:.7g}", in.real()));
      case value_kind::text: return append(fmt::format("\"{}\"", in.text().substr(0, width_)));
      case value_kind::bytes: return append(fmt::format("bytes[{}]", in.bytes().size()));
      case value_kind::list:
      case value_kind::tuple: return print_list(in.list());
      case value_kind::map: return print_map(in.map());
      case value_kind::record: return print_record(in.record_names(), in.record());
      case value_kind::array:
      case value_kind::tensor: return append(to_string(in.tensor(in.is_column_major())));
      case value_kind::ref: return append("ref");
      case value_kind::handle: return append("handle");
      case value_kind::opaque: return append(in.description().substr(0, width_ + 1));
    }
  }

  std::string finish() && {
    if (!full()) return std::move(line_);
    std::size_t end = width_;
    while (end > 0 && (line_[end] & 0xC0) == 0x80) --end;  // Not inside a UTF-8 character.
    return line_.substr(0, end) + "…";
  }

private:
  bool full() const { return line_.size() > width_; }
  void append(std::string_view text) { line_ += text; }

  void print_each(std::string_view brackets, std::size_t count, function_ref<void(std::size_t)> print_item) {
    line_ += brackets.front();
    for (std::size_t i = 0; i < count && !full(); ++i) {
      if (i > 0) append(", ");
      print_item(i);
    }
    line_ += brackets.back();
  }

  void print_list(const list_reader& items) {
    print_each("[]", items.size(), [&](std::size_t i) { print(items[i]); });
  }

  void print_map(const list_reader& pairs) {
    print_each("{}", pairs.size() / 2, [&](std::size_t i) {
      print(pairs[2 * i]);
      append(": ");
      print(pairs[2 * i + 1]);
    });
  }

  void print_record(std::string_view names, const list_reader& fields) {
    print_each("{}", fields.size(), [&](std::size_t i) {
      append(names.substr(0, names.find(',')));
      names.remove_prefix(names.find(',') + 1);
      append(": ");
      print(fields[i]);
    });
  }

  std::size_t width_;
  std::string line_;
};

}  // namespace

std::string describe(const value& encoded, std::size_t width) {
  line_printer printer{width};
  decode_with(encoded, [&](const reader& in) { printer.print(in); });
  return std::move(printer).finish();
}

}  // namespace troupe::detail
