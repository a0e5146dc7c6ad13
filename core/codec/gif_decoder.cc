// The first frame of a GIF, by giflib, placed on its screen as Pillow places it.
#include <gif_lib.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "core/codec/bytes.h"
#include "core/codec/decoder.h"
#include "core/codec/errors.h"

namespace halfpixel::codec {
namespace {

struct Pass {
  int first_row;
  int step;
};
constexpr Pass kInterlacedPasses[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
constexpr Pass kSinglePass[] = {{0, 1}};

// Moves past a chain of sub-blocks, each of a length and its bytes.
std::string_view SkipSubBlocks(std::string_view rest) {
  while (!rest.empty() && rest[0] != 0) rest = Slice(rest, 1 + Unsigned(rest)[0]);
  return Slice(rest, 1);
}

// `rest` starts at the first frame's sub-blocks.
int64_t CountFrames(std::string_view rest) {
  int64_t frames = 1;
  while (true) {
    rest = SkipSubBlocks(rest);
    rest = Slice(rest, rest.find_first_not_of('\0'));
    if (rest.starts_with('!')) {  // An extension, and its label.
      rest = Slice(rest, 2);
    } else if (rest.starts_with(',')) {  // A descriptor, a colour table and a code size.
      const uint32_t flags = ReadUint(rest, 9, 1, Endian::kLittle);
      rest = Slice(rest, 11 + ((flags & 0x80) != 0 ? 6 << flags % 8 : 0));
      ++frames;
    } else {
      return frames;
    }
  }
}

class GifDecoder final : public Decoder {
 public:
  GifDecoder(std::string_view file, const DecodeOptions& options)
      : Decoder(Format::kGif, file, options), unread_(file) {}
  ~GifDecoder() override { DGifCloseFile(gif_, nullptr); }

  StatusOr<Header> ReadHeader() override {
    int error = 0;
    gif_ = DGifOpen(this, OnRead, &error);
    if (gif_ == nullptr || !ReadUpToFirstFrame()) {
      if (reached_end_of_file_) return TruncatedHeader(Format::kGif);
      return Damaged(Format::kGif, TextOf(gif_ == nullptr ? error : gif_->Error));
    }
    const GifImageDesc& frame = gif_->Image;
    if (frame.Width == 0 || frame.Height == 0) return Damaged(Format::kGif, "its frame is empty");
    Header header;
    HP_RETURN_IF_ERROR(SetSides(std::max(gif_->SWidth, frame.Left + frame.Width),
                                std::max(gif_->SHeight, frame.Top + frame.Height), header));
    header.band_rows = header.height;
    header.layout = {Model::kPalette, 1, transparent_ != NO_TRANSPARENT_COLOR};
    header.palette = ReadPalette();
    WarnIfSeveral(CountFrames(unread_), "frames");
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    uint8_t* screen = sink.Reserve(header.height);
    std::memset(screen, std::max(transparent_, 0), header.width * header.height);
    sink_ = &sink;
    if (!ReadFrame(screen, header.width)) {
      HP_RETURN_IF_ERROR(stop_);
      HP_RETURN_IF_ERROR(DamagedPixels(reached_end_of_file_ ? kTruncated : TextOf(gif_->Error)));
    } else if (reached_end_of_file_) {
      Warn("image: the GIF is truncated after its first frame's pixels");
    }
    return sink.Commit();
  }

 private:
  static const char* TextOf(int error) {
    const char* text = GifErrorString(error);
    return text != nullptr ? text : "it has no frame";
  }

  static int OnRead(GifFileType* gif, GifByteType* out, int size) {
    auto& self = *static_cast<GifDecoder*>(gif->UserData);
    if (self.sink_ != nullptr) {
      if (self.is_length_next_) return self.ReadLength(*out);
      self.is_length_next_ = true;
    }
    const size_t count = self.unread_.copy(reinterpret_cast<char*>(out), size);
    self.unread_.remove_prefix(count);
    self.reached_end_of_file_ |= count < static_cast<size_t>(size);
    return static_cast<int>(count);
  }

  // Of a sub-block of pixels. It is cut to what the file has, so that giflib gives all that it can.
  int ReadLength(GifByteType& length) {
    stop_ = CatchExceptions([this] { return sink_->KeepGoing(); });
    const size_t stated = unread_.empty() ? 1 : Unsigned(unread_)[0];
    unread_ = Slice(unread_, 1);
    reached_end_of_file_ |= stated > unread_.size();
    length = std::min(stated, unread_.size());
    is_length_next_ = length == 0;
    return stop_.ok() ? 1 : 0;
  }

  bool ReadUpToFirstFrame() {
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    do {
      unread_ = Slice(unread_, unread_.find_first_not_of('\0'));  // Some writers pad their blocks.
      if (DGifGetRecordType(gif_, &type) != GIF_OK) return false;
    } while (type == EXTENSION_RECORD_TYPE && ReadExtension());
    return type == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(gif_) == GIF_OK;
  }

  bool ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;  // Its length, then its bytes.
    if (DGifGetExtension(gif_, &code, &block) != GIF_OK) return false;
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) {
      if (DGifGetExtensionNext(gif_, &block) != GIF_OK) return false;
    }
    return true;
  }

  // Without a colour table, an index is a grey level.
  Palette ReadPalette() const {
    const ColorMapObject* map = gif_->Image.ColorMap ? gif_->Image.ColorMap : gif_->SColorMap;
    const int count = map ? map->ColorCount : 256;
    Palette palette(std::max(count, transparent_ + 1), {0, 0, 0, 255});
    for (int i = 0; i < count; ++i) {
      const auto level = static_cast<uint8_t>(i);
      const GifColorType color = map ? map->Colors[i] : GifColorType{level, level, level};
      palette[i] = {color.Red, color.Green, color.Blue, 255};
    }
    if (transparent_ != NO_TRANSPARENT_COLOR) palette[transparent_][3] = 0;
    return palette;
  }

  bool ReadFrame(uint8_t* screen, int64_t row_bytes) {
    const GifImageDesc& frame = gif_->Image;
    using Passes = std::span<const Pass>;
    for (const Pass& pass : frame.Interlace ? Passes(kInterlacedPasses) : Passes(kSinglePass)) {
      for (int y = pass.first_row; y < frame.Height; y += pass.step) {
        uint8_t* row = screen + (frame.Top + y) * row_bytes + frame.Left;
        if (DGifGetLine(gif_, row, frame.Width) != GIF_OK) return false;
      }
    }
    return true;
  }

  std::string_view unread_;
  RowSink* sink_ = nullptr;  // Null while the header is read.
  Status stop_;              // Why a read was refused.
  bool is_length_next_ = true;
  GifFileType* gif_ = nullptr;
  int transparent_ = NO_TRANSPARENT_COLOR;
  bool reached_end_of_file_ = false;
};

bool IsGif(std::string_view head) {
  return head.starts_with("GIF87a") || head.starts_with("GIF89a");
}

constexpr std::string_view kExtensions[] = {"gif"};

}  // namespace

constinit const Format Format::kGif = {
    .name = "gif",
    .display_name = "GIF",
    .extensions = kExtensions,
    .matches = IsGif,
    .new_decoder = NewDecoder<GifDecoder>,
};

}  // namespace halfpixel::codec
