#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "halfpixel/status.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::recipe {

// The presets that items can name. Immutable, so any number of threads may use it.
class Catalog {
 public:
  using Presets = std::map<std::string, v1::Recipe, std::less<>>;

  // The built-in presets and, unless `directory` is empty, its .json and .onnx files, each named by
  // its stem and replacing a built-in preset of that name. Fails on a bad file, naming it.
  static StatusOr<Catalog> Load(const std::string& directory = "");

  // The item's preset or recipe with its overrides merged in and its defaults named, validated. An
  // unknown preset is INVALID_ARGUMENT with the reason UNKNOWN_PRESET, and the message suggests the
  // closest name.
  StatusOr<v1::Recipe> Expand(const v1::Item& item) const;

  const Presets& presets() const { return presets_; }

  // From importing the directory, for the log.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Status AddDirectory(const std::string& directory);

  Presets presets_;
  std::vector<std::string> warnings_;
};

}  // namespace halfpixel::recipe
