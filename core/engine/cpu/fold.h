#pragma once

#include <optional>

#include "core/engine/plan/program.h"

namespace halfpixel::internal {

// A feature map has many small planes, whose rows are too short to repay handling one by one. If
// the program only picks, this gives an equal one in which each plane is a single row.
std::optional<Program> WithPlanesAsRows(const Program& program);

}  // namespace halfpixel::internal
