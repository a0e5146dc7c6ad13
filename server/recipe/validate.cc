#include "server/recipe/validate.h"

#include <google/protobuf/unknown_field_set.h>

#include <string>
#include <vector>

#include "core/base/errors.h"
#include "server/recipe/spelling.h"

namespace halfpixel::recipe {
namespace {

namespace pb = google::protobuf;

constexpr int kMaxQuality = 100;

// Protobuf keeps quiet about what a newer client added, and ignoring it would change the result.
Status CheckAllKnown(const pb::Message& message, const std::string& path) {
  const pb::Reflection& reflection = *message.GetReflection();
  if (const pb::UnknownFieldSet& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    return InvalidRecipe(path.empty() ? "recipe" : path, ": unknown field number ",
                         unknown.field(0).number(), "; the client may be newer than the server");
  }
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->is_repeated()) continue;
    if (field->message_type() != nullptr) {
      HP_RETURN_IF_ERROR(
          CheckAllKnown(reflection.GetMessage(message, field), FieldPath(path, field->name())));
    } else if (const pb::EnumDescriptor* type = field->enum_type()) {
      const int number = reflection.GetEnumValue(message, field);
      if (type->FindValueByNumber(number) == nullptr) {
        return InvalidRecipe(FieldPath(path, field->name()), ": unknown value ", number,
                             ". Known: ", Join(Spellings(*type)));
      }
    }
  }
  return {};
}

Status CheckRequiredParts(const v1::Recipe& recipe) {
  if (recipe.has_spatial() &&
      recipe.spatial().size_rule_case() == v1::SpatialResize::SIZE_RULE_NOT_SET) {
    return InvalidRecipe("spatial: needs a size rule, such as size, fit or short_side");
  }
  if (recipe.has_crop() && !recipe.crop().has_size()) return InvalidRecipe("crop.size: missing");
  if (recipe.has_pad() && recipe.pad().canvas_case() == v1::Pad::CANVAS_NOT_SET) {
    return InvalidRecipe("pad: needs a size or a multiple");
  }
  if (recipe.output().has_patches() && !recipe.output().patches().has_size()) {
    return InvalidRecipe("output.patches.size: missing");
  }
  return {};
}

const char* FirstTensorField(const v1::Output& output) {
  if (output.has_rescale()) return "rescale";
  if (!output.mean().empty()) return "mean";
  if (!output.std().empty()) return "std";
  if (output.dtype() != v1::DATA_TYPE_UNSPECIFIED) return "dtype";
  if (output.layout() != v1::LAYOUT_UNSPECIFIED) return "layout";
  if (output.has_patches()) return "patches";
  return nullptr;
}

Status CheckOutput(const v1::Output& output) {
  if (output.dtype() == v1::DATA_TYPE_STRING) {
    return InvalidRecipe("output.dtype: string tensors are not supported");
  }
  const v1::Format format =
      output.format() == v1::FORMAT_UNSPECIFIED ? v1::FORMAT_TENSOR : output.format();
  const char* tensor_field = FirstTensorField(output);
  if (format != v1::FORMAT_TENSOR && tensor_field != nullptr) {
    return InvalidRecipe("output.", tensor_field, ": describes a tensor, but output.format is ",
                         Spell(format), ", an image file");
  }
  if (!output.has_quality()) return {};
  if (output.quality() < 1 || output.quality() > kMaxQuality) {
    return InvalidRecipe("output.quality: ", output.quality(), " is outside 1 to ", kMaxQuality);
  }
  if (!TakesQuality(format)) {
    return InvalidRecipe("output.quality: is for jpeg and webp, but output.format is ",
                         Spell(format));
  }
  return {};
}

}  // namespace

Status Validate(const v1::Recipe& recipe) {
  if (recipe.has_version()) HP_RETURN_IF_ERROR(CheckVersion(recipe.version()));
  HP_RETURN_IF_ERROR(CheckAllKnown(recipe, ""));
  HP_RETURN_IF_ERROR(CheckRequiredParts(recipe));
  return CheckOutput(recipe.output());
}

Status CheckVersion(int64_t version) {
  if (version >= 1 && version <= kRecipeVersion) return {};
  return InvalidRecipe(
      "version: ", version,
      version > kRecipeVersion ? " needs a newer halfpixel" : " is not a recipe version",
      "; this one reads versions 1 to ", kRecipeVersion);
}

bool TakesQuality(v1::Format format) {
  return format == v1::FORMAT_JPEG || format == v1::FORMAT_WEBP || format == v1::FORMAT_SAME;
}

}  // namespace halfpixel::recipe
