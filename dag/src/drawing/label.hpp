#pragma once

#include <string>
#include <string_view>

#include "drawing/graphviz.hpp"

namespace troupe::detail::dag {

inline constexpr auto ink = "#1f2933";
inline constexpr auto soft_ink = "#52606d";
inline constexpr auto alarm = "#b3261e";

struct type_style {
  int points = 10;
  const char* colour = ink;
  bool bold = false;
};

inline constexpr type_style title_type{.points = 18, .bold = true};
inline constexpr type_style name_type{.points = 14, .bold = true};
inline constexpr type_style body_type{.points = 11};
inline constexpr type_style figures_type{.points = 11, .bold = true};
inline constexpr type_style trouble_type{.points = 11, .colour = alarm, .bold = true};
inline constexpr type_style caption_type{.points = 11, .colour = soft_ink};
inline constexpr type_style small_type{.points = 9, .colour = soft_ink};

/// An HTML-like label of centred lines. Any text may be added.
class label {
public:
  struct swatch {
    std::string text;
    const char* fill;
  };

  void add(const type_style& type, std::string_view text);
  /// Breaks the text between words, where `add` would cut it.
  void add_wrapped(const type_style& type, std::string_view text);
  void add_swatches(const std::vector<swatch>& row);
  void add_gap();
  attribute finish() const;

private:
  std::string rows_;
};

}  // namespace troupe::detail::dag
