#include "spec/npy.hpp"

#include <algorithm>

#include "fuzz/harnesses.hpp"

namespace autotune {

bool fuzz::npy(std::string_view input) {
  bool is_array = false;
  for (const Element element : {Element::boolean, Element::int8, Element::uint16, Element::bfloat16,
                                Element::float32, Element::int64}) {
    const auto data = accepted([&] { return parse_npy(std::string(input), element); });
    if (!data) continue;
    is_array = true;
    const std::size_t bytes = info(element).bytes;
    require(data->size() < input.size() && data->size() % bytes == 0, "an array has whole elements");
    std::string swapped = *data;
    for (std::size_t at = 0; at < swapped.size(); at += bytes)
      std::reverse(&swapped[at], &swapped[at + bytes]);
    require(input.ends_with(*data) || input.ends_with(swapped), "the elements are the end of the file");
  }
  return is_array;
}

}  // namespace autotune
