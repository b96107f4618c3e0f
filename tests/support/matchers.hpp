#pragma once

#include <catch2/catch.hpp>
#include <string>

namespace troupe::test {

/// For `CHECK_THROWS_MATCHES`, which checks the type: the exception's message contains this text.
class says final : public Catch::MatcherBase<std::exception> {
public:
  explicit says(std::string text) : text_{std::move(text)} {}

  bool match(const std::exception& thrown) const override {
    return std::string_view{thrown.what()}.find(text_) != std::string_view::npos;
  }
  std::string describe() const override { return "says \"" + text_ + "\""; }

private:
  std::string text_;
};

}  // namespace troupe::test
