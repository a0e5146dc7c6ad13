#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/hugging_face_classes.h"
#include "core/recipe/import_formats.h"
#include "core/recipe/json_document.h"
#include "core/recipe/spelling.h"

namespace halfpixel::recipe {
namespace {

using hugging_face::Family;
using hugging_face::ProcessorClass;
using hugging_face::SizeKeys;
using hugging_face::Sizing;
using hugging_face::Step;

constexpr int64_t kMaxSide = (int64_t{1} << 31) - 1;

constexpr std::array kClassKeys = {"image_processor_type", "feature_extractor_type"};

// A config that names no class is known by these.
constexpr std::array kStepKeys = {
    "do_resize", "size",       "default_to_square", "resample",      "do_center_crop",
    "crop_size", "do_rescale", "rescale_factor",    "do_normalize",  "image_mean",
    "image_std", "do_pad",     "pad_size",          "do_convert_rgb"};

StatusOr<int64_t> AsLength(const Json& value, std::string_view path) {
  HP_ASSIGN_OR_RETURN(const int64_t length, AsInteger(value, path));
  if (length < 1 || length > kMaxSide) return Unexpected(value, Concat("1 to ", kMaxSide), path);
  return length;
}

// Takes an object, [height, width], or a number, which gives a square.
StatusOr<SizeKeys> AsSizeKeys(const Json& value, std::string_view path) {
  SizeKeys size;
  if (!value.is_object()) {
    const bool is_pair = value.is_array() && value.size() == 2;
    HP_ASSIGN_OR_RETURN(size.height, AsLength(is_pair ? value[0] : value, path));
    HP_ASSIGN_OR_RETURN(size.width, AsLength(is_pair ? value[1] : value, path));
    return size;
  }
  HP_RETURN_IF_ERROR(CheckKeys(value, {"height", "width", "shortest_edge", "longest_edge"}, path));
  HP_ASSIGN_OR_RETURN(size.height, Lookup(value, path, "height", AsLength, 0));
  HP_ASSIGN_OR_RETURN(size.width, Lookup(value, path, "width", AsLength, 0));
  HP_ASSIGN_OR_RETURN(size.shortest_edge, Lookup(value, path, "shortest_edge", AsLength, 0));
  HP_ASSIGN_OR_RETURN(size.longest_edge, Lookup(value, path, "longest_edge", AsLength, 0));
  if ((size.height > 0) != (size.width > 0) ||
      (size.height > 0) == (size.shortest_edge > 0 || size.longest_edge > 0)) {
    return InvalidRecipe(path, ": needs height and width, or else edges");
  }
  return size;
}

StatusOr<std::vector<double>> AsNumbers(const Json& value, std::string_view path) {
  std::vector<double> numbers;
  for (const Json& element : value.is_array() ? value : Json::array({value})) {
    HP_ASSIGN_OR_RETURN(const double number, AsNumber(element, path));
    numbers.push_back(number);
  }
  if (numbers.empty()) return Unexpected(value, "a number for each channel", path);
  return numbers;
}

void SetSize(int64_t width, int64_t height, v1::Size& size) {
  size.set_width(width);
  size.set_height(height);
}

// Reads the keys that the class reads. The class stores any other and never looks at it.
class ConfigReader {
 public:
  ConfigReader(const Json& config, ProcessorClass processor)
      : config_(config), family_(*processor.family), uses_pillow_(processor.uses_pillow) {}

  StatusOr<Imported> Read() && {
    HP_RETURN_IF_ERROR(ReadResize());
    HP_RETURN_IF_ERROR(ReadCrop());
    HP_RETURN_IF_ERROR(ReadPad());
    HP_RETURN_IF_ERROR(ReadValues());
    HP_RETURN_IF_ERROR(ReadArrangement());
    HP_RETURN_IF_ERROR(ReadColor());
    return Imported{std::move(recipe_), std::move(warnings_)};
  }

 private:
  // The library stores a null over the class's default, and then finds it false.
  StatusOr<bool> IsOn(const std::string& key, Step step) const {
    if (step == Step::kMissing) return false;
    return Lookup(config_, "", key, AsBool, step == Step::kOn && !config_.contains(key));
  }

  StatusOr<int64_t> Length(const std::string& key, int64_t fallback) const {
    return Lookup(config_, "", key, AsLength, fallback);
  }

  Status ReadResize() {
    HP_ASSIGN_OR_RETURN(const bool do_resize, IsOn("do_resize", Step::kOn));
    if (!do_resize) return {};
    HP_RETURN_IF_ERROR(ReadSampling());
    if (family_.sizing == Sizing::kQwen) return ReadQwenRule();
    HP_ASSIGN_OR_RETURN(const SizeKeys size, ReadSize());
    const bool has_short_side = size.shortest_edge > 0;
    const bool has_long_side = size.longest_edge > 0;
    v1::SpatialResize& spatial = *recipe_.mutable_spatial();
    if (family_.sizing == Sizing::kConvNext) {
      return has_short_side ? ReadConvNextRule(size.shortest_edge) : NeedsKey("shortest_edge");
    }
    if (family_.sizing == Sizing::kSam) {
      if (!has_long_side) return NeedsKey("longest_edge");
      spatial.set_sam(size.longest_edge);
    } else if (has_long_side) {
      if (!has_short_side) return NeedsKey("shortest_edge");
      spatial.mutable_detr()->set_short_side(size.shortest_edge);
      spatial.mutable_detr()->set_max_long_side(size.longest_edge);
    } else if (has_short_side) {
      spatial.set_torchvision(size.shortest_edge);
    } else {
      SetSize(size.width, size.height, *spatial.mutable_size());
    }
    return {};
  }

  Status NeedsKey(const char* key) const {
    return InvalidRecipe("size: the ", family_.name, " processor needs ", key);
  }

  // Spelt out in full, so that overriding `like` alone gives the other processor.
  Status ReadSampling() {
    constexpr std::array kFilters = {v1::FILTER_NEAREST_EXACT, v1::FILTER_LANCZOS3,
                                     v1::FILTER_LINEAR,        v1::FILTER_CUBIC,
                                     v1::FILTER_BOX,           v1::FILTER_HAMMING};
    HP_ASSIGN_OR_RETURN(const int64_t resample, Lookup(config_, "", "resample", AsInteger,
                                                       static_cast<int64_t>(family_.resample)));
    if (resample < 0 || resample >= std::ssize(kFilters)) {
      return Unexpected(resample, "one of Pillow's filters, 0 to 5", "resample");
    }
    v1::SpatialResize& spatial = *recipe_.mutable_spatial();
    spatial.set_filter(kFilters[resample]);
    spatial.set_antialias(true);
    spatial.set_like(uses_pillow_ ? v1::LIBRARY_PILLOW : v1::LIBRARY_TORCH);
    return {};
  }

  StatusOr<SizeKeys> ReadSize() const {
    HP_ASSIGN_OR_RETURN(
        const bool use_square_size,
        IsOn("use_square_size", family_.name == "CLIP" ? Step::kOff : Step::kMissing));
    if (use_square_size) {  // The class takes its own length, whatever the config's.
      const int64_t side = family_.size.shortest_edge;
      return SizeKeys{.height = side, .width = side};
    }
    HP_ASSIGN_OR_RETURN(const SizeKeys size, Lookup(config_, "", "size", AsSizeKeys, family_.size));
    const Json* value = Find(config_, "size");
    return value != nullptr && value->is_number() ? ReadBareSize(size.height) : size;
  }

  StatusOr<SizeKeys> ReadBareSize(int64_t length) const {
    if (family_.sizing == Sizing::kSam) return SizeKeys{.longest_edge = length};
    if (family_.sizing == Sizing::kDetr) {
      HP_ASSIGN_OR_RETURN(const int64_t max_size, Length("max_size", family_.size.longest_edge));
      return SizeKeys{.shortest_edge = length, .longest_edge = max_size};
    }
    HP_ASSIGN_OR_RETURN(const bool is_square, Lookup(config_, "", "default_to_square", AsBool,
                                                     family_.sizing == Sizing::kSquare));
    return is_square ? SizeKeys{.height = length, .width = length}
                     : SizeKeys{.shortest_edge = length};
  }

  Status ReadConvNextRule(int64_t side) {
    constexpr int64_t kStretchFrom = 384;
    if (side >= kStretchFrom) {
      SetSize(side, side, *recipe_.mutable_spatial()->mutable_size());
      return {};
    }
    HP_ASSIGN_OR_RETURN(const double kept, Lookup(config_, "", "crop_pct", AsNumber, 0.875));
    const double short_side = static_cast<double>(side) / kept;
    if (!(kept > 0 && kept <= 1 && short_side <= kMaxSide)) {
      return InvalidRecipe("crop_pct: ", kept, " is not a usable fraction between 0 and 1");
    }
    recipe_.mutable_spatial()->set_torchvision(static_cast<int64_t>(short_side));
    SetSize(side, side, *recipe_.mutable_crop()->mutable_size());
    return {};
  }

  Status ReadQwenRule() {
    SizeKeys area = family_.size;
    if (const Json* size = Find(config_, "size")) {
      HP_RETURN_IF_ERROR(
          CheckKeys(*size, {"shortest_edge", "longest_edge", "min_pixels", "max_pixels"}, "size"));
      HP_RETURN_IF_ERROR(ReadArea(*size, "size", "min_pixels", "max_pixels", area));
      HP_RETURN_IF_ERROR(ReadArea(*size, "size", "shortest_edge", "longest_edge", area));
    }
    HP_RETURN_IF_ERROR(ReadArea(config_, "", "min_pixels", "max_pixels", area));
    HP_ASSIGN_OR_RETURN(const v1::Patches patches, ReadPatches());
    v1::QwenRule& rule = *recipe_.mutable_spatial()->mutable_qwen();
    rule.set_multiple(patches.size() * patches.merge());
    rule.set_min_pixels(area.shortest_edge);
    rule.set_max_pixels(area.longest_edge);
    return {};
  }

  static Status ReadArea(const Json& object, const char* path, const char* least, const char* most,
                         SizeKeys& area) {
    HP_ASSIGN_OR_RETURN(area.shortest_edge,
                        Lookup(object, path, least, AsInteger, area.shortest_edge));
    HP_ASSIGN_OR_RETURN(area.longest_edge,
                        Lookup(object, path, most, AsInteger, area.longest_edge));
    return {};
  }

  StatusOr<v1::Patches> ReadPatches() const {
    HP_ASSIGN_OR_RETURN(const int64_t size, Length("patch_size", 14));
    HP_ASSIGN_OR_RETURN(const int64_t merge, Length("merge_size", 2));
    HP_ASSIGN_OR_RETURN(const int64_t frames, Length("temporal_patch_size", 2));
    v1::Patches patches;
    patches.set_size(size);
    patches.set_merge(merge);
    patches.set_frames(frames);
    return patches;
  }

  Status ReadRectangle(const std::string& key, int64_t default_side, v1::Size& out) const {
    HP_ASSIGN_OR_RETURN(const SizeKeys size,
                        Lookup(config_, "", key, AsSizeKeys, {default_side, default_side}));
    if (size.height == 0) return InvalidRecipe(key, ": needs a height and a width");
    SetSize(size.width, size.height, out);
    return {};
  }

  Status ReadCrop() {
    HP_ASSIGN_OR_RETURN(const bool do_crop, IsOn("do_center_crop", family_.crop));
    if (!do_crop) return {};
    v1::Size size;
    HP_RETURN_IF_ERROR(ReadRectangle("crop_size", family_.crop_size, size));
    // ConvNext's resize has a crop of its own. The two are one unless both drop an odd pixel.
    if (const int64_t side = recipe_.crop().size().width(); side > 0) {
      const auto is_centred = [side](int64_t kept) {
        return kept <= side && (side - kept) % 2 == 0;
      };
      if (!is_centred(size.width()) || !is_centred(size.height())) {
        return InvalidRecipe("crop_size: after the ", family_.name, " processor's own crop to ",
                             side, ", only a crop that takes the same from each side is supported");
      }
    }
    *recipe_.mutable_crop()->mutable_size() = size;
    return {};
  }

  Status ReadPad() {
    if (Find(config_, "pad_size") == nullptr && family_.pad_size == 0) return {};
    const bool has_old_name = family_.sizing == Sizing::kDetr && !config_.contains("do_pad") &&
                              config_.contains("pad_and_return_pixel_mask");
    HP_ASSIGN_OR_RETURN(const bool do_pad,
                        IsOn(has_old_name ? "pad_and_return_pixel_mask" : "do_pad", family_.pad));
    if (!do_pad) return {};
    v1::Pad& pad = *recipe_.mutable_pad();
    pad.set_position(v1::PAD_POSITION_TOP_LEFT);
    pad.set_after_normalize(true);
    return ReadRectangle("pad_size", family_.pad_size, *pad.mutable_size());
  }

  Status ReadValues() {
    v1::Output& output = *recipe_.mutable_output();
    const bool has_old_name = family_.name == "OwlViT" && config_.contains("rescale");
    HP_ASSIGN_OR_RETURN(const bool do_rescale,
                        IsOn(has_old_name ? "rescale" : "do_rescale", Step::kOn));
    HP_ASSIGN_OR_RETURN(const bool do_normalize, IsOn("do_normalize", family_.normalize));
    if (do_rescale) {
      HP_ASSIGN_OR_RETURN(const double factor,
                          Lookup(config_, "", "rescale_factor", AsNumber, 1.0 / 255));
      output.set_rescale(factor);
    }
    if (do_normalize) {
      HP_RETURN_IF_ERROR(ReadList("image_mean", family_.statistics.mean, *output.mutable_mean()));
      HP_RETURN_IF_ERROR(ReadList("image_std", family_.statistics.std, *output.mutable_std()));
    }
    if (!do_rescale && !do_normalize) output.set_dtype(v1::DATA_TYPE_FLOAT32);
    return {};
  }

  Status ReadList(const std::string& key, const std::array<double, 3>& fallback,
                  google::protobuf::RepeatedField<double>& out) const {
    HP_ASSIGN_OR_RETURN(const std::vector<double> list,
                        Lookup(config_, "", key, AsNumbers, {fallback.begin(), fallback.end()}));
    out.Add(list.begin(), list.end());
    return {};
  }

  Status ReadArrangement() {
    if (family_.sizing == Sizing::kQwen) {
      HP_ASSIGN_OR_RETURN(*recipe_.mutable_output()->mutable_patches(), ReadPatches());
    } else {
      recipe_.mutable_output()->set_layout(v1::LAYOUT_CHW);
    }
    return {};
  }

  // Callers of a processor that does not convert to RGB do it themselves, unless the model takes
  // other channels, which shows in the number of means.
  Status ReadColor() {
    HP_ASSIGN_OR_RETURN(const bool converts, IsOn("do_convert_rgb", family_.convert_rgb));
    const Json* mean = Find(config_, "image_mean");
    v1::Color color = v1::COLOR_RGB;
    if (!converts && mean != nullptr && mean->is_array() && mean->size() != 3) {
      color = mean->size() == 1 ? v1::COLOR_GRAY : v1::COLOR_KEEP;
      warnings_.push_back(Concat("image_mean is for ", mean->size(), "-channel images, so ",
                                 "decode.color is ", Spell(color), " rather than rgb"));
    }
    recipe_.mutable_decode()->set_color(color);
    return {};
  }

  const Json& config_;
  const Family& family_;
  const bool uses_pillow_;
  v1::Recipe recipe_;
  std::vector<std::string> warnings_;
};

// A processor_config.json holds the same keys one level down.
const Json& ImageProcessorPart(const Json& document) {
  const Json* nested = Find(document, "image_processor");
  return nested != nullptr && nested->is_object() ? *nested : document;
}

StatusOr<std::string> NamedClass(const Json& config) {
  for (const char* key : kClassKeys) {
    if (const Json* name = Find(config, key)) return AsString(*name, key);
  }
  return InvalidRecipe(
      "the config has no image_processor_type, and its keys mean different things to different "
      "classes; name the class, such as ViTImageProcessor, with processor_class");
}

}  // namespace

bool IsHuggingFaceConfig(const Json& document, const std::string& processor_class) {
  const Json& config = ImageProcessorPart(document);
  const auto has = [&](const char* key) { return config.contains(key); };
  if (std::any_of(kClassKeys.begin(), kClassKeys.end(), has)) return true;
  // A recipe with a stray "size" is still a recipe.
  for (const auto& item : config.items()) {
    if (v1::Recipe::descriptor()->FindFieldByName(item.key()) != nullptr) return false;
  }
  return !processor_class.empty() || std::any_of(kStepKeys.begin(), kStepKeys.end(), has);
}

StatusOr<Imported> ImportHuggingFace(const Json& document, const std::string& processor_class) {
  const Json& config = ImageProcessorPart(document);
  HP_ASSIGN_OR_RETURN(const std::string name,
                      processor_class.empty() ? NamedClass(config) : processor_class);
  HP_ASSIGN_OR_RETURN(const ProcessorClass processor, hugging_face::FindClass(name));
  return ConfigReader(config, processor).Read();
}

}  // namespace halfpixel::recipe
