// .npy files. One that is read must survive being written and read again.
#include "client/cli/npy.h"

#include <string>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/meter.h"

namespace halfpixel::fuzz {
namespace {

void Check(std::string_view file) {
  const Meter meter;
  const StatusOr<cli::NpyArray> array = cli::ParseNpy(std::string(file));
  // The file, and a copy in row-major order.
  meter.RequireWithin("ParseNpy", 2 * std::ssize(file), std::chrono::nanoseconds(10 * file.size()));
  if (!array.ok()) return RequireRefusal(array.status());
  Require(std::ssize(array->data) == *ByteSize(array->tensor), "the data fill the shape");
  const StatusOr<cli::NpyArray> again = cli::ParseNpy(cli::NpyHeader(array->tensor) + array->data);
  RequireOk(again.status());
  Require(again->tensor == array->tensor && again->data == array->data, "the same array");
}

}  // namespace
}  // namespace halfpixel::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  halfpixel::fuzz::Check(halfpixel::fuzz::AsText(data, size));
  return 0;
}
