#include "core/codec/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <utility>

#include "core/codec/bytes.h"

namespace halfpixel::codec {
namespace {

TiffFile& Self(void* handle) { return *static_cast<TiffFile*>(handle); }

// The fax and JPEG codecs only warn of damage, so while pixels are read every warning counts,
// except these remarks on how the file was written.
bool IsHarmless(const char* warning) {
  constexpr const char* kRemarks[] = {"ld-style",         "ubsampling", "exceeds expected",
                                      "progressive mode", "JFIF",       "SOS parameters"};
  return std::any_of(std::begin(kRemarks), std::end(kRemarks),
                     [&](const char* remark) { return std::strstr(warning, remark) != nullptr; });
}

}  // namespace

TiffFile::~TiffFile() {
  if (tiff_ != nullptr) TIFFClose(tiff_);
}

bool TiffFile::OpenToRead(std::string head, std::string_view file, std::string tail) {
  head_ = std::move(head);
  contents_ = file;
  tail_ = std::move(tail);
  return Open("rmcO");  // Not mapped, strips as they are, and their tables loaded on demand.
}

bool TiffFile::OpenToWrite(bool big_tiff) { return Open(big_tiff ? "w8" : "w"); }

std::optional<std::string> TiffFile::Finish() {
  const bool flushed = TIFFFlush(tiff_) != 0;
  TIFFClose(std::exchange(tiff_, nullptr));
  if (!flushed) return std::nullopt;
  return std::move(written_);
}

void TiffFile::ForgetComplaints() {
  in_pixels_ = true;
  has_uneven_lines_ = false;
  complaint_[0] = '\0';
}

bool TiffFile::Open(const char* mode) {
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  if (options == nullptr) return false;
  TIFFOpenOptionsSetErrorHandlerExtR(options, OnError, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options, OnWarning, this);
  const auto close = [](thandle_t) { return 0; };
  tiff_ = TIFFClientOpenExt("TIFF", mode, this, Read, Write, Seek, close, Size, nullptr, nullptr,
                            options);
  TIFFOpenOptionsFree(options);
  return tiff_ != nullptr;
}

tmsize_t TiffFile::Read(thandle_t handle, void* out, tmsize_t size) {
  TiffFile& self = Self(handle);
  tmsize_t count = 0;
  while (count < size) {
    const uint64_t at = self.position_;
    const std::string_view rest = at < self.head_.size() ? Slice(self.head_, at)
                                  : at < self.contents_.size()
                                      ? Slice(self.contents_, at)
                                      : Slice(self.tail_, at - self.contents_.size());
    if (rest.empty()) break;
    const size_t copied = rest.copy(static_cast<char*>(out) + count, size - count);
    self.position_ += copied;
    count += static_cast<tmsize_t>(copied);
  }
  return count;
}

tmsize_t TiffFile::Write(thandle_t handle, void* in, tmsize_t size) try {
  TiffFile& self = Self(handle);
  self.written_.resize(std::max<size_t>(self.written_.size(), self.position_ + size));
  std::memcpy(&self.written_[self.position_], in, size);
  self.position_ += size;
  self.contents_ = self.written_;
  return size;
} catch (const std::exception&) {
  return -1;
}

toff_t TiffFile::Seek(thandle_t handle, toff_t offset, int whence) {
  TiffFile& self = Self(handle);
  const toff_t base = whence == SEEK_CUR ? self.position_ : whence == SEEK_END ? Size(handle) : 0;
  self.position_ = base + offset;
  return self.position_;
}

toff_t TiffFile::Size(thandle_t handle) {
  return Self(handle).contents_.size() + Self(handle).tail_.size();
}

// Returning 1 keeps libtiff from calling its global handler, which prints.
int TiffFile::OnError(TIFF*, void* handle, const char*, const char* format, va_list values) {
  TiffFile& self = Self(handle);
  if (self.complaint_[0] == '\0') {
    std::vsnprintf(self.complaint_, sizeof(self.complaint_), format, values);
  }
  return 1;
}

int TiffFile::OnWarning(TIFF*, void* handle, const char*, const char* format, va_list values) {
  TiffFile& self = Self(handle);
  char text[sizeof(self.complaint_)];
  std::vsnprintf(text, sizeof(text), format, values);
  if (std::strstr(text, "Premature EOL") || std::strstr(text, "Line length mismatch")) {
    self.has_uneven_lines_ = true;
  } else if (self.in_pixels_ && self.complaint_[0] == '\0' && !IsHarmless(text)) {
    std::memcpy(self.complaint_, text, sizeof(text));
  }
  return 1;
}

}  // namespace halfpixel::codec
