// Mutations that keep a PNG or a TIFF readable: they edit chunks and directory entries, and then
// mend lengths, checksums and offsets. Other files, and half of these, get libFuzzer's own.
#include <zlib.h>

#include <algorithm>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "core/codec/bytes.h"
#include "core/codec/codec.h"
#include "core/codec/inflate.h"
#include "core/codec/png_chunks.h"
#include "core/codec/tiff_directory.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace halfpixel::fuzz {
namespace {

using namespace std::string_literals;
using codec::AppendUint;
using codec::Endian;

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  size_t Below(size_t count) { return engine_() % count; }

  // Each order of magnitude is as likely.
  size_t UpToBits(int bits) { return 1 + Below(size_t{1} << Below(bits + 1)); }

  template <typename T>
  T Of(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }

  // For a size, a count or a code.
  uint32_t Number() {
    if (Below(4) > 0) return UpToBits(Below(2) == 0 ? 4 : 17) - 1;
    return Of<uint32_t>(
        {16, 32, 64, 4096, 32771, 32773, 32809, 32946, 50001, 65535, 0x7fffffff, ~0U});
  }

 private:
  std::minstd_rand engine_;
};

std::string Mutated(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

std::string Deflated(std::string_view bytes) {
  std::vector<Bytef> stream(compressBound(bytes.size()));
  uLongf size = stream.size();
  compress(stream.data(), &size, codec::Unsigned(bytes), bytes.size());
  return std::string(codec::View(stream.data(), size));
}

// Changes what a zlib stream holds, or makes it inflate to far more.
std::string WithMutatedContent(std::string_view stream, Random& random) {
  constexpr size_t kMaxBytes = 64 << 10;
  std::string content = codec::Inflate(stream, kMaxBytes, kMaxBytes).bytes;
  return Deflated(random.Below(8) > 0 ? Mutated(content) : content.append(random.UpToBits(22), 0));
}

struct Chunk {
  std::string type;
  std::string payload;
};

Chunk NewChunk(Random& random) {
  const std::string exif = "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s;
  return random.Of<Chunk>({
      {"iCCP", "name\0\0"s + Deflated(std::string(36, '\0') + "acsp")},
      {"zTXt", "Raw profile type exif\0\0"s + Deflated("\nexif\n8\n4d4d002a00000008")},
      {"zTXt", "XML:com.adobe.xmp\0\0"s + Deflated("tiff:Orientation=\"6\"")},
      {"iTXt", "XML:com.adobe.xmp\0\0\0\0\0tiff:Orientation>8"s},
      {"tEXt", "exif\0"s + exif},
      {"eXIf", exif},
      {"tRNS", std::string(random.UpToBits(3), 1)},
      {"PLTE", std::string(random.UpToBits(10), 1)},
      {"fcTL", std::string(26, 0)},
      {"IDAT", ""},
  });
}

void EditChunks(std::vector<Chunk>& chunks, Random& random) {
  const auto place = chunks.begin() + static_cast<ptrdiff_t>(random.Below(chunks.size()));
  std::string& payload = place->payload;
  switch (random.Below(8)) {
    case 0:
      chunks.erase(place);
      break;
    case 1:
      chunks.insert(place, random.UpToBits(8), Chunk(*place));
      break;
    case 2:
      std::swap(*place, chunks[random.Below(chunks.size())]);
      break;
    case 3:
      chunks.insert(place + 1, NewChunk(random));
      break;
    case 4: {
      const size_t split = random.Below(payload.size() + 1);
      const Chunk tail = {place->type, payload.substr(split)};
      payload.resize(split);
      chunks.insert(place + 1, tail);
      break;
    }
    case 5: {
      std::string side;
      AppendUint(side, random.Number(), 4, Endian::kBig);
      if (chunks[0].payload.size() >= 8) chunks[0].payload.replace(4 * random.Below(2), 4, side);
      break;
    }
    case 6:
      payload = Mutated(payload);
      break;
    default: {
      const size_t key_end = std::min(payload.find('\0'), payload.size());
      const size_t start = place->type == "IDAT" ? 0 : std::min(key_end + 2, payload.size());
      payload = payload.substr(0, start) + WithMutatedContent(payload.substr(start), random);
    }
  }
}

std::string MutatedPng(std::string_view file, Random& random) {
  std::vector<Chunk> chunks;
  for (std::string_view rest = codec::Slice(file, 8);
       const auto chunk = codec::NextPngChunk(rest);) {
    chunks.push_back({std::string(chunk->type), std::string(chunk->payload)});
  }
  if (chunks.empty()) return {};
  EditChunks(chunks, random);
  chunks.push_back({"IEND", ""});
  std::string mutated(file.substr(0, 8));
  for (const Chunk& chunk : chunks) {
    const std::string body = chunk.type + chunk.payload;
    AppendUint(mutated, chunk.payload.size(), 4, Endian::kBig);
    mutated += body;
    AppendUint(mutated, crc32_z(0, codec::Unsigned(body), body.size()), 4, Endian::kBig);
  }
  return mutated;
}

// Writes the first directory anew at the end of the file, where new values go too. Nothing else
// moves, so the other offsets still hold.
class TiffEditor {
 public:
  TiffEditor(std::string_view file, const codec::TiffDirectory& directory, Random& random)
      : original_(file),
        directory_(directory),
        random_(random),
        entry_bytes_(directory.NewEntry(0, 0).size()),
        word_bytes_((entry_bytes_ - 4) / 2),
        file_(file),
        entries_(directory.entries()) {
    const size_t end = directory.entries().end() - file.begin() + word_bytes_;
    if (end == file.size()) file_.resize(end - directory.NewDirectory(entries_).size());
  }

  std::string Mutate() {
    const size_t place = random_.Below(entries_.size() / entry_bytes_) * entry_bytes_;
    const uint32_t tag = codec::ReadUint(entries_, place, 2, directory_.endian());
    switch (random_.Below(8)) {
      case 0:
        entries_.erase(place, entry_bytes_);
        break;
      case 1:
        Set(tag, {random_.Number()});
        break;
      case 2:
        Set(random_.Of({254, 256, 257, 258, 259, 262, 266, 274, 277, 278, 284,  292,
                        317, 320, 322, 323, 338, 339, 347, 513, 530, 700, 34675}),
            std::vector<uint32_t>(random_.Below(2) == 0 ? 1 : random_.UpToBits(4),
                                  random_.Number()));
        break;
      case 3:
        entries_.replace(
            place, entry_bytes_,
            Entry(tag, random_.Below(19), random_.Number(), random_.Below(file_.size() + 1)));
        break;
      case 4:  // Private tags that all hold the whole file.
        for (size_t i = random_.UpToBits(9); i > 0; --i)
          entries_ += Entry(40000 + i, 7, file_.size(), 0);
        break;
      case 5:
        Set(259, {random_.Of<uint32_t>({1, 2, 3, 4, 5, 6, 7, 8, 32773, 34887, 50001})});
        break;
      default:
        EditChunks();
    }
    std::string directory = directory_.NewDirectory(entries_);
    if (random_.Below(16) == 0) {  // A next page, perhaps this one.
      directory.resize(directory.size() - word_bytes_);
      AppendUint(directory, random_.Of<size_t>({8, file_.size()}), word_bytes_,
                 directory_.endian());
    }
    const std::string header = directory_.NewFileHeader(file_.size());
    return file_.replace(0, header.size(), header) + directory;
  }

 private:
  std::string Entry(uint32_t tag, size_t type, size_t count, size_t offset) const {
    std::string entry;
    for (const size_t field : {size_t{tag}, type}) AppendUint(entry, field, 2, directory_.endian());
    for (const size_t field : {count, offset})
      AppendUint(entry, field, word_bytes_, directory_.endian());
    return entry;
  }

  // As LONG values.
  void Set(uint32_t tag, const std::vector<uint32_t>& values) {
    std::string bytes;
    for (const uint32_t value : values) AppendUint(bytes, value, 4, directory_.endian());
    std::string entry = Entry(tag, 4, values.size(), file_.size());
    if (bytes.size() <= word_bytes_) {
      entry.replace(4 + word_bytes_, bytes.size(), bytes);
    } else {
      file_ += bytes;
    }
    const std::string_view old = directory_.Find(tag).entry;
    if (old.empty()) {
      entries_ += entry;
    } else {
      entries_.replace(old.begin() - directory_.entries().begin(), entry_bytes_, entry);
    }
  }

  // Gives the first strip or tile new bytes, and may make all the others share them.
  void EditChunks() {
    const bool is_tiled = directory_.Find(324).count > 0;
    const uint32_t offsets_tag = is_tiled ? 324 : 273;
    const uint32_t sizes_tag = is_tiled ? 325 : 279;
    const codec::TiffField offsets = directory_.Find(offsets_tag);
    const codec::TiffField sizes = directory_.Find(sizes_tag);
    const std::string_view old = codec::Slice(original_, offsets[0], sizes[0]);
    const std::string bytes = directory_.Number(259, 1) == 8 ? WithMutatedContent(old, random_)
                                                             : Mutated(std::string(old));
    const bool shares = random_.Below(4) == 0;
    const size_t count = shares ? random_.UpToBits(8) : std::clamp<size_t>(offsets.count, 1, 256);
    std::vector<uint32_t> new_offsets(count, file_.size());
    std::vector<uint32_t> new_sizes(count, bytes.size());
    for (size_t i = 1; i < count && !shares; ++i) {
      new_offsets[i] = offsets[i];
      new_sizes[i] = sizes[i];
    }
    file_ += bytes;
    Set(offsets_tag, new_offsets);
    Set(sizes_tag, new_sizes);
  }

  std::string_view original_;
  const codec::TiffDirectory& directory_;
  Random& random_;
  size_t entry_bytes_;
  size_t word_bytes_;
  std::string file_;
  std::string entries_;
};

// Empty if the file has no structure to edit.
std::string MutatedFile(std::string_view file, Random& random) {
  const std::optional<codec::Format> format = codec::Sniff(file);
  if (format == codec::Format::kPng) return MutatedPng(file, random);
  const auto directory =
      format == codec::Format::kTiff ? codec::TiffDirectory::First(file) : std::nullopt;
  return directory ? TiffEditor(file, *directory, random).Mutate() : "";
}

}  // namespace
}  // namespace halfpixel::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  halfpixel::fuzz::Random random(seed);
  if (size > 0 && random.Below(2) == 0) {
    std::string input =
        halfpixel::fuzz::MutatedFile(halfpixel::codec::View(data, size - 1), random);
    input += static_cast<char>(random.Below(8) == 0 ? random.Below(256) : data[size - 1]);
    if (input.size() > 1 && input.size() <= max_size) {
      return input.copy(reinterpret_cast<char*>(data), max_size);
    }
  }
  return LLVMFuzzerMutate(data, size, max_size);
}
