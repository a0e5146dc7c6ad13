// Replacing libjpeg's entropy decoder. Its modules call each other through tables of functions,
// but no installed header declares those, so the one entry used here is checked before it is.
#pragma once

#include "core/codec/jpeg_errors.h"

namespace halfpixel::codec {

// Fills the zeroed blocks of the next MCU, or skips it if they are null.
using McuReader = boolean (*)(j_decompress_ptr, JBLOCKROW*);

// Whether this is a libjpeg-turbo whose table is known, and a trial decode has confirmed it.
bool CanReplaceMcuReader();

// Returns the reader that was in place. Requires CanReplaceMcuReader(), and a started decompressor.
McuReader ReplaceMcuReader(jpeg_decompress_struct& info, McuReader reader);

}  // namespace halfpixel::codec
