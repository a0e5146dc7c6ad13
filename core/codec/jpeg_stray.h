// Bytes left over after a JPEG's scan or restart interval are either a writer's litter, or the sign
// that damage threw the entropy decoder out of step and so ended it early. libjpeg cannot tell.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/codec/codec.h"
#include "core/codec/jpeg_errors.h"

namespace halfpixel::codec {

// Whether the last `count` bytes of `read` are few, or one byte repeated.
bool IsJpegPadding(std::string_view read, size_t count);

// Reads the Huffman scan that libjpeg has just finished again, strictly: every code must be valid,
// and each interval must end as an encoder ends it. `data` starts at the scan's first byte.
// `coefficients` are libjpeg's, needed for a progressive scan.
StatusOr<bool> IsSoundJpegScan(jpeg_decompress_struct& info, std::string_view data,
                               jvirt_barray_ptr* coefficients, const Checkpoint& checkpoint);

}  // namespace halfpixel::codec
