// What the values of `output.format` mean in terms of the codecs.
#pragma once

#include "core/codec/format.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// One that has an encoder. Null for a tensor, FORMAT_SAME or an unknown number.
const codec::Format* FileFormat(v1::Format format);

// What FORMAT_SAME makes of such a file: PNG if its own format cannot be written.
v1::Format SameFormat(const codec::Format& input);

// Whether `output.quality` may go with this format.
bool TakesQuality(v1::Format format);

}  // namespace halfpixel::recipe
