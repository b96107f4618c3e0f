#include "troupe/detail/formats/csv_records.hpp"

#include <fmt/format.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>

#include "troupe/detail/formats/text_file.hpp"

namespace troupe::detail {
namespace {

bool is_space(char c, char separator) {
  return (c == ' ' || c == '\t') && c != separator;
}

bool ends_cell(char c, char separator) {
  return c == separator || c == '\n' || c == '\r';
}

/// Looks at 16 bytes at a time, since a loop over single ones would mispredict the end of every cell.
const char* find_any(const char* next, const char* end, auto... wanted) {
#ifdef __SSE2__
  for (; end - next >= 16; next += 16) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(next));
    if (const unsigned bits = _mm_movemask_epi8((_mm_cmpeq_epi8(some, _mm_set1_epi8(wanted)) | ...)))
      return next + std::countr_zero(bits);
  }
#endif
  return std::find_if(next, end, [&](char c) { return ((c == wanted) || ...); });
}

/// A bit for each of 64 bytes that is one of `wanted`.
std::uint64_t bits_of(const char* bytes, auto... wanted) {
  std::uint64_t bits = 0;
#ifdef __SSE2__
  for (int at = 0; at < 64; at += 16) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at));
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8((_mm_cmpeq_epi8(some, _mm_set1_epi8(wanted)) | ...)))
            << at;
  }
#else
  for (int at = 0; at < 64; ++at) bits |= std::uint64_t{((bytes[at] == wanted) || ...)} << at;
#endif
  return bits;
}

struct closing_quote {
  const char* at;  ///< The end of the text, if there is none.
  bool follows_doubled = false;
};

closing_quote find_closing_quote(const char* opening, const char* end) {
  closing_quote found{find_any(opening + 1, end, '"')};
  while (end - found.at > 1 && found.at[1] == '"') found = {find_any(found.at + 2, end, '"'), true};
  return found;
}

[[noreturn, gnu::noinline]] void refuse_large(const char* row, fmt::format_string<std::size_t&> how,
                                              std::size_t limit) {
  throw bad_text{row, "the row " + fmt::format(how, limit)};
}

}  // namespace

std::string_view csv_cell::unescaped(std::string& scratch) const {
  if (!is_escaped) return text;
  scratch.clear();
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) scratch += text[i];
  return scratch;
}

bool csv_records::next(bool keeps_empty) {
  while (next_ < end_ && read_row()) {
    if (filled() > 0 || (keeps_empty && cells_.size() > 1)) return true;
  }
  return false;
}

std::size_t csv_records::filled() const {
  std::size_t count = cells_.size();
  while (count > 0 && cells_[count - 1].is_missing()) --count;
  return count;
}

[[gnu::flatten]] bool csv_records::read_row() {
  const char* next = start_ = next_;
  cells_.clear();
  for (bool has_more = true; has_more;) {
    next = skip_spaces(next);
    next = next == end_ || *next != '"' ? read_bare(next) : read_quoted(next);
    if (!next) return false;
    if (cells_.size() > columns_max) refuse_large(start_, "has more than {} cells", columns_max);
    has_more = next < end_ && *next++ == separator_;
  }
  if (next < end_ && next[-1] == '\r' && *next == '\n') ++next;
  next_ = next;
  if (std::cmp_greater(next - start_, line_bytes_max))
    refuse_large(start_, "is longer than {} MiB", line_bytes_max >> 20);
  return true;
}

const char* csv_records::skip_spaces(const char* next) const {
  while (next < end_ && is_space(*next, separator_)) ++next;
  return next;
}

const char* csv_records::read_bare(const char* first) {
  const char* const end = find_any(first, end_, separator_, '\n', '\r');
  const char* last = end;
  while (last > first && is_space(last[-1], separator_)) --last;
  cells_.emplace_back().text = {first, last};
  return end;
}

const char* csv_records::read_quoted(const char* opening) {
  const auto [closing, is_escaped] = find_closing_quote(opening, end_);
  if (closing == end_) {
    if (is_whole_) throw bad_text{opening, "a quote opens here and is never closed"};
    return nullptr;
  }
  csv_cell& cell = cells_.emplace_back();
  cell.text = {opening + 1, closing};
  cell.is_quoted = true;
  cell.is_escaped = is_escaped;
  const char* const end = skip_spaces(closing + 1);
  if (end < end_ && !ends_cell(*end, separator_)) {
    throw bad_text{opening,
                   "a cell that is quoted here goes on after its closing quote; a quote inside "
                   "one must be doubled"};
  }
  return end;
}

void require_width(const csv_records& row, const std::vector<std::string>& names) {
  const std::size_t cells = row.cells().size();
  if (cells == names.size() || (cells > names.size() && row.filled() <= names.size())) return;
  throw bad_text{
      row.start(),
      fmt::format("the row has {} cell{}, but the table has {} columns, from {} to {}; if those are "
                  "not its header, give the option `skip_lines` or `separator`{}",
                  cells, cells == 1 ? "" : "s", names.size(), shown(names.front()), shown(names.back()),
                  cells < names.size() ? ", and otherwise `pad_short_rows`" : "")};
}

// Without a branch for each quote, which took a tenth of `read_csv`.
bool has_regular_quotes(std::string_view text, char separator) {
  std::array<char, 64> tail{};
  tail.fill('\n');
  text.substr(text.size() / 64 * 64).copy(tail.data(), tail.size());
  std::uint64_t inside = 0;
  std::uint64_t borders = ~std::uint64_t{0};
  std::uint64_t closing = 0;
  std::uint64_t misplaced = 0;
  for (std::size_t at = 0; at <= text.size(); at += 64) {
    const char* const bytes = at + 64 <= text.size() ? &text[at] : tail.data();
    const std::uint64_t quotes = bits_of(bytes, '"');
    const std::uint64_t border_before =
        std::exchange(borders, quotes | bits_of(bytes, separator, '\n', '\r')) >> 63;
    // A running parity marks the bytes from each opening quote up to the closing one.
    inside = quotes ^ inside >> 63;
    for (int shift = 1; shift < 64; shift *= 2) inside ^= inside << shift;
    const std::uint64_t closing_before = std::exchange(closing, quotes & ~inside) >> 63;
    misplaced |=
        (quotes & inside & ~(borders << 1 | border_before)) | ((closing << 1 | closing_before) & ~borders);
  }
  return misplaced == 0 && inside >> 63 == 0;
}

/// The first line ending from `from` on that lies outside quotes, or the size.
static std::size_t find_row_ending(std::string_view text, std::size_t from, char separator) {
  std::size_t ending = from + find_line_ending(text.substr(from));
  if (has_regular_quotes(text.substr(0, ending), separator)) return ending;
  for (std::size_t quote = text.find('"'); quote < ending; quote = text.find('"', quote + 1)) {
    std::size_t start = quote;
    while (start > 0 && is_space(text[start - 1], separator)) --start;
    if (start > 0 && !ends_cell(text[start - 1], separator)) continue;
    quote = find_closing_quote(&text[quote], text.data() + text.size()).at - text.data();
    if (quote == text.size()) return quote;
    if (quote > ending) ending = quote + find_line_ending(text.substr(quote));
  }
  return ending;
}

std::size_t size_of_rows(byte_stream& text, std::size_t at_least, std::optional<char> separator) {
  for (std::size_t beyond = 1 << 12;; beyond *= 2) {
    const std::string_view seen = text.peek(at_least + beyond);
    const std::size_t from = std::min(at_least, seen.size());
    const std::size_t ending =
        separator ? find_row_ending(seen, from, *separator) : from + find_line_ending(seen.substr(from));
    if (ending + 1 < seen.size()) return ending + (seen.substr(ending).starts_with("\r\n") ? 2 : 1);
    if (seen.size() < at_least + beyond || beyond > line_bytes_max) return seen.size();
  }
}

std::size_t size_of_filled_rows(byte_stream& text, std::size_t at_least, char separator) {
  const std::string no_value{separator, ' ', '\t', '\r', '\n'};
  for (std::size_t before = 0;; at_least = 2 * before) {
    const std::size_t size = size_of_rows(text, at_least, separator);
    const std::string_view rows = text.peek(size).substr(0, size);
    const std::size_t last_value = rows.find_last_not_of(no_value);
    const std::size_t below =
        last_value == std::string_view::npos ? 0 : rows.find_first_of("\r\n", last_value);
    if (rows.find(separator, below) == std::string_view::npos || std::exchange(before, size) == size)
      return size;
  }
}

}  // namespace troupe::detail
