// What autotune::tune hands to the library, with the types erased.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <autotune/dims.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#ifdef __CUDA_ARCH_LIST__
#define AUTOTUNE_ARCHITECTURES __CUDA_ARCH_LIST__
#else
#define AUTOTUNE_ARCHITECTURES
#endif

// The CMake target says where the `autotune` program is. Otherwise it is found from this header's path.
#ifndef AUTOTUNE_PROGRAM
#define AUTOTUNE_PROGRAM __FILE__ "/../../../../bin/autotune"
#endif

namespace autotune::detail {

enum class Use : std::uint8_t { input, inout, output, scratch };

struct Region {
  Use use;
  const void* data;
  std::size_t bytes;
  const char* element;
};

struct TuneRequest {
  std::vector<std::int64_t> threads;
  std::vector<Region> regions;
  std::optional<Dims> baseline;
  std::string shared_bytes = "0";
  std::optional<std::pair<double, double>> tolerance;
  std::int64_t budget = 0;
  std::string profiles;
};

struct ArgumentValue {
  std::string bytes;
  bool is_pointer;
};

struct Invocation {
  const void* kernel;
  std::vector<ArgumentValue> arguments;
  std::vector<int> architectures;  // that the caller's file was compiled for, as 900 for sm_90
  const char* program = AUTOTUNE_PROGRAM;
};

template <class T>
ArgumentValue argument_value(const T& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own bytes are the argument
  return {std::string(reinterpret_cast<const char*>(&value), sizeof(T)), std::is_pointer_v<T>};
}

/// Names the element type of a buffer. A type that is not listed is compared byte for byte.
template <class T>
constexpr const char* element_name() {
  if (std::is_same_v<T, float>) return "float32";
  if (std::is_same_v<T, double>) return "float64";
  if (std::is_same_v<T, ::__half>) return "float16";
  if (std::is_same_v<T, ::__nv_bfloat16>) return "bfloat16";
  if (std::is_integral_v<T> && sizeof(T) == 2) return std::is_signed_v<T> ? "int16" : "uint16";
  if (std::is_integral_v<T> && sizeof(T) == 4) return std::is_signed_v<T> ? "int32" : "uint32";
  if (std::is_integral_v<T> && sizeof(T) == 8) return std::is_signed_v<T> ? "int64" : "uint64";
  return "uint8";
}

}  // namespace autotune::detail
