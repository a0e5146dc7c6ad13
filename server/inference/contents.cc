#include "server/inference/contents.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <tuple>

#include "core/base/errors.h"
#include "core/recipe/spelling.h"
#include "inference/inference.pb.h"

namespace halfpixel::inference {
namespace {

using google::protobuf::internal::WireFormatLite;
using Contents = ::inference::InferTensorContents;
using WireType = WireFormatLite::WireType;

static_assert(std::endian::native == std::endian::little);

struct Datatype {
  const char* name;
  DType dtype;
  int field = 0;  // In InferTensorContents, if it has one.
  WireType wire_type = WireFormatLite::WIRETYPE_VARINT;
  // The range of the field's value, read as a signed number.
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();
};

template <typename T>
constexpr Datatype Narrow(const char* name, DType dtype, int field) {
  using Limits = std::numeric_limits<T>;
  return {name, dtype, field, WireFormatLite::WIRETYPE_VARINT, Limits::min(), Limits::max()};
}

constexpr Datatype kDatatypes[] = {
    Narrow<bool>("BOOL", DType::kBool, Contents::kBoolContentsFieldNumber),
    Narrow<uint8_t>("UINT8", DType::kUint8, Contents::kUintContentsFieldNumber),
    Narrow<uint16_t>("UINT16", DType::kUint16, Contents::kUintContentsFieldNumber),
    Narrow<uint32_t>("UINT32", DType::kUint32, Contents::kUintContentsFieldNumber),
    {"UINT64", DType::kUint64, Contents::kUint64ContentsFieldNumber},
    Narrow<int8_t>("INT8", DType::kInt8, Contents::kIntContentsFieldNumber),
    Narrow<int16_t>("INT16", DType::kInt16, Contents::kIntContentsFieldNumber),
    Narrow<int32_t>("INT32", DType::kInt32, Contents::kIntContentsFieldNumber),
    {"INT64", DType::kInt64, Contents::kInt64ContentsFieldNumber},
    {"FP16", DType::kFloat16},
    {"BF16", DType::kBfloat16},
    {"FP32", DType::kFloat32, Contents::kFp32ContentsFieldNumber, WireFormatLite::WIRETYPE_FIXED32},
    {"FP64", DType::kFloat64, Contents::kFp64ContentsFieldNumber, WireFormatLite::WIRETYPE_FIXED64},
};

const Datatype& DatatypeOf(DType dtype) {
  return *std::find_if(std::begin(kDatatypes), std::end(kDatatypes),
                       [dtype](const Datatype& type) { return type.dtype == dtype; });
}

std::string FieldName(int number) {
  return Concat("contents.", Contents::descriptor()->FindFieldByNumber(number)->name());
}

Status WrongCount(int field, int64_t found, int64_t count) {
  return InvalidInput(FieldName(field), ": ", found > count ? "more than " : "",
                      std::min(found, count), " elements, but the shape has ", count);
}

class Reader {
 public:
  explicit Reader(const rpc::Slices& bytes) : bytes_(bytes), buffer_(bytes.data(), bytes.size()) {}

  int64_t remaining() const { return size_ - input_.CurrentPosition(); }

  // Requires that the message has that many bytes left.
  rpc::Slices Take(int64_t size) {
    const int64_t begin = input_.CurrentPosition();
    std::ignore = input_.Skip(static_cast<int>(size));
    return rpc::Range(bytes_, begin, begin + size);
  }

  // Reads the length of a length-delimited field.
  StatusOr<int64_t> Length() {
    int length = 0;
    if (!input_.ReadVarintSizeAsInt(&length) || length > remaining()) return rpc::Malformed();
    return length;
  }

  // Calls `read` with the wire type of each occurrence of `field` in an InferTensorContents.
  template <typename Read>
  Status ForEach(int field, const char* datatype, const Read& read) {
    constexpr int kMaxUnknownFields = 1024;
    int unknown_fields = 0;
    while (remaining() > 0) {
      const uint32_t tag = input_.ReadTag();
      const int number = WireFormatLite::GetTagFieldNumber(tag);
      if (number == field) {
        HP_RETURN_IF_ERROR(read(WireFormatLite::GetTagWireType(tag)));
      } else if (Contents::descriptor()->FindFieldByNumber(number) != nullptr) {
        return InvalidInput(FieldName(number), ": ", datatype, " goes in ", FieldName(field));
      } else if (++unknown_fields > kMaxUnknownFields) {
        return LimitExceeded("contents: over ", kMaxUnknownFields, " fields are unknown");
      } else if (!rpc::SkipField(input_, tag)) {
        return rpc::Malformed();
      }
    }
    return {};
  }

  bool Number(WireType type, uint64_t& bits) {
    if (type == WireFormatLite::WIRETYPE_VARINT) return input_.ReadVarint64(&bits);
    if (type == WireFormatLite::WIRETYPE_FIXED64) return input_.ReadLittleEndian64(&bits);
    uint32_t word = 0;
    const bool read = input_.ReadLittleEndian32(&word);
    bits = word;
    return read;
  }

 private:
  const rpc::Slices& bytes_;
  const int64_t size_ = rpc::TotalSize(bytes_);
  grpc::ByteBuffer buffer_;
  grpc::ProtoBufferReader stream_{&buffer_};
  google::protobuf::io::CodedInputStream input_{&stream_};
};

}  // namespace

StatusOr<DType> ParseDatatype(std::string_view name) {
  std::vector<std::string> known = {kBytes};
  for (const Datatype& type : kDatatypes) {
    if (name == type.name) return type.dtype;
    known.emplace_back(type.name);
  }
  return InvalidInput("datatype: unknown name ", recipe::Quoted(name),
                      recipe::Suggest(name, known));
}

const char* DatatypeName(DType dtype) { return DatatypeOf(dtype).name; }

StatusOr<std::vector<rpc::Slices>> SplitRawBytes(const rpc::Slices& raw, int64_t count) {
  constexpr char kFraming[] = "; each element of BYTES is its length in 4 bytes, then its bytes";
  Reader reader(raw);
  std::vector<rpc::Slices> elements;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t length = 0;
    if (!reader.Number(WireFormatLite::WIRETYPE_FIXED32, length)) {
      return InvalidInput("raw_input_contents: ends before element ", i, " of ", count, kFraming);
    }
    if (static_cast<int64_t>(length) > reader.remaining()) {
      return InvalidInput("raw_input_contents: element ", i, " has a length of ", length,
                          ", but only ", reader.remaining(), " bytes follow", kFraming);
    }
    elements.push_back(reader.Take(static_cast<int64_t>(length)));
  }
  if (reader.remaining() == 0) return elements;
  return InvalidInput("raw_input_contents: ", reader.remaining(), " bytes follow the shape's ",
                      count, " elements");
}

StatusOr<std::vector<rpc::Slices>> SplitTypedBytes(const rpc::Slices& contents, int64_t count) {
  constexpr int kField = Contents::kBytesContentsFieldNumber;
  Reader reader(contents);
  std::vector<rpc::Slices> elements;
  HP_RETURN_IF_ERROR(reader.ForEach(kField, kBytes, [&](WireType wire_type) -> Status {
    if (wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) return rpc::Malformed();
    if (std::ssize(elements) == count) return WrongCount(kField, count + 1, count);
    HP_ASSIGN_OR_RETURN(const int64_t length, reader.Length());
    elements.push_back(reader.Take(length));
    return {};
  }));
  if (std::ssize(elements) != count) return WrongCount(kField, std::ssize(elements), count);
  return elements;
}

StatusOr<rpc::Slices> PackNumbers(const rpc::Slices& contents, DType dtype, int64_t count) {
  const Datatype& type = DatatypeOf(dtype);
  if (type.field == 0) {
    return InvalidInput("contents: ", type.name, " can only be sent in raw_input_contents");
  }
  Reader reader(contents);
  const size_t element_size = ElementSize(dtype);
  // A number takes at least a byte. If the bytes are too few, only count the numbers, for the
  // error.
  const bool may_fit = count <= reader.remaining();
  grpc::Slice packed(may_fit ? count * element_size : 0);
  auto* const target = const_cast<uint8_t*>(packed.begin());
  int64_t found = 0;
  const auto read_one = [&]() -> Status {
    uint64_t bits = 0;
    if (!reader.Number(type.wire_type, bits)) return rpc::Malformed();
    if (found == count) return WrongCount(type.field, count + 1, count);
    if (const auto value = static_cast<int64_t>(bits); value < type.min || value > type.max) {
      return InvalidInput(FieldName(type.field), "[", found, "]: ", value, " is out of range for ",
                          type.name);
    }
    if (may_fit) std::memcpy(target + found * element_size, &bits, element_size);
    ++found;
    return {};
  };
  HP_RETURN_IF_ERROR(reader.ForEach(type.field, type.name, [&](WireType wire_type) -> Status {
    if (wire_type == type.wire_type) return read_one();
    if (wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) return rpc::Malformed();
    HP_ASSIGN_OR_RETURN(const int64_t length, reader.Length());
    const int64_t rest = reader.remaining() - length;
    while (reader.remaining() > rest) HP_RETURN_IF_ERROR(read_one());
    return reader.remaining() == rest ? Status() : rpc::Malformed();
  }));
  if (found != count) return WrongCount(type.field, found, count);
  return rpc::Slices{packed};
}

}  // namespace halfpixel::inference
