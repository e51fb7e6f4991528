#include "capture/replay_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capture/data_sample.hpp"
#include "capture/pointer_uses.hpp"
#include "core/verdict.hpp"

namespace autotune {
namespace {

bool fits(Element element, const AddressRange& range) {
  return range.address % info(element).bytes == 0 && range.bytes % info(element).bytes == 0;
}

/// Returns data that stays among the integers which the buffer held, since they may be indices.
Data integers_like(const ValueSummary& values, Element element) {
  constexpr double exact_in_a_double = 0x1p53;
  if (values.is_ascending || std::max(-values.lowest, values.highest) >= exact_in_a_double)
    return {Data::Kind::file};
  // A constant would hide work that is skipped, so it gets some neighbours.
  const double low = values.lowest == values.highest && values.lowest > 0 ? 0 : values.lowest;
  const double high = std::min(std::max(values.highest, low + 3), static_cast<double>(info(element).highest));
  return {.kind = Data::Kind::range, .low = low, .high = high + 1};
}

class ReplaySpecWriter {
 public:
  ReplaySpecWriter(const Capture& capture, const CapturedLaunch& launch, const Compiled& function,
                   const ReplayOptions& options)
      : capture_(capture),
        launch_(launch),
        kernel_(function.kernel),
        options_(options),
        pointers_(find_pointer_uses(launch, function)) {}

  Spec write() {
    for (std::size_t region = 0; region < launch_.regions.size(); ++region) add_buffers(region);
    for (std::size_t i = 0; i < launch_.arguments.size(); ++i) spec_.arguments.push_back(argument(i));
    for (TextureObject object : launch_.textures) {
      const Argument place =
          pointer_to(object.buffer, launch_.regions[object.buffer].range.address + object.offset);
      object.buffer = place.buffer;
      object.offset = place.offset;
      spec_.textures.push_back(std::move(object));
    }
    return std::move(spec_);
  }

 private:
  /// One buffer's part of a region.
  struct Part {
    std::size_t region = 0;
    AddressRange range;
  };

  [[nodiscard]] std::vector<PointerUse> pointers_into(const Part& part) const {
    std::vector<PointerUse> found;
    std::ranges::copy_if(pointers_, std::back_inserter(found), [&](const PointerUse& use) {
      return use.region == part.region && part.range.holds(use.pointer.address);
    });
    return found;
  }

  /// A pool such as PyTorch's puts arrays of several types into one allocation. That is cut where each
  /// begins.
  [[nodiscard]] std::set<std::uint64_t> cuts_in(std::size_t region) const {
    const AddressRange& range = launch_.regions[region].range;
    std::set cuts{range.address, range.end()};
    if (!launch_.regions[region].is_allocation()) return cuts;
    const std::vector<PointerUse> uses = pointers_into({region, range});
    const bool has_one_type = std::ranges::all_of(
        uses, [&](const PointerUse& use) { return use.element && use.element == uses.front().element; });
    for (const PointerUse& use : uses) {
      if (!has_one_type) cuts.insert(use.pointer.address);
    }
    for (const auto& [declared, buffer] : options_.declared) {
      if (!range.holds(declared.address)) continue;
      cuts.erase(cuts.upper_bound(declared.address), cuts.lower_bound(declared.end()));
      cuts.insert({declared.address, declared.end()});
    }
    return cuts;
  }

  /// An argument may be the end of one allocation and the start of the next. Neither can then move.
  [[nodiscard]] bool has_ambiguous_pointer(const AddressRange& own) const {
    return std::ranges::any_of(pointers_, [&](const PointerUse& use) {
      const std::uint64_t address = use.pointer.address;
      const std::optional<std::size_t> below = launch_.region_at(address - 1);
      return (address == own.address || address == own.end()) && below && below != use.region;
    });
  }

  [[nodiscard]] std::uint64_t room_after(const AddressRange& range) const {
    std::uint64_t room = guard_bytes;
    for (const CapturedRegion& other : launch_.regions) {
      if (other.is_allocation() && other.range.end() > range.end())
        room = std::min(room, std::max(other.range.address, range.end()) - range.end());
    }
    return room;
  }

  void add_buffers(std::size_t index) {
    const CapturedRegion& region = launch_.regions[index];
    const std::set<std::uint64_t> cuts = cuts_in(index);
    const KeptAddresses kept = options_.kept_addresses;
    const bool keeps_address =
        region.is_allocation() && (kept == KeptAddresses::all || region.is_pointed_to || cuts.size() > 2 ||
                                   (kept == KeptAddresses::in_doubt && has_ambiguous_pointer(region.range)));
    for (auto start = cuts.begin(), end = std::next(start); end != cuts.end(); start = end++) {
      const Part& part = parts_.emplace_back(Part{index, {*start, *end - *start}});
      const std::uint64_t offset = *start - region.range.address;
      Buffer buffer;
      buffer.data.recorded = capture_.stored(region.before, offset, part.range.bytes);
      buffer.is_symbol = !region.variable.empty();
      buffer.captured = CapturedMemory{*start, keeps_address, keeps_address ? room_after(part.range) : 0,
                                       capture_.stored(region.after, offset, part.range.bytes)};
      buffer.array = region.array;
      describe(part, buffer);
      spec_.buffers.push_back(std::move(buffer));
    }
  }

  /// Fills in the name, the type, the access, the check and the data of a buffer that has its bytes.
  void describe(const Part& part, Buffer& buffer) const {
    const CapturedRegion& region = launch_.regions[part.region];
    const std::vector<PointerUse> uses = pointers_into(part);
    const auto declared = std::ranges::find(options_.declared, part.range, &DeclaredBuffer::range);
    const bool is_declared = declared != options_.declared.end();
    CapturedMemory& memory = buffer.captured.value();
    const std::string before = read_sample(buffer.data.recorded);
    const std::string after = read_sample(memory.result);
    const bool has_changed = region.has_changed() && (part.range == region.range || before != after);

    std::optional<Element> known = uses.empty() ? std::nullopt : uses.front().element;
    if (is_declared) known = declared->buffer.element;
    buffer.element =
        known ? *known : guess_float_type(after.empty() ? before : after).value_or(Element::int32);
    if (!fits(buffer.element, part.range)) buffer.element = Element::uint8;
    buffer.count = std::to_string(part.range.bytes / info(buffer.element).bytes);
    buffer.check = {.is_exact = buffer.element != known || holds_integer_bits(after, buffer.element),
                    .follows_spread = true};
    buffer.name = uses.empty() ? fmt::format("memory{}", parts_.size())
                               : fmt::format("arg{}", uses.front().pointer.argument + 1);
    if (buffer.is_symbol || std::ranges::count(spec_.buffers, buffer.name, &Buffer::name) > 0)
      buffer.name = buffer.is_symbol ? region.variable : fmt::format("{}_{}", buffer.name, parts_.size());

    // A kernel may cast `const` away, so that is believed only where the program's own launch bears it out.
    const bool is_input =
        !uses.empty() && part.range == region.range && !region.is_pointed_to && !has_changed &&
        std::ranges::all_of(uses, [&](const PointerUse& use) {
          return !use.is_written &&
                 (region.after.empty() ? use.is_const && use.is_only_read : use.is_const || use.is_only_read);
        });
    buffer.access = is_input ? Access::in : Access::inout;
    memory.is_known_output = has_changed || std::ranges::any_of(uses, &PointerUse::is_written);
    if (is_declared) {
      buffer.name = declared->buffer.name;
      buffer.access = declared->buffer.access;
      buffer.check = declared->buffer.check;
      memory.is_known_output = buffer.is_compared();
    }
    // A part of a pooled allocation may go on past its array, into memory of any type.
    const bool has_only_numbers = part.range == region.range && !uses.empty() &&
                                  std::ranges::all_of(uses, &PointerUse::reads_only_numbers);
    const bool holds_pointers = region.holds_pointers && !has_only_numbers;
    choose_data(holds_pointers, summarize_values(before + after, buffer.element), before, buffer);
  }

  void choose_data(bool holds_pointers, ValueSummary values, std::string_view before, Buffer& buffer) const {
    if (buffer.access == Access::out) {
      buffer.data = {Data::Kind::poison};
      return;
    }
    const bool is_float = info(buffer.element).is_float();
    const bool is_output = buffer.captured.value().is_known_output;
    // A variable that is only read usually holds settings, such as a size, which the memory must go on
    // fitting.
    const bool may_vary = !holds_pointers && (is_output || !buffer.is_symbol) &&
                          (options_.variation == Variation::everything ||
                           (options_.variation == Variation::floats && is_float) ||
                           (options_.variation == Variation::outputs && is_output));
    Data data{may_vary ? Data::Kind::random : Data::Kind::file};
    if (may_vary && !is_float) {
      values.is_ascending = !is_output && summarize_values(before, buffer.element).is_ascending;
      data = integers_like(values, buffer.element);
    }
    data.recorded = std::move(buffer.data.recorded);
    buffer.data = std::move(data);
  }

  [[nodiscard]] Argument pointer_to(std::size_t region, std::uint64_t address) const {
    std::size_t buffer = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].region == region && parts_[i].range.address <= address) buffer = i;
    }
    return {
        .kind = Argument::Kind::pointer, .buffer = buffer, .offset = address - parts_[buffer].range.address};
  }

  [[nodiscard]] Argument argument(std::size_t index) const {
    const std::string& bytes = launch_.arguments[index];
    Argument whole{
        .kind = Argument::Kind::structure, .name = fmt::format("arg{}", index + 1), .packed = true};
    std::size_t done = 0;
    for (const PointerUse& use : pointers_) {
      if (use.pointer.argument != index) continue;
      if (use.pointer.offset > done)
        whole.fields.push_back({.value = bytes.substr(done, use.pointer.offset - done)});
      whole.fields.push_back(pointer_to(use.region, use.pointer.address));
      done = use.pointer.offset + sizeof(void*);
    }
    if (done < bytes.size()) whole.fields.push_back({.value = bytes.substr(done)});
    if (done > 0) return whole;
    std::optional<Element> element =
        index < kernel_.parameter_types.size() ? parse_element(kernel_.parameter_types[index]) : std::nullopt;
    if (element && info(*element).bytes != bytes.size()) element.reset();
    return {.name = whole.name, .element = element, .value = bytes};
  }

  const Capture& capture_;
  const CapturedLaunch& launch_;
  const KernelInfo& kernel_;
  const ReplayOptions& options_;
  std::vector<PointerUse> pointers_;
  std::vector<Part> parts_;  // There is one for each buffer.
  Spec spec_;
};

}  // namespace

Spec replay_spec(const Capture& capture, const CapturedLaunch& launch, const Compiled& function,
                 const ReplayOptions& options) {
  Spec spec = ReplaySpecWriter(capture, launch, function, options).write();
  const auto& [grid, block, shared_bytes] = launch.shape;
  spec.name = spec.kernel = capture.name();
  spec.is_captured = true;
  spec.sizes = {{{"blocks_x", grid.x}, {"blocks_y", grid.y}, {"blocks_z", grid.z}}};
  spec.rule.axes = spec.rule.extent = names_of(spec.sizes.front());
  spec.rule.counts_threads = false;
  spec.rule.shared_bytes = std::to_string(shared_bytes);
  spec.rule.cluster = function.kernel.resources.cluster;
  spec.rule.cooperative = launch.is_cooperative;
  spec.baseline = {.block = block, .carveout = launch.carveout};
  spec.baseline_block_given = true;
  return spec;
}

}  // namespace autotune
