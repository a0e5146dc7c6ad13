#include "server/inference/models.h"

#include <optional>
#include <utility>

#include "core/base/errors.h"
#include "core/recipe/json.h"
#include "core/recipe/spec.h"
#include "core/recipe/spelling.h"
#include "halfpixel/plan.h"
#include "server/inference/contents.h"

namespace halfpixel::inference {
namespace {

constexpr int64_t kVaries = -1;

using TensorMetadata = oip::ModelMetadataResponse::TensorMetadata;

Status NotFound(std::string message) {
  return {StatusCode::kNotFound, "UNKNOWN_PRESET", std::move(message)};
}

// The images that a recipe may be given: small, wide and tall, with each number of channels.
std::vector<Shape> SampleImages(v1::Color color) {
  std::vector<int64_t> channel_counts = {1, 3, 4};
  if (color == v1::COLOR_RGB || color == v1::COLOR_BGR) channel_counts = {3};
  if (color == v1::COLOR_GRAY) channel_counts = {1};
  std::vector<Shape> images;
  for (const int64_t channels : channel_counts) {
    images.insert(images.end(),
                  {{24, 32, channels}, {768, 8192, channels}, {6144, 1024, channels}});
  }
  return images;
}

// Asks the planner rather than repeating its rules: a length is fixed if all samples agree on it.
TensorInfo CommonOutput(const v1::Recipe& recipe) {
  std::optional<TensorInfo> common;
  for (const Shape& image : SampleImages(recipe.decode().color())) {
    const StatusOr<ResizeSpec> spec =
        recipe::ToSpec(recipe, {.tensor = {DType::kUint8, image}, .is_image = true});
    if (!spec.ok()) continue;
    const StatusOr<Resolution> resolution = Resolve(*spec);
    if (!resolution.ok()) continue;
    if (!common) common = resolution->output;
    for (size_t axis = 0; axis < common->shape.size(); ++axis) {
      if (common->shape[axis] != resolution->output.shape[axis]) common->shape[axis] = kVaries;
    }
  }
  return common.value_or(TensorInfo{DType::kUint8, Shape(3, kVaries)});
}

void Describe(const char* name, const char* datatype, const Shape& shape, TensorMetadata& tensor) {
  tensor.set_name(name);
  tensor.set_datatype(datatype);
  tensor.mutable_shape()->Assign(shape.begin(), shape.end());
}

template <typename Port>
void Configure(const TensorMetadata& tensor, Port& port) {
  oip::DataType type = oip::TYPE_STRING;  // BYTES, the only type with another name here.
  oip::DataType_Parse("TYPE_" + tensor.datatype(), &type);
  port.set_name(tensor.name());
  port.set_data_type(type);
  *port.mutable_dims() = tensor.shape();
}

}  // namespace

StatusOr<v1::Recipe> FindModel(const recipe::Catalog& catalog, std::string_view name,
                               std::string_view version) {
  const auto found = catalog.presets().find(name);
  if (found == catalog.presets().end() && name != kBlankModel) {
    std::vector<std::string> names = {kBlankModel};
    for (const auto& preset : catalog.presets()) names.push_back(preset.first);
    return NotFound(Concat("unknown model ", recipe::Quoted(name), recipe::Suggest(name, names)));
  }
  if (!version.empty() && version != kModelVersion) {
    return NotFound(Concat("unknown version ", recipe::Quoted(version), " of the model ", name,
                           "; its only one is ", kModelVersion));
  }
  return found == catalog.presets().end() ? v1::Recipe() : found->second;
}

std::vector<std::string> OutputNames(const v1::Recipe& recipe) {
  if (recipe.output().has_patches()) return {kOutput, kGrid};
  return {kOutput};
}

Shape Stack(Shape picture, int64_t count) {
  if (picture.size() == 4 && picture.front() == 1) picture.erase(picture.begin());
  picture.insert(picture.begin(), count);
  return picture;
}

oip::ModelMetadataResponse DescribeModel(const std::string& name, const v1::Recipe& recipe) {
  oip::ModelMetadataResponse model;
  model.set_name(name);
  model.add_versions(kModelVersion);
  model.set_platform(kServerName);
  Describe(kInput, kBytes, {kVaries}, *model.add_inputs());
  if (recipe::OutputFormat(recipe, /*input_is_image=*/true) == v1::FORMAT_TENSOR) {
    const TensorInfo picture = CommonOutput(recipe);
    Describe(kOutput, DatatypeName(picture.dtype), Stack(picture.shape, kVaries),
             *model.add_outputs());
  } else {
    Describe(kOutput, kBytes, {kVaries}, *model.add_outputs());
  }
  if (recipe.output().has_patches()) {
    Describe(kGrid, DatatypeName(DType::kInt64), {kVaries, 3}, *model.add_outputs());
  }
  return model;
}

oip::ModelConfigResponse ConfigureModel(const std::string& name, const v1::Recipe& recipe) {
  const oip::ModelMetadataResponse model = DescribeModel(name, recipe);
  oip::ModelConfigResponse response;
  oip::ModelConfig& config = *response.mutable_config();
  config.set_name(name);
  config.set_platform(kServerName);
  config.set_backend(kServerName);
  for (const TensorMetadata& input : model.inputs()) Configure(input, *config.add_input());
  for (const TensorMetadata& output : model.outputs()) Configure(output, *config.add_output());
  (*config.mutable_parameters())["recipe"].set_string_value(recipe::ToJson(recipe));
  return response;
}

}  // namespace halfpixel::inference
