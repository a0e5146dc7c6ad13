#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "halfpixel/tensor.h"

namespace halfpixel::codec {

// How TIFF's tags spell a type.
struct TiffSampleType {
  DType dtype;
  uint16_t format;
  uint16_t bits;
};

inline constexpr TiffSampleType kTiffSampleTypes[] = {
    {DType::kUint8, SAMPLEFORMAT_UINT, 8},      {DType::kUint16, SAMPLEFORMAT_UINT, 16},
    {DType::kUint32, SAMPLEFORMAT_UINT, 32},    {DType::kUint64, SAMPLEFORMAT_UINT, 64},
    {DType::kInt8, SAMPLEFORMAT_INT, 8},        {DType::kInt16, SAMPLEFORMAT_INT, 16},
    {DType::kInt32, SAMPLEFORMAT_INT, 32},      {DType::kInt64, SAMPLEFORMAT_INT, 64},
    {DType::kFloat16, SAMPLEFORMAT_IEEEFP, 16}, {DType::kFloat32, SAMPLEFORMAT_IEEEFP, 32},
    {DType::kFloat64, SAMPLEFORMAT_IEEEFP, 64},
};

// A libtiff handle on bytes in memory, which keeps libtiff's complaints instead of printing them.
class TiffFile {
 public:
  TiffFile() = default;
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  // Call one of these once. libtiff reads `file` with `head` in place of its start and `tail` after
  // its end. `file` must outlive this object.
  bool OpenToRead(std::string head, std::string_view file, std::string tail);
  bool OpenToWrite(bool big_tiff);

  // Finishes writing and gives the bytes.
  std::optional<std::string> Finish();

  TIFF* get() const { return tiff_; }

  // Call before pixels are read. From then on, warnings of damage are complaints too.
  void ForgetComplaints();

  // The first one, or empty.
  const char* complaint() const { return complaint_; }

  // Whether a line of a fax had the wrong length, which is not among the complaints.
  bool has_uneven_lines() const { return has_uneven_lines_; }

 private:
  bool Open(const char* mode);
  static tmsize_t Read(thandle_t handle, void* out, tmsize_t size);
  static tmsize_t Write(thandle_t handle, void* in, tmsize_t size);
  static toff_t Seek(thandle_t handle, toff_t offset, int whence);
  static toff_t Size(thandle_t handle);
  static int OnError(TIFF*, void* handle, const char* module, const char* format, va_list values);
  static int OnWarning(TIFF*, void* handle, const char* module, const char* format, va_list values);

  TIFF* tiff_ = nullptr;
  std::string head_;
  std::string_view contents_;
  std::string tail_;
  std::string written_;
  uint64_t position_ = 0;
  char complaint_[160] = "";
  bool in_pixels_ = false;
  bool has_uneven_lines_ = false;
};

}  // namespace halfpixel::codec
