// Mutates an input as a protobuf message, at any depth, and keeps the lengths around it right. It
// needs no schema, so it also suits ONNX models and makes unknown fields. Its main use is to repeat
// things many times, which random changes to bytes never achieve.
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <random>
#include <string>

#include "tests/fuzz/fuzz.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace halfpixel::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

class Mutator {
 public:
  Mutator(unsigned seed, size_t spare_bytes) : random_(seed), spare_bytes_(spare_bytes) {}

  std::string Mutate(const std::string& bytes, int depth = 0) {
    constexpr int kDeepest = 12;
    UnknownFieldSet fields;
    if (depth == kDeepest || Below(8) == 0 || !fields.ParseFromString(bytes)) {
      return Below(16) == 0 ? RepeatSpan(bytes) : MutateBytes(bytes);
    }
    if (fields.empty() || Below(8) == 0) {
      AddField(fields);
      return Serialize(fields);
    }
    const int index = static_cast<int>(Below(fields.field_count()));
    const UnknownField& field = fields.field(index);
    UnknownFieldSet changed;
    if (Below(16) == 0) {
      changed.AddField(field);
      return bytes + Repeat(Serialize(changed));
    }
    if (Below(16) != 0) AddMutated(field, depth, changed);  // Or else it is dropped.
    UnknownFieldSet all;
    for (int i = 0; i < fields.field_count(); ++i) {
      i == index ? all.MergeFrom(changed) : all.AddField(fields.field(i));
    }
    return Serialize(all);
  }

 private:
  size_t Below(size_t count) { return random_() % count; }

  static std::string Serialize(const UnknownFieldSet& fields) {
    std::string bytes;
    fields.SerializeToString(&bytes);
    return bytes;
  }

  // Small, or near a power of two, or the negative of one.
  uint64_t Number() {
    const uint64_t size = Below(2) == 0 ? Below(12) : (uint64_t{1} << Below(64)) + Below(3) - 1;
    return Below(8) == 0 ? -size : size;
  }

  template <typename Bits>
  Bits MutateBits(Bits bits) {
    LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&bits), sizeof bits, sizeof bits);
    return bits;
  }

  void AddField(UnknownFieldSet& fields) {
    const int number = 1 + static_cast<int>(Below(24));
    if (Below(2) == 0) return fields.AddVarint(number, Number());
    if (Below(4) == 0) return fields.AddFixed64(number, Number());
    fields.AddLengthDelimited(number, std::string());
  }

  void AddMutated(const UnknownField& field, int depth, UnknownFieldSet& to) {
    switch (field.type()) {
      case UnknownField::TYPE_LENGTH_DELIMITED:
        return to.AddLengthDelimited(field.number(),
                                     Mutate(std::string(field.length_delimited()), depth + 1));
      case UnknownField::TYPE_FIXED32:
        return to.AddFixed32(field.number(), MutateBits(field.fixed32()));
      case UnknownField::TYPE_FIXED64:
        return to.AddFixed64(field.number(), MutateBits(field.fixed64()));
      default:
        return to.AddVarint(field.number(), Number());
    }
  }

  // From once to as often as there is room for.
  std::string Repeat(const std::string& part) {
    const size_t count = std::min(size_t{1} << Below(20), spare_bytes_ / (part.size() + 1));
    std::string repeated;
    for (size_t i = 0; i < count; ++i) repeated += part;
    return repeated;
  }

  // Lengthens packed lists, strings, and the lists in JSON.
  std::string RepeatSpan(std::string bytes) {
    const size_t at = Below(bytes.size() + 1);
    return bytes.insert(at, Repeat(bytes.substr(at, 1 + Below(16))));
  }

  static std::string MutateBytes(std::string bytes) {
    constexpr size_t kGrowth = 64;
    const size_t size = bytes.size();
    bytes.resize(size + kGrowth);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    return bytes;
  }

  std::mt19937_64 random_;
  const size_t spare_bytes_;
};

}  // namespace
}  // namespace halfpixel::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace halfpixel::fuzz;
  const std::string mutated =
      Mutator(seed, max_size - std::min(size, max_size)).Mutate(std::string(AsText(data, size)));
  if (mutated.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  return mutated.copy(reinterpret_cast<char*>(data), mutated.size());
}
