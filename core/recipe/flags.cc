#include "core/recipe/flags.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/errors.h"
#include "core/recipe/color.h"
#include "core/recipe/field_names.h"
#include "core/recipe/merge.h"
#include "core/recipe/spelling.h"
#include "core/recipe/validate.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::recipe {
namespace {

constexpr char kOnnxGroup[] = "ONNX Resize (lists take commas)";
constexpr char kSpatialGroup[] = "Spatial resize (not with ONNX's flags)";

// The part of the item's overrides that a flag's field is in.
template <typename Step>
Step& StepOf(v1::Item& item) {
  v1::Recipe& recipe = *item.mutable_overrides();
  if constexpr (std::is_same_v<Step, v1::Decode>) {
    return *recipe.mutable_decode();
  } else if constexpr (std::is_same_v<Step, v1::OnnxResize>) {
    return *recipe.mutable_onnx();
  } else if constexpr (std::is_same_v<Step, v1::SpatialResize>) {
    return *recipe.mutable_spatial();
  } else if constexpr (std::is_same_v<Step, v1::Crop>) {
    return *recipe.mutable_crop();
  } else if constexpr (std::is_same_v<Step, v1::Pad>) {
    return *recipe.mutable_pad();
  } else if constexpr (std::is_same_v<Step, v1::Output>) {
    return *recipe.mutable_output();
  } else {
    return recipe;
  }
}

template <typename Step>
RecipeFlag Switch(const char* name, const char* help, void (Step::*set)(bool)) {
  return {name, "", help, [set](std::string_view text, v1::Item& item) {
            (StepOf<Step>(item).*set)(text != kSwitchOff);
            return Status();
          }};
}

template <typename Step, typename Value>
RecipeFlag Number(const char* name, const char* help, void (Step::*set)(Value),
                  StatusOr<Value> (*parse)(std::string_view) = ParseNumber<Value>) {
  return {name, std::is_integral_v<Value> ? "N" : "X", help,
          [set, parse](std::string_view text, v1::Item& item) -> Status {
            HP_ASSIGN_OR_RETURN(const Value value, parse(text));
            (StepOf<Step>(item).*set)(value);
            return {};
          }};
}

template <typename Parsed, typename Step, typename Value>
RecipeFlag List(const char* name, const char* help, void (Step::*add)(Value)) {
  return {name, "LIST", help, [add](std::string_view text, v1::Item& item) -> Status {
            HP_ASSIGN_OR_RETURN(const std::vector<Parsed> values, ParseList<Parsed>(text));
            for (const Parsed value : values) (StepOf<Step>(item).*add)(value);
            return {};
          }};
}

template <typename Step, typename Enum>
RecipeFlag Choice(const char* name, const char* help, void (Step::*set)(Enum)) {
  return {name, "NAME", help, [name, set](std::string_view text, v1::Item& item) -> Status {
            HP_ASSIGN_OR_RETURN(const Enum value, ParseEnum<Enum>(text, name));
            (StepOf<Step>(item).*set)(value);
            return {};
          }};
}

template <typename Step>
RecipeFlag Size(const char* name, const char* help, v1::Size* (Step::*field)()) {
  return {name, "WxH", help, [field](std::string_view text, v1::Item& item) -> Status {
            const StatusOr<std::vector<int64_t>> sides = ParseList<int64_t>(text, "xX");
            if (!sides.ok() || sides->size() > 2) {
              return InvalidOption('"', text, "\" is not a size such as 640x480");
            }
            v1::Size* size = (StepOf<Step>(item).*field)();
            size->set_width(sides->front());
            size->set_height(sides->back());
            return {};
          }};
}

// A number, or a quotient such as "1/255".
StatusOr<double> ParseFraction(std::string_view text) {
  const StatusOr<std::vector<double>> terms = ParseList<double>(text, "/");
  if (!terms.ok() || terms->size() > 2) {
    return InvalidOption('"', text, "\" is not a number or a fraction such as 1/255");
  }
  return terms->size() == 1 ? terms->front() : terms->front() / terms->back();
}

Status AddBox(std::string_view text, v1::Item& item) {
  HP_ASSIGN_OR_RETURN(const std::vector<double> corners, ParseList<double>(text));
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (corners.size() != 4 || !std::all_of(corners.begin(), corners.end(), is_finite)) {
    return InvalidOption('"', text, "\" is not four finite numbers, x0,y0,x1,y1");
  }
  const auto holds_a_pixel = [](double begin, double end) {
    return std::nearbyint(end) > std::max(std::nearbyint(begin), 0.0);
  };
  if (!holds_a_pixel(corners[0], corners[2]) || !holds_a_pixel(corners[1], corners[3])) {
    return InvalidOption('"', text, "\" holds no pixel; the order is x0,y0,x1,y1");
  }
  v1::Box& box = *item.add_boxes();
  box.set_x0(corners[0]);
  box.set_y0(corners[1]);
  box.set_x1(corners[2]);
  box.set_y1(corners[3]);
  return {};
}

Status SetFlip(std::string_view text, v1::Item& item) {
  item.set_flip(text != kSwitchOff);
  return {};
}

Status SetDtype(std::string_view text, v1::Item& item) {
  static constexpr std::pair<std::string_view, std::string_view> kShortNames[] = {
      {"f32", "float32"}, {"f16", "float16"}, {"bf16", "bfloat16"}, {"u8", "uint8"}};
  for (const auto& [short_name, name] : kShortNames) {
    if (text == short_name) text = name;
  }
  HP_ASSIGN_OR_RETURN(const v1::DataType dtype, ParseEnum<v1::DataType>(text, "--dtype"));
  StepOf<v1::Output>(item).set_dtype(dtype);
  return {};
}

Status SetBackground(std::string_view text, v1::Item& item) {
  HP_RETURN_IF_ERROR(WithFlagNames(ParseBackground(text).status()));
  StepOf<v1::Decode>(item).set_background(std::string(text));
  return {};
}

std::vector<RecipeFlag> BaseFlags() {
  return {
      {"--preset", "NAME", "One that `halfpixel info` lists, such as imagenet"},
      {"--recipe", "FILE", "Recipe JSON, preprocessor_config.json, ONNX model or Paddle operator"},
      {"--node", "NAME", "The ONNX model's node. Default: its only Resize"},
      {"--processor-class", "NAME", "The Hugging Face class. Default: the config's own"},
  };
}

std::vector<RecipeFlag> SpatialFlags() {
  using Spatial = v1::SpatialResize;
  return {
      Size("--size", "Exactly this width and height", &Spatial::mutable_size),
      Size("--fit", "The largest size inside this one, in proportion", &Spatial::mutable_fit),
      Number("--short-side", "The shorter side's length, in proportion", &Spatial::set_short_side),
      Switch("--no-enlarge", "Leave smaller pictures at their size", &Spatial::set_no_enlarge),
      Choice("--filter", "nearest, nearest_exact, linear, cubic, lanczos3, box, area, hamming",
             &Spatial::set_filter),
      Choice("--like",
             "Give this library's bytes: pillow, opencv or torch; or an\n"
             "earlier release's: pillow@12, opencv@4",
             &Spatial::set_like),
      Switch("--align-corners", "Align the corner pixels' centres", &Spatial::set_align_corners),
  };
}

std::vector<RecipeFlag> OnnxFlags() {
  using Onnx = v1::OnnxResize;
  return {
      List<int64_t>("--sizes", "An output length for each axis", &Onnx::add_sizes),
      List<float>("--scales", "A factor for each axis, as float32", &Onnx::add_scales),
      List<int64_t>("--axes", "The axes that the lists are for. Default: all", &Onnx::add_axes),
      List<float>("--roi", "Starts, then ends, for tf_crop_and_resize", &Onnx::add_roi),
      Choice("--mode", "nearest (default), linear or cubic", &Onnx::set_mode),
      Choice("--coordinate-transformation-mode",
             "half_pixel (default), half_pixel_symmetric, pytorch_half_pixel,\n"
             "align_corners, asymmetric, tf_half_pixel_for_nn, tf_crop_and_resize",
             &Onnx::set_coordinate_transformation_mode),
      Choice("--nearest-mode", "round_prefer_floor (default), round_prefer_ceil, floor or ceil",
             &Onnx::set_nearest_mode),
      Number("--cubic-coeff-a", "Default: -0.75", &Onnx::set_cubic_coeff_a),
      Number("--extrapolation-value", "Fills what lies outside the input. Default: 0",
             &Onnx::set_extrapolation_value),
      Choice("--keep-aspect-ratio-policy", "stretch (default), not_larger or not_smaller",
             &Onnx::set_keep_aspect_ratio_policy),
      Switch("--exclude-outside", "Drop taps outside the input", &Onnx::set_exclude_outside),
      Number("--opset", "7 and 9 mean Upsample. Default: 19", &Onnx::set_opset),
  };
}

std::vector<RecipeFlag> SharedFlags() {
  return {
      {"--antialias", "", "Widen the filter when shrinking"},
      {"--no-antialias", "", "Do not widen it"},
      Switch("--precise", "Sum in float64 and round once; slower", &v1::Recipe::set_precise),
  };
}

std::vector<RecipeFlag> InputFlags() {
  using Decode = v1::Decode;
  return {
      Choice("--color", "keep (default), rgb, bgr, gray or indices", &Decode::set_color),
      {"--background", "COLOUR",
       "What transparency is blended on where alpha is removed: a\n"
       "name, #rrggbb, R,G,B, or none to drop it. Default: white",
       SetBackground},
      List<double>("--range", "LOW,HIGH: the deep or float samples that are black and white",
                   &Decode::add_range),
      {"--input-layout", "NAME", "A tensor's axes: hw, hwc, chw, nhwc or nchw. Default: by shape"},
      Switch("--ignore-orientation", "Do not apply EXIF orientation",
             &Decode::set_ignore_orientation),
      Switch("--allow-truncated", "Accept images that end early", &Decode::set_allow_truncated),
      Switch("--fast-jpeg", "Shrink JPEGs while decoding; changes pixels", &Decode::set_fast_jpeg),
      {"--box", "X0,Y0,X1,Y1", "Cut this out first. Repeat it for outputs NAME_0, NAME_1...",
       AddBox, /*repeatable=*/true},
      {"--flip", "", "Mirror the result left to right; padding stays where it is", SetFlip},
  };
}

std::vector<RecipeFlag> OutputFlags() {
  using Output = v1::Output;
  return {
      Size("--crop", "Keep the centre", &v1::Crop::mutable_size),
      Size("--pad", "Place the picture on a canvas", &v1::Pad::mutable_size),
      List<double>("--pad-value", "One value, or one a channel. Default: 0", &v1::Pad::add_value),
      Number("--rescale", "Values become (p * rescale - mean) / std. Takes 1/255",
             &Output::set_rescale, ParseFraction),
      List<double>("--mean", "One value, or one a channel", &Output::add_mean),
      List<double>("--std", "One value, or one a channel", &Output::add_std),
      {"--dtype", "NAME", "The output's type: float32, float16, bfloat16 or the input's", SetDtype},
      Choice("--layout", "The output's axes: hw, hwc, chw, nhwc or nchw", &Output::set_layout),
      Number("--quality", "For JPEG and WebP, 1 to 100. Default: 85", &Output::set_quality),
  };
}

std::vector<RecipeFlag> AllFlags() {
  std::vector<RecipeFlag> all;
  const auto add = [&all](const char* group, std::vector<RecipeFlag> flags) {
    for (RecipeFlag& flag : flags) {
      flag.group = group;
      all.push_back(std::move(flag));
    }
  };
  add("Base recipe (other flags override it)", BaseFlags());
  add(kSpatialGroup, SpatialFlags());
  add(kOnnxGroup, OnnxFlags());
  add("Either resize", SharedFlags());
  add("Before the resize", InputFlags());
  add("After the resize", OutputFlags());
  return all;
}

std::optional<std::string> FirstOfGroup(const FlagValues& flags, std::string_view group) {
  for (const RecipeFlag& flag : RecipeFlags()) {
    if (flag.group == group && flags.contains(flag.name)) return flag.name;
  }
  return std::nullopt;
}

Status CheckCombination(const FlagValues& flags) {
  static constexpr std::pair<const char*, const char*> kConflicts[] = {
      {"--preset", "--recipe"},   {"--sizes", "--scales"},   {"--size", "--fit"},
      {"--size", "--short-side"}, {"--fit", "--short-side"}, {"--antialias", "--no-antialias"},
  };
  for (const auto& [one, other] : kConflicts) {
    if (flags.contains(one) && flags.contains(other)) {
      return InvalidOption(one, " and ", other, " cannot be used together");
    }
  }
  for (const char* name : {"--node", "--processor-class"}) {
    if (flags.contains(name) && !flags.contains("--recipe")) {
      return InvalidOption(name, " needs --recipe");
    }
  }
  const std::optional<std::string> onnx = FirstOfGroup(flags, kOnnxGroup);
  const std::optional<std::string> spatial = FirstOfGroup(flags, kSpatialGroup);
  if (onnx && spatial) {
    return InvalidOption(*onnx, " belongs to the ONNX resize and ", *spatial,
                         " to the spatial one; they cannot be used together");
  }
  return {};
}

}  // namespace

const std::vector<RecipeFlag>& RecipeFlags() {
  static const std::vector<RecipeFlag> flags = AllFlags();
  return flags;
}

Status ApplyRecipeFlags(const FlagValues& flags, v1::Item& item) {
  HP_RETURN_IF_ERROR(CheckCombination(flags));
  for (const RecipeFlag& flag : RecipeFlags()) {
    const auto given = flags.find(flag.name);
    if (given == flags.end() || !flag.apply) continue;
    for (const std::string& value : given->second) {
      const Status status = flag.apply(value, item);
      if (status.ok()) continue;
      const bool names_flag = status.message().starts_with(flag.name);
      return InvalidOption(names_flag ? "" : flag.name + ": ", status.message());
    }
  }
  return {};
}

Status ApplyResizeFlags(const FlagValues& flags, const v1::Recipe& base, v1::Recipe& overrides) {
  const v1::Recipe merged = Merge(base, overrides);
  if (const auto given = flags.find("--input-layout"); given != flags.end()) {
    const StatusOr<v1::Layout> layout = ParseEnum<v1::Layout>(given->second.front(), given->first);
    if (!layout.ok()) return InvalidOption(layout.status().message());
    if (merged.has_onnx()) {
      overrides.mutable_onnx()->set_input_layout(*layout);
    } else {
      overrides.mutable_spatial()->set_input_layout(*layout);
    }
  }
  const auto given = flags.find("--antialias");
  if (given == flags.end() && !flags.contains("--no-antialias")) return {};
  const bool on = given != flags.end() && given->second.front() != kSwitchOff;
  if (merged.has_onnx()) {
    overrides.mutable_onnx()->set_antialias(on);
  } else if (HasSpatialResize(merged)) {
    overrides.mutable_spatial()->set_antialias(on);
  } else {
    return InvalidOption(given != flags.end() ? "--antialias" : "--no-antialias",
                         " needs a resize, such as --size or --sizes");
  }
  return {};
}

}  // namespace halfpixel::recipe
