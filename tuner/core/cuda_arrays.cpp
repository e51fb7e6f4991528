#include "core/cuda_arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/errors.hpp"

namespace autotune {
namespace {

// These are CUDA_ARRAY3D_LAYERED and CUDA_ARRAY3D_SURFACE_LDST.
constexpr unsigned layered_flag = 1;
constexpr unsigned surface_flag = 2;

/// The limits are those of the CUDA Programming Guide, for every GPU since Pascal.
std::vector<std::int64_t> longest_array_sides(const TextureSettings& texture, std::size_t axes) {
  if (texture.is_layered)
    return axes == 2 ? std::vector<std::int64_t>{32768, 2048} : std::vector<std::int64_t>{32768, 32768, 2048};
  if (axes == 1) return {texture.has_surface ? 32768 : 131072};
  return axes == 2 ? std::vector<std::int64_t>{131072, 65536}
                   : std::vector<std::int64_t>{16384, 16384, 16384};
}

}  // namespace

std::optional<unsigned> array_format(Element element) {
  switch (element) {
    case Element::int8: return 0x08;
    case Element::int16: return 0x09;
    case Element::int32: return 0x0a;
    case Element::boolean:
    case Element::uint8: return 0x01;
    case Element::uint16: return 0x02;
    case Element::uint32: return 0x03;
    case Element::float16: return 0x10;
    case Element::float32: return 0x20;
    default: return std::nullopt;
  }
}

ArrayShape array_shape(const Buffer& buffer, const std::vector<std::int64_t>& sides) {
  const TextureSettings& texture = buffer.texture;
  const std::vector<std::int64_t> longest = longest_array_sides(texture, sides.size());
  if (!std::ranges::equal(sides, longest, [](auto side, auto most) { return side >= 1 && side <= most; })) {
    throw BadInput(
        "the \"shape\" of '{}' is {}, and such a CUDA array has sides from 1 to {}; use another size",
        buffer.name, fmt::join(sides, " x "), fmt::join(longest, " x "));
  }
  std::vector<std::uint64_t> extent(sides.begin(), sides.end());
  // CUDA counts the layers as the depth, even where each is only a row.
  if (texture.is_layered && extent.size() == 2) extent.insert(extent.begin() + 1, 0);
  extent.resize(3);
  const unsigned flags = (texture.is_layered ? layered_flag : 0U) | (texture.has_surface ? surface_flag : 0U);
  return {extent[0],
          extent[1],
          extent[2],
          array_format(buffer.element).value(),
          static_cast<unsigned>(buffer.lanes),
          flags};
}

}  // namespace autotune
