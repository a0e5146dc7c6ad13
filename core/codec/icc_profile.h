// An ICC profile stays in its file until an output image needs it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/codec/codec.h"

namespace halfpixel::codec {

// Describes the profile that `parts` of `file` make when they are joined.
IccProfile LocateProfile(std::string_view file, std::span<const std::string_view> parts);

// The same for a zlib stream. One that is broken has no header, and so is no valid profile.
IccProfile LocateDeflatedProfile(std::string_view file, std::string_view stream);

// A few kilobytes of a file can inflate to any size, and real profiles are smaller than this.
inline constexpr int64_t kMaxDeflatedProfileBytes = 4 << 20;

std::string LoadProfile(const IccProfile& profile, std::string_view file);

}  // namespace halfpixel::codec
