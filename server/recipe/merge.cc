#include "server/recipe/merge.h"

#include <vector>

#include "server/recipe/validate.h"

namespace halfpixel::recipe {
namespace {

namespace pb = google::protobuf;

bool MergesByField(const pb::FieldDescriptor& field) {
  if (field.is_repeated() || field.message_type() == nullptr) return false;
  const bool is_size_rule = field.containing_type() == v1::SpatialResize::descriptor() &&
                            field.real_containing_oneof() != nullptr;
  return !is_size_rule && field.message_type() != v1::Size::descriptor();
}

// Protobuf's own merge would append to lists and blend sizes.
void ClearReplaced(const pb::Message& overrides, pb::Message& base) {
  const pb::Reflection& reflection = *base.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(overrides, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (MergesByField(*field)) {
      ClearReplaced(reflection.GetMessage(overrides, field),
                    *reflection.MutableMessage(&base, field));
    } else {
      reflection.ClearField(&base, field);
    }
  }
}

void ClearDisplaced(const v1::Recipe& overrides, v1::Recipe& base) {
  if (!overrides.onnx().sizes().empty()) base.mutable_onnx()->clear_scales();
  if (!overrides.onnx().scales().empty()) base.mutable_onnx()->clear_sizes();
  if (overrides.spatial().has_size()) base.mutable_spatial()->clear_no_enlarge();
  // PyTorch has both ways. The other two libraries have one each.
  const v1::Library library = overrides.spatial().like();
  if ((library == v1::LIBRARY_PILLOW || library == v1::LIBRARY_OPENCV) &&
      base.spatial().like() != v1::LIBRARY_UNSPECIFIED) {
    base.mutable_spatial()->clear_antialias();
  }
  const v1::Format format = overrides.output().format();
  if (format != v1::FORMAT_UNSPECIFIED && !TakesQuality(format)) {
    base.mutable_output()->clear_quality();
  }
}

}  // namespace

v1::Recipe Merge(const v1::Recipe& base, const v1::Recipe& overrides) {
  v1::Recipe merged = base;
  ClearDisplaced(overrides, merged);
  ClearReplaced(overrides, merged);
  merged.MergeFrom(overrides);
  return merged;
}

}  // namespace halfpixel::recipe
