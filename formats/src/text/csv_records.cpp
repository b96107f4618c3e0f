#include "troupe/detail/formats/csv_records.hpp"

#include <fmt/format.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <cstring>

#include "troupe/detail/formats/text_file.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_space(char c, char separator) {
  return (c == ' ' || c == '\t') && c != separator;
}

bool ends_cell(char c, char separator) {
  return c == separator || c == '\n' || c == '\r';
}

/// Looks at eight bytes at a time, since a loop over single ones would mispredict the end of every cell.
const char* find_cell_end(const char* next, const char* end, char separator) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  for (std::uint64_t word = 0; end - next >= 8; next += 8) {
    std::memcpy(&word, next, 8);
    const auto marks_of = [&](unsigned char wanted) {
      const std::uint64_t differences = word ^ ones * wanted;
      return (differences - ones) & ~differences & ones << 7;
    };
    if (const std::uint64_t marks = marks_of(separator) | marks_of('\n') | marks_of('\r'))
      return next + std::countr_zero(marks) / 8;
  }
  return std::find_if(next, end, [&](char c) { return ends_cell(c, separator); });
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

std::size_t find_closing_quote(std::string_view text, std::size_t opening) {
  std::size_t quote = text.find('"', opening + 1);
  while (quote != none && text.substr(quote).starts_with("\"\"")) quote = text.find('"', quote + 2);
  return quote;
}

}  // namespace

std::string_view csv_cell::unescaped(std::string& scratch) const {
  if (!is_quoted || text.find('"') == none) return text;
  scratch.clear();
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) scratch += text[i];
  return scratch;
}

bool csv_records::next() {
  while (next_ < end_ && read_row()) {
    if (filled() > 0) return true;
  }
  return false;
}

std::size_t csv_records::filled() const {
  std::size_t count = cells_.size();
  while (count > 0 && cells_[count - 1].is_missing()) --count;
  return count;
}

bool csv_records::read_row() {
  start_ = next_;
  cells_.clear();
  for (bool has_more = true; has_more;) {
    skip_spaces();
    if (next_ == end_ || *next_ != '"') {
      read_bare();
    } else if (!read_quoted()) {
      return false;
    }
    if (cells_.size() > columns_max)
      throw bad_text{start_, fmt::format("the row has more than {} cells", columns_max)};
    has_more = next_ < end_ && *next_++ == separator_;
  }
  if (next_ < end_ && next_[-1] == '\r' && *next_ == '\n') ++next_;
  if (std::cmp_greater(next_ - start_, line_bytes_max))
    throw bad_text{start_, fmt::format("the row is longer than {} MiB", line_bytes_max >> 20)};
  return true;
}

void csv_records::skip_spaces() {
  while (next_ < end_ && is_space(*next_, separator_)) ++next_;
}

void csv_records::read_bare() {
  const char* const first = next_;
  const char* last = find_cell_end(first, end_, separator_);
  next_ = last;
  while (last > first && is_space(last[-1], separator_)) --last;
  csv_cell& cell = cells_.emplace_back();
  cell.text = {first, last};
}

bool csv_records::read_quoted() {
  const std::string_view rest{next_, end_};
  const std::size_t closing = find_closing_quote(rest, 0);
  if (closing == none) {
    if (is_whole_) throw bad_text{next_, "a quote opens here and is never closed"};
    return false;
  }
  cells_.push_back({rest.substr(1, closing - 1), true});
  next_ += closing + 1;
  skip_spaces();
  if (next_ < end_ && !ends_cell(*next_, separator_)) {
    throw bad_text{rest.data(),
                   "a cell that is quoted here goes on after its closing quote; a quote inside "
                   "one must be doubled"};
  }
  return true;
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
    quote = find_closing_quote(text, quote);
    if (quote == none) return text.size();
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

}  // namespace troupe::detail
