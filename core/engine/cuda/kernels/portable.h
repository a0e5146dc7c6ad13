// The few things that the device does in its own way. All else in this folder is plain C++, which
// the tests also compile for the host.
#pragma once

#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/engine/cuda/tables.h"

#ifdef __CUDACC__
#define HP_DEVICE __device__ __forceinline__
#define HP_PRAGMA(text) _Pragma(#text)
#else
#define HP_DEVICE inline
#define HP_PRAGMA(text)
#endif

#define HP_UNROLL HP_PRAGMA(unroll)
#define HP_UNROLL_BY(count) HP_PRAGMA(unroll count)
#define HP_NO_UNROLL HP_UNROLL_BY(1)

namespace halfpixel::internal::cuda {

// Lives in registers, and moves with as few instructions as its size allows.
template <typename T, int N>
// NOLINTNEXTLINE(bugprone-sizeof-expression): some vectors hold pointers.
struct alignas(sizeof(T) * N < kVectorBytes ? sizeof(T) * N : kVectorBytes) Vector {
  T at[N];

  HP_DEVICE T& operator[](int i) { return at[i]; }
  HP_DEVICE const T& operator[](int i) const { return at[i]; }
};

template <int N, typename Body>
HP_DEVICE void Unrolled(const Body& body) {
  HP_UNROLL
  for (int i = 0; i < N; ++i) body(i);
}

template <typename T>
HP_DEVICE T Min(T a, T b) {
  return a < b ? a : b;
}

HP_DEVICE int CeilDivide(int n, int d) { return (n + d - 1) / d; }

HP_DEVICE bool IsAligned(const void* address, size_t bytes) {
  return (reinterpret_cast<uintptr_t>(address) & (bytes - 1)) == 0;
}

#ifdef __CUDACC__

template <typename T>
HP_DEVICE T Load(const void* address) {
  return *static_cast<const T*>(address);
}

template <typename T>
HP_DEVICE void Store(void* address, const T& value) {
  *static_cast<T*>(address) = value;
}

template <typename T, typename Word>
HP_DEVICE T ReadWords(const void* address) {
  Word words[sizeof(T) / sizeof(Word)];
  Unrolled<sizeof(T) / sizeof(Word)>(
      [&](int i) { words[i] = __ldg(static_cast<const Word*>(address) + i); });
  T value;
  memcpy(&value, words, sizeof(T));
  return value;
}

// Loads from device memory that no kernel of this launch writes.
template <typename T>
HP_DEVICE T Read(const void* address) {
  if constexpr (std::is_arithmetic_v<T>) {
    return __ldg(static_cast<const T*>(address));
  } else if constexpr (sizeof(T) == 2) {
    return ReadWords<T, uint16_t>(address);
  } else if constexpr (sizeof(T) == 8) {
    return ReadWords<T, uint2>(address);
  } else {
    return ReadWords<T, uint4>(address);
  }
}

template <typename T>
HP_DEVICE void Write(void* address, const T& value) {
  __builtin_assume(__isGlobal(address));
  Store(address, value);
}

// Byte i of the result is the byte of high:low that nibble i of `selector` names.
HP_DEVICE uint32_t PermuteBytes(uint32_t low, uint32_t high, uint32_t selector) {
  return __byte_perm(low, high, selector);
}

// Adds the products of two int16 `weights` and the two bytes of `samples` from kFirstByte on.
template <int kFirstByte>
HP_DEVICE int32_t AddTwoProducts(int32_t sum, uint32_t weights, uint32_t samples) {
  if constexpr (kFirstByte == 0) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(samples));
  } else {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(samples));
  }
  return sum;
}

HP_DEVICE float Widen(Float16 sample) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(sample.bits));
  return value;
}

HP_DEVICE Float16 ToFloat16(float value) {
  Float16 sample;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(sample.bits) : "f"(value));
  return sample;
}

#else

// The device faults on a misaligned access, so the host must not let one pass.
template <typename T>
T Load(const void* address) {
  if (!IsAligned(address, alignof(T))) __builtin_trap();
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <typename T>
void Store(void* address, const T& value) {
  if (!IsAligned(address, alignof(T))) __builtin_trap();
  std::memcpy(address, &value, sizeof(T));
}

template <typename T>
T Read(const void* address) {
  return Load<T>(address);
}

template <typename T>
void Write(void* address, const T& value) {
  Store(address, value);
}

inline uint32_t PermuteBytes(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

template <int kFirstByte>
int32_t AddTwoProducts(int32_t sum, uint32_t weights, uint32_t samples) {
  samples >>= 8 * kFirstByte;
  return sum + static_cast<int16_t>(weights) * static_cast<uint8_t>(samples) +
         static_cast<int16_t>(weights >> 16) * static_cast<uint8_t>(samples >> 8);
}

inline float Widen(Float16 sample) { return static_cast<float>(sample); }

inline Float16 ToFloat16(float value) { return Float16::From(value); }

#endif

template <typename T>
HP_DEVICE T ReadAt(const T* table, int64_t index) {
  return Read<T>(table + index);
}

template <typename As, typename T>
HP_DEVICE const As* TableAs(const DeviceProgram& program, Table<T> table) {
  return reinterpret_cast<const As*>(reinterpret_cast<const std::byte*>(&program) + table.offset);
}

template <typename T>
HP_DEVICE const T* TableOf(const DeviceProgram& program, Table<T> table) {
  return TableAs<T>(program, table);
}

template <typename Sum, typename Sample>
HP_DEVICE Sum ToSum(Sample sample) {
  if constexpr (std::is_same_v<Sample, Float16>) {
    return static_cast<Sum>(Widen(sample));
  } else {
    return ToReal<Sum>(sample);
  }
}

// VisitNarrowType, for the device.
template <typename Visitor>
HP_DEVICE void VisitSample(DType type, const Visitor& visit) {
  if (type == DType::kFloat32) return visit(float{});
  if (type == DType::kUint8) return visit(uint8_t{});
  if (type == DType::kFloat16) return visit(Float16{});
  if (type == DType::kBfloat16) return visit(Bfloat16{});
  if (type == DType::kUint16) return visit(uint16_t{});
  if (type == DType::kInt16) return visit(int16_t{});
  visit(int8_t{});
}

// Calls visit(Bits{}) with the unsigned type of 1, 2 or 4 bytes.
template <typename Visitor>
HP_DEVICE void VisitBits(int bytes, const Visitor& visit) {
  if (bytes == 4) return visit(uint32_t{});
  if (bytes == 2) return visit(uint16_t{});
  visit(uint8_t{});
}

}  // namespace halfpixel::internal::cuda
