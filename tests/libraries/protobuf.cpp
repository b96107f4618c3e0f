#include "troupe/protobuf.hpp"

#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/wrappers.pb.h>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/runtime.hpp"

namespace troupe::test::protobuf {
namespace {

using google::protobuf::StringValue;
using google::protobuf::Timestamp;

std::vector<StringValue> repeat_seconds(const Timestamp& time, int times) {
  StringValue text;
  text.set_value(std::string(time.seconds(), 'x'));
  return std::vector<StringValue>(times, text);
}

TEST_CASE("protobuf messages travel") {
  Timestamp time;
  CHECK(task<repeat_seconds>().remote(time, 1).get(wait_limit).front().value().empty());
  time.set_seconds(200'000);
  CHECK(task<repeat_seconds>().remote(time, 2).get(wait_limit).back().value() == std::string(200'000, 'x'));
}

TEST_CASE("bytes that are no such message are refused", "[unit]") {
  CHECK_THROWS_MATCHES(detail::decode<Timestamp>(detail::encode(std::vector<std::uint8_t>{0xff})),
                       input_error, says("google.protobuf.Timestamp"));
}

}  // namespace
}  // namespace troupe::test::protobuf
