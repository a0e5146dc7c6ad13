#include "client/cli/npy.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "core/base/errors.h"
#include "core/recipe/flag_values.h"

namespace halfpixel::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// NumPy has no bfloat16. The ml_dtypes package adds it, and it is saved as two opaque bytes.
constexpr std::array<std::pair<std::string_view, DType>, 15> kTypeCodes = {{
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUint8},
    {"u2", DType::kUint16},
    {"u4", DType::kUint32},
    {"u8", DType::kUint64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
    {"V2", DType::kBfloat16},
}};

struct Header {
  TensorInfo tensor;
  bool big_endian = false;
  bool fortran_order = false;
};

Status Damaged(std::string_view cause) { return InvalidInput("damaged .npy header: ", cause); }

Status Unsupported(std::string_view kind) {
  return InvalidInput(".npy arrays of ", kind, " are not supported");
}

const char* KindName(char code) {
  switch (code) {
    case 'U':
    case 'S':
      return "strings";
    case 'O':
      return "Python objects";
    case 'M':
      return "datetime64";
    case 'm':
      return "timedelta64";
    case 'f':
    case 'c':
      return "long double or 8-bit floats";
    default:
      return "this type";
  }
}

// Reads the header's text, a Python dict such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  StatusOr<Header> Parse() {
    if (!Take("{")) return Damaged("it is not a dict");
    std::vector<std::string_view> keys;
    while (!Take("}")) {
      const std::optional<std::string_view> key = TakeString();
      if (!key || !Take(":")) return Damaged("expected a key");
      HP_RETURN_IF_ERROR(ParseValue(*key));
      keys.push_back(*key);
      Take(",");
    }
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (std::count(keys.begin(), keys.end(), key) != 1) {
        return Damaged(Concat("it needs '", key, "' once"));
      }
    }
    return header_;
  }

 private:
  Status ParseValue(std::string_view key) {
    if (key == "descr") return ParseType();
    if (key == "shape") return ParseShape();
    if (key != "fortran_order") return Damaged("it has an unknown key");
    header_.fortran_order = Take("True");
    if (header_.fortran_order || Take("False")) return {};
    return Damaged("'fortran_order' is neither True nor False");
  }

  Status ParseType() {
    if (Take("[")) return Unsupported("structured types");
    const std::optional<std::string_view> descr = TakeString();
    if (!descr || descr->size() < 2 || descr->size() > 32) return Damaged("'descr' is not a type");
    header_.big_endian = descr->front() == '>';
    const std::string_view code = descr->substr(descr->find_first_of("<>|=") == 0 ? 1 : 0);
    for (const auto& [known, dtype] : kTypeCodes) {
      if (code != known) continue;
      header_.tensor.dtype = dtype;
      return {};
    }
    return Unsupported(Concat(KindName(code.front()), " (", *descr, ")"));
  }

  Status ParseShape() {
    if (!Take("(")) return Damaged("'shape' is not a tuple");
    while (!Take(")")) {
      const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
      const StatusOr<int64_t> length = recipe::ParseNumber<int64_t>(digits);
      if (!length.ok()) return Damaged("'shape' holds something other than lengths");
      if (header_.tensor.shape.size() == kMaxRank) {
        return Unsupported(Concat("rank above ", kMaxRank));
      }
      header_.tensor.shape.push_back(*length);
      rest_.remove_prefix(digits.size());
      Take("L");  // Written by Python 2.
      Take(",");
    }
    return {};
  }

  bool Take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> TakeString() {
    for (const std::string_view quote : {"'", "\""}) {
      if (!Take(quote)) continue;
      const size_t end = rest_.find(quote);
      if (end == std::string_view::npos) break;
      const std::string_view text = rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      return text;
    }
    return std::nullopt;
  }

  std::string_view rest_;
  Header header_;
};

// The dict, which follows the magic, the version and its own length. The data follow it.
StatusOr<std::string_view> HeaderText(std::string_view file) {
  const Status truncated = InvalidInput("truncated .npy file: it ends inside the header");
  const size_t length_at = kMagic.size() + 2;
  if (file.size() < length_at) return truncated;
  const int version = static_cast<uint8_t>(file[kMagic.size()]);
  if (version < 1 || version > 3) {
    return InvalidInput(".npy version ", version, " is not supported; 1 to 3 are");
  }
  const size_t text_at = length_at + (version == 1 ? 2 : 4);
  if (file.size() < text_at) return truncated;
  size_t length = 0;
  for (size_t i = text_at; i-- > length_at;) length = length << 8 | static_cast<uint8_t>(file[i]);
  if (file.size() - text_at < length) return truncated;
  return file.substr(text_at, length);
}

void SwapBytes(DType dtype, std::string& data) {
  const bool is_complex = dtype == DType::kComplex64 || dtype == DType::kComplex128;
  const size_t width = ElementSize(dtype) / (is_complex ? 2 : 1);
  for (size_t at = 0; at < data.size(); at += width) std::reverse(&data[at], &data[at] + width);
}

// Requires a tensor that is not empty.
std::string ToRowMajor(const TensorInfo& tensor, std::string_view column_major) {
  const size_t width = ElementSize(tensor.dtype);
  std::vector<size_t> strides;
  size_t stride = width;
  for (const int64_t length : tensor.shape) {
    strides.push_back(stride);
    stride *= length;
  }
  std::string row_major(column_major.size(), '\0');
  Shape index(tensor.shape.size());
  size_t from = 0;
  for (size_t to = 0; to < row_major.size(); to += width) {
    std::memcpy(&row_major[to], &column_major[from], width);
    for (size_t axis = index.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < tensor.shape[axis]) break;
      from -= strides[axis] * tensor.shape[axis];
      index[axis] = 0;
    }
  }
  return row_major;
}

}  // namespace

bool IsNpy(std::string_view head) { return head.starts_with(kMagic); }

StatusOr<NpyArray> ParseNpy(std::string file) {
  if (!IsNpy(file)) return InvalidInput("not a .npy file: it lacks NumPy's signature");
  HP_ASSIGN_OR_RETURN(const std::string_view text, HeaderText(file));
  HP_ASSIGN_OR_RETURN(const Header header, HeaderParser(text).Parse());
  HP_ASSIGN_OR_RETURN(const size_t size, ByteSize(header.tensor));

  file.erase(0, text.data() + text.size() - file.data());
  if (file.size() < size) {
    return InvalidInput("truncated .npy file: ", DTypeName(header.tensor.dtype), " ",
                        ShapeText(header.tensor.shape), " takes ", size, " bytes, and it has ",
                        file.size());
  }
  const size_t trailing_bytes = file.size() - size;
  file.resize(size);
  if (header.big_endian) SwapBytes(header.tensor.dtype, file);
  if (header.fortran_order && size > 0) file = ToRowMajor(header.tensor, file);
  return NpyArray{header.tensor, std::move(file), trailing_bytes};
}

std::string NpyHeader(const TensorInfo& tensor) {
  std::string text = ElementSize(tensor.dtype) == 1 ? "{'descr': '|" : "{'descr': '<";
  for (const auto& [code, dtype] : kTypeCodes) {
    if (dtype == tensor.dtype) text += code;
  }
  const std::string list = ShapeText(tensor.shape);
  text += Concat("', 'fortran_order': False, 'shape': (", list.substr(1, list.size() - 2),
                 tensor.shape.size() == 1 ? "," : "", "), }");

  // Spaces and a newline bring the data to a multiple of 64 bytes, for memory mapping.
  const size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append((64 - unpadded % 64) % 64, ' ').push_back('\n');
  return Concat(kMagic, '\1', '\0', char(text.size() & 0xff), char(text.size() >> 8), text);
}

}  // namespace halfpixel::cli
