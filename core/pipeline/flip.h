// Mirroring an output left to right. The picture is mirrored where it lies, and padding stays.
#pragma once

#include <cstddef>
#include <span>

#include "halfpixel/plan.h"
#include "halfpixel/spec.h"
#include "halfpixel/status.h"

namespace halfpixel::pipeline {

// Makes the geometry that of the mirrored output. Fails if the output has no width to mirror.
Status FlipGeometry(const ResizeSpec& spec, Geometry& geometry);

// `spec` must name its input's layout, and `resolution` is its own.
void FlipPixels(const ResizeSpec& spec, const Resolution& resolution, std::span<std::byte> output);

}  // namespace halfpixel::pipeline
