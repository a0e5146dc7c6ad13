// Between the wire's descriptions of tensors and the engine's.
#pragma once

#include "halfpixel/plan.h"
#include "halfpixel/spec.h"
#include "halfpixel/status.h"
#include "halfpixel/tensor.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::recipe {

// Refuses a missing, unknown or string type, a rank outside 1 to 8 and a negative length.
StatusOr<TensorInfo> FromProto(const v1::TensorInfo& tensor);
v1::TensorInfo ToProto(const TensorInfo& tensor);

Box FromProto(const v1::Box& box);

// `input` is the tensor that ToSpec was given. The result has one entry for each of its axes, even
// where the spec added a batch axis.
v1::Geometry ToProto(const Geometry& geometry, const TensorInfo& input);

}  // namespace halfpixel::recipe
