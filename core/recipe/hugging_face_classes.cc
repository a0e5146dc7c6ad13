#include "core/recipe/hugging_face_classes.h"

#include <string>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/spelling.h"

namespace halfpixel::recipe::hugging_face {
namespace {

using enum Resample;
using enum Sizing;
using enum Step;

constexpr Statistics kHalf = {{0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
constexpr Statistics kImageNet = {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
constexpr Statistics kClip = {{0.48145466, 0.4578275, 0.40821073},
                              {0.26862954, 0.26130258, 0.27577711}};

constexpr SizeKeys Square(int64_t side) { return {.height = side, .width = side}; }
constexpr SizeKeys Edges(int64_t shortest, int64_t longest = 0) {
  return {.shortest_edge = shortest, .longest_edge = longest};
}

constexpr Family LikeClip(std::string_view name) {
  return {name, kShortSide, Edges(224), kBicubic, kClip, kOn, kOn, 224};
}
constexpr Family LikeDetr(std::string_view name) {
  return {name, kDetr, Edges(800, 1333), kBilinear, kImageNet, kOff, kMissing, 0, kOn};
}
constexpr Family LikeQwen(std::string_view name) {
  return {name, kQwen, Edges(56 * 56, 28 * 28 * 1280), kBicubic, kClip, kOn, kMissing, 0, kMissing};
}

constexpr Family kFamilies[] = {
    {"Beit", kSquare, Square(224), kBicubic, kHalf, kOff, kOff, 224, kMissing},
    LikeClip("Bit"),
    {"Blip", kSquare, Square(384), kBicubic, kClip, kOn},
    LikeClip("ChineseCLIP"),
    LikeClip("CLIP"),
    LikeDetr("ConditionalDetr"),
    {"ConvNext", kConvNext, Edges(384), kBicubic, kHalf, kOff, kOff, 0, kMissing},
    LikeDetr("DeformableDetr"),
    {"DeiT", kSquare, Square(256), kBicubic, kHalf, kOff, kOn, 224},
    LikeDetr("Detr"),
    LikeDetr("GroundingDino"),
    {"MobileNetV1", kShortSide, Edges(256), kBilinear, kHalf, kOff, kOn, 224},
    {"MobileNetV2", kShortSide, Edges(256), kBilinear, kHalf, kOff, kOn, 224, kMissing},
    {"OwlViT", kSquare, Square(768), kBicubic, kClip, kOn, kOff, 768},
    {"Pvt", kSquare, Square(224), kBicubic, kImageNet},
    LikeQwen("Qwen2VL"),
    LikeQwen("Qwen2_5_VL"),
    LikeQwen("Qwen3VL"),
    {"RTDetr", kShortSide, Square(640), kBilinear, kImageNet, kOff, kMissing, 0, kOff, 0, kOff},
    {"Sam", kSam, Edges(0, 1024), kBilinear, kImageNet, kOn, kOff, 0, kOn, 1024},
    {"Segformer", kSquare, Square(512), kBilinear, kImageNet, kOff, kMissing, 0, kMissing},
    {"Siglip", kShortSide, Square(224), kBicubic, kHalf, kOn},
    {"ViT", kSquare, Square(224), kBilinear, kHalf},
};

bool RemoveSuffix(std::string_view& name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  return true;
}

}  // namespace

StatusOr<ProcessorClass> FindClass(std::string_view name) {
  std::string_view stem = name;
  const bool uses_pillow = RemoveSuffix(stem, "Pil");
  if (!uses_pillow) RemoveSuffix(stem, "Fast");
  if (!RemoveSuffix(stem, "ImageProcessor")) RemoveSuffix(stem, "FeatureExtractor");
  std::vector<std::string> names;
  for (const Family& family : kFamilies) {
    if (Lower(family.name) == Lower(stem)) return ProcessorClass{&family, uses_pillow};
    names.emplace_back(family.name);
  }
  // No closest name is offered: a class that is spelt much the same may work quite differently.
  return InvalidRecipe("the processor class ", Quoted(name),
                       " is not supported. Supported families: ", Join(names));
}

}  // namespace halfpixel::recipe::hugging_face
