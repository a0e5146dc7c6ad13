// Maps Paddle's interpolate operators as Paddle2ONNX does, but with `axes`: the batch and the
// channels then need no lengths, and channels-last data works too.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/import_formats.h"
#include "core/recipe/json_document.h"
#include "core/recipe/spelling.h"

namespace halfpixel::recipe {
namespace {

struct Method {
  std::string_view name;
  v1::Mode mode;
  size_t spatial_axes;  // 0: any.
};

constexpr std::array<Method, 5> kMethods = {{{"linear", v1::MODE_LINEAR, 1},
                                             {"bilinear", v1::MODE_LINEAR, 2},
                                             {"trilinear", v1::MODE_LINEAR, 3},
                                             {"nearest", v1::MODE_NEAREST, 0},
                                             {"bicubic", v1::MODE_CUBIC, 2}}};

// The framework's bookkeeping.
constexpr std::array kIrrelevantAttributes = {
    "is_test",     "mkldnn_data_type", "op_callstack", "op_device",  "op_namescope",   "op_role",
    "op_role_var", "stop_gradient",    "use_mkldnn",   "use_onednn", "with_quant_attr"};

// The output's size, from the first source that the operator has.
struct Target {
  std::string source;  // Empty if there is none.
  bool is_scale = false;
  std::vector<Json> values;  // Empty if they are known only at run time.
};

StatusOr<Method> ReadMethod(const Json& document, const Json& attrs) {
  HP_ASSIGN_OR_RETURN(const std::string type, Lookup(document, "", "type", AsString, ""));
  std::vector<std::string> types;
  for (const Method& method : kMethods) {
    const std::string name(method.name);
    types.push_back(name + "_interp");
    if (type != name && type != name + "_interp" && type != name + "_interp_v2") continue;
    HP_ASSIGN_OR_RETURN(const std::string stated,
                        Lookup(attrs, "attrs", "interp_method", AsString, name));
    if (stated == name) return method;
    return InvalidRecipe("attrs.interp_method: ", Quoted(stated), " contradicts the type ", type);
  }
  return InvalidRecipe("type: unknown Paddle operator ", Quoted(type), Suggest(type, types));
}

// A SizeTensor is a list of one-element tensors.
void Flatten(const Json& value, std::vector<Json>& values) {
  if (!value.is_array()) return values.push_back(value);
  for (const Json& element : value) Flatten(element, values);
}

Target TargetFrom(const Json& object, const std::string& path, const char* key, bool is_scale) {
  Target target{.is_scale = is_scale};
  if (const Json* value = Find(object, key)) Flatten(*value, target.values);
  if (!target.values.empty()) target.source = FieldPath(path, key);
  const auto names_a_variable = [](const Json& value) { return value.is_string(); };
  if (path == "inputs" &&
      std::any_of(target.values.begin(), target.values.end(), names_a_variable)) {
    target.values.clear();
  }
  return target;
}

StatusOr<Target> ReadTarget(const Json& inputs, const Json& attrs) {
  for (const Target& target : {TargetFrom(inputs, "inputs", "OutSize", false),
                               TargetFrom(inputs, "inputs", "SizeTensor", false),
                               TargetFrom(inputs, "inputs", "Scale", true)}) {
    if (!target.source.empty()) return target;
  }
  Target lengths{.source = "attrs.out_d, out_h, out_w"};
  for (const char* key : {"out_d", "out_h", "out_w"}) {
    HP_ASSIGN_OR_RETURN(const int64_t length, Lookup(attrs, "attrs", key, AsInteger, 0));
    // Once one is set, the rest must be: their number says which axes they are for.
    if (length > 0 || !lengths.values.empty()) lengths.values.emplace_back(length);
  }
  if (!lengths.values.empty()) return lengths;
  Target scale = TargetFrom(attrs, "attrs", "scale", true);
  if (scale.source.empty() || (scale.values.size() == 1 && scale.values[0] == 0)) {
    return InvalidRecipe("the operator has no OutSize, SizeTensor, Scale, out_w or scale");
  }
  return scale;
}

StatusOr<std::string> ReadLayout(const Json& attrs) {
  const std::string key = attrs.contains("data_format") ? "data_format" : "data_layout";
  HP_ASSIGN_OR_RETURN(const std::string layout, Lookup(attrs, "attrs", key, AsString, "NCHW"));
  const std::vector<std::string> known = {"NCW", "NWC", "NCHW", "NHWC", "NCDHW", "NDHWC"};
  if (std::find(known.begin(), known.end(), layout) != known.end()) return layout;
  return InvalidRecipe("attrs.", key, ": unknown value ", Quoted(layout), Suggest(layout, known));
}

// Paddle writes NCHW and NHWC for volumes too.
size_t CountSpatialAxes(const Method& method, const std::string& layout, const Target& target) {
  if (method.spatial_axes != 0) return method.spatial_axes;
  return target.values.size() == 3 ? 3 : layout.size() - 2;
}

void SetAxes(const std::string& layout, int64_t count, v1::OnnxResize& onnx) {
  const bool channels_last = layout.back() == 'C';
  // Counted from the end, the axes of NHWC also fit a decoded image.
  for (int64_t i = 0; i < count; ++i) onnx.add_axes(channels_last ? i - count - 1 : i + 2);
  if (!channels_last && count == 2) onnx.set_image_as_nchw(true);
}

Status SetTarget(Target target, size_t count, v1::OnnxResize& onnx) {
  if (target.is_scale && target.values.size() == 1) {
    target.values.assign(count, Json(target.values[0]));
  }
  if (target.values.size() != count) {
    return InvalidRecipe(target.source, ": ", target.values.size(), " values for ", count,
                         " spatial axes");
  }
  for (const Json& value : target.values) {
    if (target.is_scale) {
      HP_ASSIGN_OR_RETURN(const float scale, AsFloat(value, target.source));
      onnx.add_scales(scale);
    } else {
      HP_ASSIGN_OR_RETURN(const int64_t size, AsInteger(value, target.source));
      onnx.add_sizes(size);
    }
    if (!(value > 0)) return Unexpected(value, "more than 0", target.source);
  }
  return {};
}

// The defaults are the operator's own, which differ from those of Paddle's Python function.
Status SetSampling(const Method& method, const Json& attrs, v1::OnnxResize& onnx) {
  HP_ASSIGN_OR_RETURN(const bool align_corners,
                      Lookup(attrs, "attrs", "align_corners", AsBool, true));
  HP_ASSIGN_OR_RETURN(const int64_t align_mode, Lookup(attrs, "attrs", "align_mode", AsInteger, 1));
  if (align_mode != 0 && align_mode != 1) {
    return Unexpected(align_mode, "0 or 1", "attrs.align_mode");
  }
  auto coordinates = v1::COORDINATE_TRANSFORMATION_MODE_HALF_PIXEL;
  if (align_corners) {
    coordinates = v1::COORDINATE_TRANSFORMATION_MODE_ALIGN_CORNERS;
  } else if (method.mode == v1::MODE_NEAREST) {
    coordinates = v1::COORDINATE_TRANSFORMATION_MODE_ASYMMETRIC;
    onnx.set_nearest_mode(v1::NEAREST_MODE_FLOOR);
  } else if (method.mode == v1::MODE_LINEAR && align_mode == 1) {
    coordinates = v1::COORDINATE_TRANSFORMATION_MODE_ASYMMETRIC;
  }
  onnx.set_mode(method.mode);
  onnx.set_coordinate_transformation_mode(coordinates);
  return {};
}

}  // namespace

bool IsPaddleOperator(const Json& document) {
  return document.contains("attrs") || (document.contains("type") && document.contains("inputs"));
}

StatusOr<Imported> ImportPaddle(const Json& document, const v1::Recipe& overrides) {
  HP_RETURN_IF_ERROR(CheckKeys(document, {"type", "attrs", "inputs", "outputs", "name"}, ""));
  const auto part = [&](const char* key) {
    const Json* value = Find(document, key);
    return value != nullptr ? *value : Json::object();
  };
  const Json inputs = part("inputs");
  Json attrs = part("attrs");
  HP_ASSIGN_OR_RETURN(const Method method, ReadMethod(document, attrs));
  if (attrs.is_object()) {
    for (const char* key : kIrrelevantAttributes) attrs.erase(key);
  }
  HP_RETURN_IF_ERROR(CheckKeys(inputs, {"X", "OutSize", "SizeTensor", "Scale"}, "inputs"));
  HP_RETURN_IF_ERROR(CheckKeys(attrs,
                               {"interp_method", "align_corners", "align_mode", "data_layout",
                                "data_format", "out_d", "out_h", "out_w", "scale"},
                               "attrs"));
  HP_ASSIGN_OR_RETURN(const std::string layout, ReadLayout(attrs));
  HP_ASSIGN_OR_RETURN(const Target target, ReadTarget(inputs, attrs));

  Imported imported;
  v1::OnnxResize& onnx = *imported.recipe.mutable_onnx();
  const size_t count = CountSpatialAxes(method, layout, target);
  SetAxes(layout, static_cast<int64_t>(count), onnx);
  HP_RETURN_IF_ERROR(SetSampling(method, attrs, onnx));
  if (!target.values.empty()) {
    HP_RETURN_IF_ERROR(SetTarget(target, count, onnx));
  } else if (!GivesSize(overrides)) {
    imported.warnings.push_back(Concat(target.source, " is known only at run time; give onnx.",
                                       target.is_scale ? "scales" : "sizes", " for the ", count,
                                       " spatial axes in the request"));
  }
  return imported;
}

}  // namespace halfpixel::recipe
