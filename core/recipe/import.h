#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

struct ImportOptions {
  std::string node;             // For an ONNX model. Default: its only Resize or Upsample.
  std::string processor_class;  // For a Hugging Face config. Default: the one that it names.
  v1::Recipe overrides;         // If they are known: no warning asks for what they give.
};

struct Imported {
  v1::Recipe recipe;
  std::vector<std::string> warnings;  // Choices that the importer had to make.
};

// Turns a recipe file, a Hugging Face preprocessor_config.json, an ONNX model or a Paddle
// interpolate operator into a recipe. The kind is told by content. Whatever would change the
// result and is not understood is refused by name. A model's weights are skipped, never copied.
StatusOr<Imported> Import(std::string_view document, const ImportOptions& options = {});

// As Import, for a file of any size or a pipe. Errors and warnings start with the path.
StatusOr<Imported> ImportFile(const std::string& path, const ImportOptions& options = {});

}  // namespace halfpixel::recipe
