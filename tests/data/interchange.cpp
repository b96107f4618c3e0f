#include <dlpack/dlpack.h>

#include <catch2/catch.hpp>

#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;

namespace {

template <class T>
const T* buffer_of(const ArrowArray& array, int index) {
  return static_cast<const T*>(array.buffers[index]);
}

}  // namespace

TEST_CASE("a batch is handed to Arrow in place, and outlives its source", "[unit]") {
  ArrowSchema schema{};
  ArrowArray array{};
  const void* numbers_at = nullptr;
  {
    const data::batch rows{{"n", data::column_of(nullable<std::int64_t>{1, {}, 3})},
                           {"text", data::text_column::from({"a", "", "bc"})},
                           {"pair", tensor<float>::zeros({3, 2})},
                           {"list", data::column_of(std::vector<std::vector<int>>{{1}, {}, {2, 3}})},
                           {"flag", data::column_of(std::vector{true, false, true})}};
    numbers_at = rows.column<std::int64_t>("n").data();
    data::export_to_arrow(rows, &schema, &array);
  }
  REQUIRE(schema.n_children == 5);
  strings formats;
  for (const ArrowSchema* child : std::span(schema.children, 5)) formats.emplace_back(child->format);
  CHECK(formats == strings{"l", "u", "+w:2", "+l", "b"});
  CHECK(array.length == 3);

  const auto column = [&](int index) -> const ArrowArray& { return *array.children[index]; };
  CHECK(column(0).buffers[1] == numbers_at);
  CHECK((*buffer_of<std::uint8_t>(column(0), 0) & 0b111) == 0b101);
  CHECK(std::string_view(buffer_of<char>(column(1), 2), 3) == "abc");
  CHECK(column(2).children[0]->length == 6);
  CHECK(buffer_of<std::int32_t>(column(3), 1)[3] == 3);
  CHECK((*buffer_of<std::uint8_t>(column(4), 1) & 0b111) == 0b101);

  // A consumer may move a child out, and release it after its parent.
  ArrowArray kept = std::exchange(*array.children[0], {});
  array.release(&array);
  schema.release(&schema);
  CHECK(array.release == nullptr);
  CHECK(buffer_of<std::int64_t>(kept, 1)[2] == 3);
  kept.release(&kept);
}

TEST_CASE("a batch is taken over from Arrow in place", "[unit]") {
  const data::batch rows = data::batch{{"n", data::column_of(nullable<std::int64_t>{1, {}, 3})},
                                       {"text", data::text_column::from({"a", "", "bc"})}}
                               .slice(1, 3);
  ArrowSchema schema{};
  ArrowArray array{};
  data::export_to_arrow(rows, &schema, &array);
  const data::batch taken = data::import_from_arrow(&schema, &array);
  CHECK(array.release == nullptr);
  CHECK(taken == rows);
  CHECK(taken.column<std::int64_t>("n").data() == rows.column<std::int64_t>("n").data());
}

TEST_CASE("a tensor is handed over through DLPack in place", "[unit]") {
  const auto all = tensor<float>::from(std::vector<float>{1, 2, 3, 4, 5, 6}, {3, 2});
  DLManagedTensor* const managed = data::export_to_dlpack(all.slice(1, 3));
  const DLTensor& given = managed->dl_tensor;
  CHECK(static_cast<const float*>(given.data) + given.byte_offset / sizeof(float) == all.data() + 2);
  CHECK(numbers(given.shape, given.shape + given.ndim) == numbers{2, 2});
  CHECK(given.dtype.code == kDLFloat);
  CHECK(given.dtype.bits == 32);
  managed->deleter(managed);
}
