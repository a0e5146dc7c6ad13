#pragma once

#include "halfpixel/spec.h"
#include "tests/fuzz/fuzz.h"

namespace halfpixel::fuzz {

// Mostly a valid spec for a small tensor, but any number in it may be extreme or senseless.
ResizeSpec ChooseSpec(Choices& choices);

}  // namespace halfpixel::fuzz
