#pragma once

#include <cstdint>

#include "core/recipe/version.h"
#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// Checks what needs no input: the version, unknown fields and enum numbers, missing parts and
// fields that exclude each other. Numbers are left to the engine's Resolve.
Status Validate(const v1::Recipe& recipe);

Status CheckVersion(int64_t version);

// `spatial` may also hold just an input layout.
inline bool HasSpatialResize(const v1::Recipe& recipe) {
  return recipe.spatial().size_rule_case() != v1::SpatialResize::SIZE_RULE_NOT_SET;
}

// Either form of resize may name it.
inline v1::Layout InputLayout(const v1::Recipe& recipe) {
  return recipe.has_onnx() ? recipe.onnx().input_layout() : recipe.spatial().input_layout();
}

}  // namespace halfpixel::recipe
