// Describes captured memory from a sample of it. Memory has no types, so what follows from this is a guess.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/captured_data.hpp"
#include "core/element.hpp"

namespace autotune {

/// Reads a few runs that are spread over the bytes, or all of them if they are few. Each run starts at a
/// multiple of eight bytes. Throws BadInput if a file cannot be read.
std::string read_sample(const StoredBytes& stored);

/// Returns float32 or float64 if nearly all of the words that are not zero look like everyday numbers of that
/// type.
std::optional<Element> guess_float_type(std::string_view sample);

/// Whether many of these floats are subnormal, as integers that are stored among floats are. A tolerance
/// would hide any error in those.
bool holds_integer_bits(std::string_view sample, Element element);

/// The values of a buffer's finite elements.
struct ValueSummary {
  double lowest = 0;
  double highest = 0;
  bool is_ascending = false;  // They rise and never fall, as the offsets of a sparse matrix do.
};

ValueSummary summarize_values(std::string_view bytes, Element element);

/// The value of the element at the start of `bytes`. An integer of over 53 bits is rounded.
double element_value(std::string_view bytes, Element element);

}  // namespace autotune
