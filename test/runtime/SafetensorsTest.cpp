#include "runtime/formats/Safetensors.h"
#include "test/runtime/Fixture.h"

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

class Safetensors : public InFolder {
protected:
  NamedTensors read(const std::string &header, const std::string &data) {
    std::uint64_t size = header.size();
    std::string prefix(reinterpret_cast<const char *>(&size), sizeof size);
    return readSafetensors(write("t", prefix + header + data));
  }

  Status statusOf(const std::string &entry) {
    return guarded([&] { read(R"({"x":)" + entry + "}", "12345678"); });
  }
};

TEST_F(Safetensors, RoundTripsAnyLayoutInOrderOfName) {
  writeSafetensors(folder / "t", {{"transposed", viewOf(iota({4}), {2, 2}, {1, 2})},
                                  {"bytes", tensorOf<std::uint8_t>(DType::U8, {1, 2, 3}, {})},
                                  {"none", iota({0, 2})},
                                  {"number", number(-5)}});
  NamedTensors tensors = readSafetensors(folder / "t");
  using ::testing::Key;
  ASSERT_THAT(tensors, ElementsAre(Key("bytes"), Key("none"), Key("number"), Key("transposed")));
  EXPECT_THAT(valuesOf<std::uint8_t>(tensors[0].second), ElementsAre(1, 2, 3));
  EXPECT_THAT(tensors[1].second.shape(), ElementsAre(0, 2));
  EXPECT_THAT(valuesOf<std::int64_t>(tensors[2].second), ElementsAre(-5));
  EXPECT_THAT(valuesOf(tensors[3].second), ElementsAre(0, 2, 1, 3));
}

TEST_F(Safetensors, SkipsMetadataAndAlignsData) {
  std::string header = R"({"__metadata__":{},"x":{"dtype":"I16","shape":[],"data_offsets":[0,2]}})";
  header.resize(101, ' ');
  NamedTensors tensors = read(header, "\1\2");
  ASSERT_EQ(tensors.size(), 1U);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensors[0].second.data()) % 2, 0U);
  EXPECT_THAT(valuesOf<std::int16_t>(tensors[0].second), ElementsAre(0x201));
}

TEST_F(Safetensors, RefusesDamagedEntries) {
  EXPECT_THAT(statusOf("{"), fails(InvalidArgument, "not JSON"));
  EXPECT_THAT(statusOf("3"), fails(InvalidArgument, "tensor 'x': expects a dtype"));
  EXPECT_THAT(statusOf(R"({"dtype":"F8_E8M0","shape":[8],"data_offsets":[0,8]})"),
              fails(Unsupported, "unsupported dtype F8_E8M0"));
  EXPECT_THAT(statusOf(R"({"dtype":"F32","shape":[3],"data_offsets":[0,12]})"),
              fails(InvalidArgument, "truncated"));
  EXPECT_THAT(statusOf(R"({"dtype":"F32","shape":[3],"data_offsets":[0,8]})"),
              fails(InvalidArgument, "expects 12 bytes"));
  EXPECT_THAT(statusOf(R"({"dtype":"F32","shape":[-2],"data_offsets":[0,8]})"),
              fails(InvalidArgument, "'shape'"));
}

TEST_F(Safetensors, RefusesARepeatedName) {
  EXPECT_THAT(
      guarded([&] { writeSafetensors(folder / "t", {{"x", number(1)}, {"x", number(2)}}); }),
      fails(InvalidArgument, "two tensors are named 'x'"));
}

TEST_F(Safetensors, RefusesANameThatWouldNotReadBack) {
  for (const char *name : {"__metadata__", "\xff"})
    EXPECT_THAT(guarded([&] { writeSafetensors(folder / "t", {{name, number(1)}}); }),
                fails(InvalidArgument, "cannot hold a tensor named"));
}

} // namespace
} // namespace atenc::runtime::testing
