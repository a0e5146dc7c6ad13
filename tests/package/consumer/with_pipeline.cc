// Reads an image file from standard input, and writes its thumbnail's pixels to standard output.
#include <iostream>
#include <iterator>
#include <string>

#include "halfpixel/pipeline.h"

int main() {
  const std::string file(std::istreambuf_iterator<char>(std::cin), {});
  halfpixel::v1::Item item;
  item.set_preset("thumbnail");
  const auto pipeline = halfpixel::Pipeline::Create();
  const auto outputs = pipeline.ok() ? (*pipeline)->Process(item, file) : pipeline.status();
  if (!outputs.ok()) {
    std::cerr << outputs.status().message() << '\n';
    return 1;
  }
  std::cout << outputs->data[0].chars();
}
