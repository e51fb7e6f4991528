#include "core/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace autotune {
namespace {

std::uint64_t mask_of(Element element) { return ~std::uint64_t{0} >> (64 - 8 * info(element).bytes); }

/// This is the geometric mean, because a few huge elements must not loosen the check on all the others.
double typical_magnitude(unsigned long long exponents, unsigned long long count) {
  const auto sum = static_cast<double>(static_cast<std::int64_t>(exponents));
  return count > 0 ? std::exp2(sum / static_cast<double>(count)) : 0;
}

double from_ordered_key(unsigned long long key) {
  return std::bit_cast<double>(key >> 63U == 1 ? key ^ 1ULL << 63U : ~key);
}

}  // namespace

Tolerance tolerance_for(const Buffer& buffer, const Summary& reference, TestData::Kind data) {
  const Check& check = buffer.check;
  if (check.is_exact) return {};
  const double default_rtol = info(buffer.element).default_rtol;
  const double magnitude = typical_magnitude(reference.exponents, reference.nonzero);
  Tolerance tolerance{check.rtol.value_or(default_rtol)};
  tolerance.atol = check.atol.value_or(tolerance.rtol * magnitude);
  if (data == TestData::Kind::usual || (tolerance.rtol == 0 && check.atol.value_or(0) == 0)) return tolerance;

  // The spec's tolerance was chosen for the usual data, and may be too tight for the magnitudes of another
  // kind.
  tolerance.rtol = std::max(tolerance.rtol, default_rtol);
  // A kernel may sum floats into a double. A double's tolerance is then too tight for widely spread data.
  if (data != TestData::Kind::counting)
    tolerance.rtol =
        std::max(tolerance.rtol, std::min(100 * tolerance.rtol, info(Element::float32).default_rtol));
  if (data == TestData::Kind::uniform && default_rtol > 0) tolerance.rtol = std::max(tolerance.rtol, 0.02);
  tolerance.atol = std::max(tolerance.atol, tolerance.rtol * magnitude);
  const bool counts_exactly =
      data == TestData::Kind::counting && reference.inexact == 0 && info(buffer.element).bytes >= 4;
  if (counts_exactly && check.rtol.value_or(0) <= default_rtol)
    tolerance.most = std::max(0.2, check.atol.value_or(0));
  return tolerance;
}

ChangeTolerance change_tolerance_for(const Buffer& buffer, const Summary& reference) {
  const ElementInfo& type = info(buffer.element);
  if (!type.is_float() || buffer.data.kind == Data::Kind::poison || buffer.check.is_exact) return {};
  // It is a few units in the last place, unless the spec asks for a looser tolerance than the type's.
  double rounding = type.default_rtol / 2;
  if (type.is_float8()) rounding = type.default_rtol;
  if (type.bytes > 2) rounding = 4 * (type.bytes == 4 ? double{FLT_EPSILON} : DBL_EPSILON);
  if (buffer.check.rtol.value_or(0) > type.default_rtol) rounding = *buffer.check.rtol;
  const double typical_change = typical_magnitude(reference.update_exponents, reference.updates);
  return {rounding, buffer.check.atol.value_or(0) + type.default_rtol * typical_change, typical_change};
}

std::optional<std::uint64_t> most_inexact_elements(const Buffer& buffer, std::uint64_t count) {
  if (!info(buffer.element).is_float8() || buffer.check.rtol || buffer.check.atol) return std::nullopt;
  return count / 200;
}

bool widen_tolerance(Buffer& buffer) {
  const double default_rtol = info(buffer.element).default_rtol;
  Check& check = buffer.check;
  const double rtol = check.is_exact ? default_rtol : 4 * check.rtol.value_or(default_rtol);
  if (!check.follows_spread || default_rtol == 0 || rtol > std::clamp(16 * default_rtol, 0.03, 0.33))
    return false;
  check.rtol = rtol;
  check.is_exact = false;
  return true;
}

WrittenRange written_range(const Summary& summary) {
  if (summary.highest_key == 0) return {};
  return {-from_ordered_key(summary.lowest_key), from_ordered_key(summary.highest_key)};
}

std::string weakness(const std::vector<Buffer>& buffers, const std::vector<Summary>& reference) {
  // A kernel may find nothing in real data. Unless a probe makes it write, only a proved block can then win.
  // A symbol's file holds settings, such as weights, so it does not excuse an idle kernel.
  const bool has_real_data = std::ranges::any_of(
      buffers, [](const Buffer& buffer) { return !buffer.is_symbol && !buffer.data.file.empty(); });
  bool has_output = false;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (!buffer.is_compared()) continue;
    has_output = has_output || has_real_data || reference[i].numbers > 0;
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

std::string compare_sums(const Buffer& buffer, const Summary& got, const Summary& want, TestData::Kind data) {
  if (info(buffer.element).is_float()) {
    if (agrees(got.float_sum, want.float_sum, tolerance_for(buffer, want, data))) return {};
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
  if (element == Element::float64) return fmt::format("{}", float_value(element, bits));
  if (info(element).is_float()) return fmt::format("{}", static_cast<float>(float_value(element, bits)));
  const bool negative = info(element).lowest < 0 && bits > mask_of(element) / 2;
  return negative ? std::to_string(static_cast<std::int64_t>(bits | ~mask_of(element)))
                  : std::to_string(bits);
}

std::string beyond_32_bits(const std::vector<Buffer>& buffers, const KernelCall& call) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const std::int64_t count =
        call.counts.at(i) / static_cast<std::int64_t>(std::max<std::uint64_t>(buffers[i].struct_bytes, 1));
    if (count > INT32_MAX) return fmt::format("'{}' has {} elements", buffers[i].name, count);
  }
  const double threads = static_cast<double>(call.grid.volume()) * static_cast<double>(call.block.volume());
  return threads > 0x1p31 ? fmt::format("the launch has {:.0f} threads", threads) : "";
}

std::uint64_t memory_needed(const Workload& workload) {
  constexpr double page_bytes = 2 << 20;
  double total = 0;
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    const double bytes =
        static_cast<double>(workload.baseline.counts[i]) * static_cast<double>(info(buffer.element).bytes);
    const int copies = buffer.is_compared() ? 3 : 2;
    total += copies * std::ceil((bytes + 2 * guard_bytes) / page_bytes) * page_bytes;
  }
  return static_cast<std::uint64_t>(std::min(total, 1e19));
}

std::vector<AddressRange> kept_addresses(const Workload& workload) {
  std::vector<AddressRange> ranges;
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    if (!buffer.captured || !buffer.captured->keeps_address) continue;
    const auto bytes = static_cast<std::uint64_t>(workload.baseline.counts[i]) * info(buffer.element).bytes;
    ranges.push_back({buffer.captured->address, bytes + buffer.captured->guard_bytes});
  }
  return ranges;
}

double bytes_moved(const Workload& workload) {
  if (workload.is_captured) return 0;  // A kernel may use only a little of each allocation.
  double total = 0;
  for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
    const Buffer& buffer = workload.buffers[i];
    const double bytes =
        static_cast<double>(workload.baseline.counts[i]) * static_cast<double>(info(buffer.element).bytes);
    if (buffer.access != Access::scratch && buffer.struct_bytes == 0)
      total += buffer.access == Access::inout ? 2 * bytes : bytes;
  }
  return total;
}

}  // namespace autotune
