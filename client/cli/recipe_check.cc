// The engine judges a recipe together with an input. Rather than repeat its rules here, it is asked
// about inputs of many kinds: if none passes, and a small and a large one draw the very same
// complaint, then the input is not at fault.
#include "client/cli/recipe_check.h"

#include <algorithm>
#include <vector>

#include "core/base/errors.h"
#include "halfpixel/plan.h"
#include "server/recipe/spec.h"
#include "server/recipe/validate.h"

namespace halfpixel::cli {
namespace {

constexpr int64_t kSmallSide = 24;
constexpr int64_t kLargeSide = 32'768;

// The rank that the recipe seems meant for. Its complaint is the one worth showing.
int LikeliestRank(const v1::Recipe& recipe) {
  if (!recipe.has_onnx()) {
    const v1::Layout layout = recipe.spatial().input_layout();
    if (layout == v1::LAYOUT_HW) return 2;
    return layout == v1::LAYOUT_NHWC || layout == v1::LAYOUT_NCHW ? 4 : 3;
  }
  const v1::OnnxResize& onnx = recipe.onnx();
  int rank = std::max(onnx.sizes_size(), onnx.scales_size());
  if (rank == 0 || !onnx.axes().empty()) rank = std::max(rank, 4);
  for (const int64_t axis : onnx.axes()) {
    if (axis >= -kMaxRank && axis < kMaxRank)
      rank = std::max<int>({rank, int(axis + 1), int(-axis)});
  }
  return std::min(rank, kMaxRank);
}

int64_t LikeliestChannels(const v1::Recipe& recipe) {
  const int listed = std::max(
      {recipe.output().mean_size(), recipe.output().std_size(), recipe.pad().value_size()});
  if (listed > 1) return listed;
  return recipe.decode().color() == v1::COLOR_GRAY ? 1 : 3;
}

// A square picture with its channels where the recipe will look for them.
Shape PictureShape(const v1::Recipe& recipe, int rank, int64_t side, int64_t channels) {
  const v1::Layout layout = recipe.spatial().input_layout();
  const bool channels_first = rank == 3 ? layout == v1::LAYOUT_CHW : layout != v1::LAYOUT_NHWC;
  Shape shape(rank, side);
  if (rank >= 3) shape[channels_first ? rank - 3 : rank - 1] = channels;
  if (rank >= 4) std::fill_n(shape.begin(), rank - 3, 1);
  return shape;
}

Status Try(const v1::Recipe& recipe, const recipe::Input& input) {
  HP_ASSIGN_OR_RETURN(const ResizeSpec spec, recipe::ToSpec(recipe, input));
  return Resolve(spec).status();
}

bool PassesAnyType(const v1::Recipe& recipe, const Shape& shape) {
  std::vector<DType> dtypes = {DType::kUint8, DType::kFloat32, DType::kFloat64};
  if (const auto asked = static_cast<DType>(recipe.output().dtype()); ElementSize(asked) > 0) {
    dtypes.push_back(asked);
  }
  const bool may_be_image = shape.size() == 3 && shape.back() <= 4;
  return std::any_of(dtypes.begin(), dtypes.end(), [&](DType dtype) {
    return Try(recipe, {.tensor = {dtype, shape}}).ok() ||
           (may_be_image && Try(recipe, {.tensor = {dtype, shape}, .is_image = true}).ok());
  });
}

bool PassesAnyInput(const v1::Recipe& recipe) {
  for (int rank = 1; rank <= kMaxRank; ++rank) {
    for (const int64_t side : {int64_t{1}, kSmallSide, kLargeSide}) {
      for (const int64_t channels : {LikeliestChannels(recipe), int64_t{1}, int64_t{4}}) {
        if (PassesAnyType(recipe, PictureShape(recipe, rank, side, channels))) return true;
      }
    }
  }
  return false;
}

Status Complaint(const v1::Recipe& recipe, int64_t side) {
  const Shape shape = PictureShape(recipe, LikeliestRank(recipe), side, LikeliestChannels(recipe));
  return Try(recipe, {.tensor = {DType::kUint8, shape}});
}

}  // namespace

Status CheckRecipe(const v1::Recipe& recipe) {
  HP_RETURN_IF_ERROR(recipe::Validate(recipe));
  Status complaint = Complaint(recipe, kSmallSide);
  const bool is_certain = complaint.code() == StatusCode::kInvalidArgument &&
                          complaint.message() == Complaint(recipe, kLargeSide).message() &&
                          !PassesAnyInput(recipe);
  return is_certain ? complaint : Status();
}

}  // namespace halfpixel::cli
