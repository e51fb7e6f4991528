// What a reader has to work out for an entry of format 1, which does not say which kernel it is of.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "profile/profile.hpp"

namespace autotune {

/// The name of the built-in kernel that has exactly these sources in release 0.1.0, or empty.
inline std::string released_built_in(const BuildFingerprint& build) {
  // These describe that release, so they stay as they are when a built-in kernel changes.
  using File = std::pair<std::string_view, std::string_view>;
  static constexpr std::array<File, 16> released{{
      {"add.cuh", "b5d94c8a7b408d7f"},
      {"add_vectorized.cuh", "f240448e3b92f7cc"},
      {"block_reduce.cuh", "cc6e71c86611ec8e"},
      {"common.cuh", "e770833e7c62c19e"},
      {"convolution_2d.cuh", "b7af032de49ee0cb"},
      {"histogram.cuh", "adfb3db7f6a72a09"},
      {"image_logic.cuh", "4865acd69df3ec94"},
      {"matmul.cuh", "7c30f2a0e90a613a"},
      {"multiply.cuh", "147f0399b960c50b"},
      {"reduce_sum.cuh", "3129ad4d3910a558"},
      {"saxpy.cuh", "3dcd11228095ea46"},
      {"softmax.cuh", "195b8efd071fc392"},
      {"square.cuh", "76dd66681926002a"},
      {"stencil_3d.cuh", "46637016636a2996"},
      {"texture_fetch.cuh", "16ec08c104719841"},
      {"transpose.cuh", "e5ca92b9bdcb82e3"},
  }};
  std::string name;
  for (const auto& [file, hash] : build.files) {
    if (std::ranges::count(released, File(file, hash)) == 0) return {};
    if (file != "common.cuh" && file != "block_reduce.cuh") name = file.substr(0, file.find('.'));
  }
  return name;
}

}  // namespace autotune
