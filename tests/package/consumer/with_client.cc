// with_client ADDRESS < photo > pixels: has a server make a thumbnail.
#include <halfpixel/client.h>

#include <iostream>
#include <iterator>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string photo(std::istreambuf_iterator<char>(std::cin), {});
  halfpixel::v1::Item item;
  item.set_preset("thumbnail");

  const auto client = halfpixel::Client::Connect(argv[1]);
  const auto reply = client.ok() ? client->Resize(item, photo) : client.status();
  if (!reply.ok()) {
    std::cerr << reply.status().message() << "\n";
    return 1;
  }
  std::cout << reply->data[0];
  return 0;
}
