// The pipeline's answers as messages, for the server and for halfpixel/pipeline.h alike.
#pragma once

#include <string_view>

#include "core/pipeline/runner.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::pipeline {

// `document` stands for the request's own, which need not have been copied into it.
StatusOr<v1::ImportRecipeResponse> ImportRecipe(std::string_view document,
                                                const v1::ImportRecipeRequest& request);

// Without the limits on messages and streams, which only a server has.
v1::GetServerInfoResponse Describe(Runner& runner);

// Stages that did not run stay unset.
v1::Timings ToProto(const Timings& timings);

}  // namespace halfpixel::pipeline
