// Doubles the length of a vector, and prints it.
#include <halfpixel/executor.h>

#include <iostream>

int main() {
  const std::vector<float> input = {0, 4};
  std::vector<float> output(4);

  halfpixel::ResizeSpec spec;
  spec.input = {halfpixel::DType::kFloat32, {2}};
  spec.resize = halfpixel::OnnxResize{.sizes = {4}, .mode = halfpixel::Mode::kLinear};
  const auto plan = halfpixel::Plan::Create(spec);
  const auto executor = halfpixel::Executor::Create();
  if (!plan.ok() || !executor.ok()) return 1;

  const halfpixel::Status status = (*executor)->Run(*plan, std::as_bytes(std::span(input)),
                                                    std::as_writable_bytes(std::span(output)));
  for (const float value : output) std::cout << value << "\n";
  return status.ok() ? 0 : 1;
}
