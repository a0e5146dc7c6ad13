#include "core/codec/icc_profile.h"

#include <utility>

#include "core/codec/bytes.h"
#include "core/codec/inflate.h"

namespace halfpixel::codec {
namespace {

constexpr size_t kHeaderBytes = 128;

IccProfile::Part PartOf(std::string_view file, std::string_view part) {
  return {static_cast<size_t>(part.data() - file.data()), part.size()};
}

}  // namespace

IccProfile LocateProfile(std::string_view file, std::span<const std::string_view> parts) {
  IccProfile profile;
  for (const std::string_view part : parts) {
    if (part.empty()) continue;
    profile.parts.push_back(PartOf(file, part));
    profile.header += part.substr(0, kHeaderBytes - profile.header.size());
    profile.size += std::ssize(part);
  }
  return profile;
}

IccProfile LocateDeflatedProfile(std::string_view file, std::string_view stream) {
  if (stream.empty()) return {};
  Inflated inflated = Inflate(stream, kHeaderBytes, kMaxDeflatedProfileBytes);
  if (!inflated.is_whole) inflated.bytes.clear();
  return {.parts = {PartOf(file, stream)},
          .is_deflated = true,
          .header = std::move(inflated.bytes),
          .size = static_cast<int64_t>(inflated.size)};
}

std::string LoadProfile(const IccProfile& profile, std::string_view file) {
  const auto read = [&](IccProfile::Part part) { return Slice(file, part.offset, part.size); };
  if (profile.is_deflated) return Inflate(read(profile.parts[0]), profile.size, profile.size).bytes;
  std::string bytes;
  bytes.reserve(profile.size);
  for (const IccProfile::Part part : profile.parts) bytes += read(part);
  return bytes;
}

}  // namespace halfpixel::codec
