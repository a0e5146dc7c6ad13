#pragma once

namespace halfpixel::recipe {

// The recipe format that halfpixel writes.
inline constexpr int kRecipeVersion = 2;

// Raise it in any release that gives other bytes for some recipe and input, so that `--resume`
// makes its outputs again.
inline constexpr int kResultsRevision = 1;

}  // namespace halfpixel::recipe
