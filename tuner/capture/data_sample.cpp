#include "capture/data_sample.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "support/files.hpp"

namespace autotune {
namespace {

/// Whether some of the elements at every `stride` bytes are not zero, and nine in ten of those are of
/// everyday size.
bool holds_everyday_numbers(std::string_view sample, Element element, std::size_t stride) {
  int nonzero = 0;
  int everyday = 0;
  for (std::size_t at = 0; at + stride <= sample.size(); at += stride) {
    const double magnitude = std::abs(element_value(sample.substr(at), element));
    nonzero += magnitude != 0 ? 1 : 0;
    everyday += magnitude > 0x1p-60 && magnitude < 0x1p60 ? 1 : 0;
  }
  return nonzero > 0 && 10 * everyday >= 9 * nonzero;
}

}  // namespace

std::string read_sample(const StoredBytes& stored) {
  constexpr std::uint64_t runs = 16;
  constexpr std::uint64_t run_bytes = 4096;
  std::uint64_t total = 0;
  for (const FileSpan& span : stored) total += span.bytes;
  const std::uint64_t step = std::max(total / runs / run_bytes, std::uint64_t{1}) * run_bytes;
  std::string sample;
  std::uint64_t span_start = 0;
  for (const FileSpan& span : stored) {
    for (std::uint64_t run = span_start / step * step; run < span_start + span.bytes; run += step) {
      const std::uint64_t from = std::max(run, span_start);
      const std::uint64_t to = std::min(run + run_bytes, span_start + span.bytes);
      if (from < to) sample += read_span(span.file, span.offset + from - span_start, to - from);
    }
    span_start += span.bytes;
  }
  return sample;
}

std::optional<Element> guess_float_type(std::string_view sample) {
  // The upper half of a double looks like a float too, so only the lower halves are looked at.
  if (holds_everyday_numbers(sample, Element::float32,
                             std::min(sizeof(double), std::max(sample.size(), sizeof(float)))))
    return Element::float32;
  if (holds_everyday_numbers(sample, Element::float64, sizeof(double))) return Element::float64;
  return std::nullopt;
}

bool holds_integer_bits(std::string_view sample, Element element) {
  if (element != Element::float32 && element != Element::float64) return false;
  const std::size_t width = info(element).bytes;
  const double least_normal = element == Element::float32 ? double{FLT_MIN} : DBL_MIN;
  std::size_t subnormal = 0;
  for (std::size_t at = 0; at + width <= sample.size(); at += width) {
    const double magnitude = std::abs(element_value(sample.substr(at), element));
    subnormal += magnitude > 0 && magnitude < least_normal ? 1 : 0;
  }
  return 100 * subnormal * width > sample.size();
}

ValueSummary summarize_values(std::string_view bytes, Element element) {
  const std::size_t width = info(element).bytes;
  ValueSummary summary{INFINITY, -INFINITY, true};
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    const double value = element_value(bytes.substr(at), element);
    if (!std::isfinite(value)) continue;
    summary = {std::min(summary.lowest, value), std::max(summary.highest, value),
               summary.is_ascending && value >= summary.highest};
  }
  summary.is_ascending = summary.is_ascending && summary.lowest < summary.highest;
  return summary.lowest <= summary.highest ? summary : ValueSummary{};
}

double element_value(std::string_view bytes, Element element) {
  const ElementInfo& type = info(element);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(type.bytes, bytes.size()));
  if (type.is_float()) return float_value(element, bits);
  if (type.lowest == 0) return static_cast<double>(bits);
  const std::uint64_t sign = std::uint64_t{1} << (8 * type.bytes - 1);
  return static_cast<double>(static_cast<std::int64_t>((bits ^ sign) - sign));
}

}  // namespace autotune
