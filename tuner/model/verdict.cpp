#include "model/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace autotune {
namespace {

std::uint64_t mask_of(Element element) { return ~std::uint64_t{0} >> (64 - 8 * info(element).bytes); }

float half_to_float(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10U & 31U);
  const auto mantissa = static_cast<float>(bits & 1023U);
  float magnitude = exponent == 0 ? std::ldexp(mantissa, -24) : std::ldexp(mantissa + 1024, exponent - 25);
  if (exponent == 31) magnitude = mantissa == 0 ? INFINITY : NAN;
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

}  // namespace

Tolerance tolerance_for(const Buffer& buffer, const Summary& reference) {
  const double rtol = buffer.check.rtol.value_or(info(buffer.element).default_rtol);
  // The geometric mean, because a few huge elements must not loosen the check on all the others.
  const auto exponents = static_cast<double>(static_cast<std::int64_t>(reference.exponents));
  const double magnitude =
      reference.nonzero > 0 ? std::exp2(exponents / static_cast<double>(reference.nonzero)) : 0;
  return {rtol, buffer.check.atol.value_or(rtol * magnitude)};
}

std::string weakness(const std::vector<Buffer>& buffers, const std::vector<Summary>& reference) {
  bool has_output = false;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (!buffer.is_compared()) continue;
    has_output = has_output || reference[i].numbers > 0;
    const bool poisoned = buffer.data.kind == Data::Kind::poison;
    if (reference[i].changed > 0 && reference[i].numbers == 0) {
      return fmt::format(
          "it writes only NaN to '{}', which proves nothing; {}", buffer.name,
          poisoned ? "if the kernel also reads that buffer, give it a \"fill\" or make it \"inout\", and "
                     "otherwise give the inputs a valid \"range\""
                   : "give the inputs a valid \"range\" or \"file\"");
    }
    if (poisoned && reference[i].changed == 0) {
      return fmt::format(
          "it leaves the output '{}' untouched, which proves nothing; check the arguments, or make it "
          "\"scratch\"",
          buffer.name);
    }
  }
  return has_output ? ""
                    : "it leaves every output untouched, which proves nothing; check the arguments and their "
                      "\"access\"";
}

std::string compare_sums(const Buffer& buffer, const Summary& got, const Summary& want) {
  if (info(buffer.element).is_float()) {
    if (agrees(got.float_sum, want.float_sum, tolerance_for(buffer, want))) return {};
    return fmt::format("the sum of '{}' is {:.9g}, expected {:.9g}", buffer.name, got.float_sum,
                       want.float_sum);
  }
  // Partial sums wrap at the element's width, so their total is only defined that far.
  if (((got.integer_sum ^ want.integer_sum) & mask_of(buffer.element)) == 0) return {};
  return fmt::format("the sum of '{}' is {}, expected {}", buffer.name,
                     format_element(buffer.element, got.integer_sum),
                     format_element(buffer.element, want.integer_sum));
}

std::string format_element(Element element, std::uint64_t bits) {
  bits &= mask_of(element);
  switch (element) {
    case Element::float16: return fmt::format("{}", half_to_float(bits));
    case Element::bfloat16:
      return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16U)));
    case Element::float32: return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Element::float64: return fmt::format("{}", std::bit_cast<double>(bits));
    default: break;
  }
  const bool negative = info(element).lowest < 0 && bits > mask_of(element) / 2;
  return negative ? std::to_string(static_cast<std::int64_t>(bits | ~mask_of(element)))
                  : std::to_string(bits);
}

std::uint64_t memory_needed(const Workload& workload) {
  constexpr double page_bytes = 2 << 20;
  double total = 0;
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    const double bytes =
        static_cast<double>(workload.baseline.counts[i]) * static_cast<double>(info(buffer.element).bytes);
    const int copies =
        2 + (buffer.is_compared() ? 1 : 0) + (buffer.borrowed != 0 && buffer.is_written() ? 1 : 0);
    total += copies * std::ceil((bytes + 2 * guard_bytes) / page_bytes) * page_bytes;
  }
  return static_cast<std::uint64_t>(std::min(total, 1e19));
}

double bytes_moved(const Workload& workload) {
  double total = 0;
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    const double bytes =
        static_cast<double>(workload.baseline.counts[i]) * static_cast<double>(info(buffer.element).bytes);
    if (buffer.access != Access::scratch) total += buffer.access == Access::inout ? 2 * bytes : bytes;
  }
  return total;
}

}  // namespace autotune
