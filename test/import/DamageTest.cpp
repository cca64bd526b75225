#include "runtime/base/Error.h"
#include "runtime/base/Text.h"
#include "runtime/formats/Pickle.h"
#include "runtime/formats/Zip.h"
#include "test/import/Support.h"

namespace atenc::test {
namespace {

using Damage = WithFolder;

std::string replaced(std::string bytes, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = bytes.find(from, at)) != std::string::npos; at += to.size())
    bytes.replace(at, from.size(), to);
  return bytes;
}

Blob blobOf(const Blob &file, std::string_view name) {
  runtime::Zip zip((runtime::InputFile(file)));
  zip.enterFolderOf("byteorder");
  return zip.read(name);
}

std::string entryOf(const Blob &file, std::string_view name) {
  return std::string(atenc::textOf(blobOf(file, name).bytes));
}

TEST_F(Damage, ATruncatedArchiveIsInvalid) {
  std::string bytes = contentOf(fixture("weights.pt2"));
  for (std::size_t cut = 1; cut <= bytes.size(); cut += cut < 128 ? 1 : 61)
    EXPECT_THAT(Model::load(write("cut.pt2", bytes.substr(0, bytes.size() - cut))),
                failsWith(StatusCode::InvalidModel, "cut.pt2"));
}

TEST_F(Damage, AFlippedByteIsRefusedOrChangesNothing) {
  for (const char *name : {"weights.pt2", "deflated.pt2"}) {
    std::string bytes = contentOf(fixture(name)), original = textOf(Model::load(fixture(name)));
    for (std::size_t at = 0; at < bytes.size(); at += 13) {
      std::string flipped = bytes;
      flipped[at] = static_cast<char>(~flipped[at]);
      if (Result<Model> model = Model::load(write("flipped.pt2", flipped)))
        EXPECT_EQ(textOf(model), original) << at;
      else
        EXPECT_THAT(model, failsWith(StatusCode::InvalidModel, "")) << at;
    }
  }
}

TEST_F(Damage, AChangedWeightFailsItsChecksum) {
  Blob file = mapFile(fixture("weights.pt2"));
  std::string weight = entryOf(file, "data/weights/weight_0");
  std::string bytes =
      replaced(contentOf(fixture("weights.pt2")), weight, std::string(weight.size(), '\1'));
  EXPECT_THAT(Model::load(write("m.pt2", bytes)), failsWith(StatusCode::InvalidModel, "checksum"));
}

TEST_F(Damage, AGraphWithAChangedDigitOrNameIsHandled) {
  std::string json = entryOf(mapFile(fixture("sizes.pt2")), "models/model.json");
  int refused = 0;
  for (std::size_t at = 0; at < json.size(); at += 7) {
    std::string changed = json;
    changed[at] ^= 1;
    Status status = compiler::importGraph(changed).status();
    refused += !status.ok();
    // A changed type cannot be told from a wrong rule.
    if (status.code() == StatusCode::Internal)
      EXPECT_THAT(status.message(), HasSubstr("PyTorch recorded")) << at;
  }
  EXPECT_GT(refused, 100);
}

TEST_F(Damage, ADamagedPickleIsAnErrorOrData) {
  Blob samples = blobOf(mapFile(fixture("sizes.pt2")), "data/sample_inputs/model.pt");
  std::string pickle = entryOf(samples, "data.pkl");
  auto read = [](std::string bytes) {
    return guarded([&] { runtime::Pickle data(std::as_writable_bytes(std::span(bytes))); }).code();
  };
  EXPECT_EQ(read(pickle), StatusCode::Ok);
  for (std::size_t at = 0; at < pickle.size(); ++at) {
    EXPECT_EQ(read(pickle.substr(0, at)), StatusCode::InvalidModel);
    for (char opcode : std::string_view("t\x87\x8a"
                                        "ebRQhu(s"))
      EXPECT_NE(read(std::string(pickle).replace(at, 1, 1, opcode)), StatusCode::Internal);
  }
}

TEST_F(Damage, DeepJsonIsRefused) {
  EXPECT_THAT(compiler::importGraph(std::string(100000, '[') + std::string(100000, ']')),
              failsWith(StatusCode::Unsupported, "at most 1000 levels of nesting"));
}

TEST_F(Damage, OtherFilesAreNamed) {
  auto load = [&](const std::string &bytes) { return Model::load(write("other.pt2", bytes)); };
  constexpr StatusCode invalid = StatusCode::InvalidModel;
  std::string checkpoint = contentOf(fixture("checkpoint.pt"));
  EXPECT_THAT(load(""), failsWith(invalid, "it is empty"));
  EXPECT_THAT(load("version https://git-lfs"), failsWith(invalid, "git lfs pull"));
  EXPECT_THAT(load("\211ATENC\r\n...."), failsWith(invalid, "compiled .atenc"));
  EXPECT_THAT(load(checkpoint), failsWith(invalid, "checkpoint from torch.save"));
  EXPECT_THAT(Model::load(fixture("script.zip")), failsWith(invalid, "TorchScript"));
  EXPECT_THAT(Model::load(fixture("inductor.zip")), failsWith(invalid, "AOTInductor"));
  EXPECT_THAT(Model::load(fixture("old.zip")), failsWith(StatusCode::Unsupported, "2.8 or older"));
  EXPECT_THAT(Model::load(folder / "absent.pt2"), failsWith(StatusCode::Io, "absent.pt2"));
}

} // namespace
} // namespace atenc::test
