#include "halfpixel/pipeline.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>
#include <string>

namespace halfpixel {
namespace {

int64_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// Nearest at twice the size repeats each element.
v1::Item Doubling(int64_t height, int64_t width) {
  v1::Item item;
  item.mutable_tensor()->set_dtype(v1::DATA_TYPE_UINT8);
  item.mutable_tensor()->add_shape(height);
  item.mutable_tensor()->add_shape(width);
  item.mutable_recipe()->mutable_onnx()->add_scales(2);
  item.mutable_recipe()->mutable_onnx()->add_scales(2);
  return item;
}

TEST(Pipeline, RunsAPreparedItemOnManyInputsAndItsOutputsOutliveIt) {
  auto pipeline = *Pipeline::Create();
  const PreparedItem item = *pipeline->Prepare(Doubling(1, 2));
  EXPECT_EQ(item.result().outputs(0).size_bytes(), 8);
  EXPECT_EQ(pipeline->Run(item, "ab")->data[0].chars(), "aabbaabb");
  EXPECT_EQ(pipeline->Run(item, "abc").status().reason(), "INVALID_INPUT");
  const StatusOr<Outputs> kept = pipeline->Run(item, "xy");
  pipeline.reset();
  EXPECT_EQ(kept->data[0].chars(), "xxyyxxyy");
}

TEST(Pipeline, RefusesAnotherImageOfTheSameLength) {
  const auto pipeline = *Pipeline::Create();
  const auto jpeg = [&](int64_t side) {
    v1::Item item = Doubling(side, side);
    item.mutable_recipe()->mutable_output()->set_format(v1::FORMAT_JPEG);
    std::string file(pipeline->Process(item, std::string(side * side, 'a'))->data[0].chars());
    file.resize(4096);
    return file;
  };
  v1::Item item;
  item.set_preset("thumbnail");
  const PreparedItem prepared = *pipeline->Prepare(item, jpeg(8));
  EXPECT_TRUE(pipeline->Run(prepared, jpeg(8)).ok());
  EXPECT_EQ(pipeline->Run(prepared, jpeg(64)).status().reason(), "INVALID_INPUT");
}

TEST(Pipeline, StartsNoThreadUnlessAsked) {
  const int64_t before = ThreadCount();
  const auto pipeline = *Pipeline::Create();
  ASSERT_TRUE(pipeline->Process(Doubling(3000, 3000), std::string(9'000'000, 'a')).ok());
  EXPECT_EQ(ThreadCount(), before);
}

TEST(Pipeline, NamesALimitByItsField) {
  const auto pipeline = *Pipeline::Create({.limits = {.max_output_bytes = 7}});
  const Status status = pipeline->Explain(Doubling(1, 2)).status();
  EXPECT_EQ(status.reason(), "LIMIT_EXCEEDED");
  EXPECT_EQ(status.message(), "output: 8 bytes are over the limit of 7 (max_output_bytes)");
}

TEST(Pipeline, StopsWithTheCheckpointsError) {
  const auto stop = [] { return Status(StatusCode::kCancelled, "MINE", ""); };
  EXPECT_EQ((*Pipeline::Create())->Process(Doubling(1, 2), "ab", stop).status().reason(), "MINE");
}

TEST(Pipeline, ImportsAConfigAndExplainsIt) {
  v1::ImportRecipeRequest request;
  request.set_document(R"({"image_processor_type": "ViTImageProcessor", "size": 6})");
  v1::Item item = Doubling(9, 9);
  *item.mutable_recipe() = Pipeline::Import(request)->recipe();
  const v1::ExplainResponse response = *(*Pipeline::Create())->Explain(item);
  const auto& shape = response.result().outputs(0).tensor().shape();
  EXPECT_EQ(Shape(shape.begin(), shape.end()), (Shape{3, 6, 6}));
}

}  // namespace
}  // namespace halfpixel
