#include "compile/dwarf.hpp"

#include <utility>

namespace autotune {
namespace {

class DwarfCursor {
 public:
  DwarfCursor(std::string_view bytes, std::uint64_t offset) : bytes_(bytes), offset_(offset) {}

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  std::string_view take(std::uint64_t count) {
    return slice(bytes_, std::exchange(offset_, offset_ + count), count);
  }

  std::uint64_t fixed(std::uint64_t width) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(width).data(), std::min<std::uint64_t>(width, sizeof value));
    return value;
  }

  /// Reads a number in LEB128, which has seven bits in each byte, the low ones first.
  std::uint64_t varying(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t byte = fixed(1);
      if (shift < 64) value |= (byte & 0x7fU) << shift;
      if (byte >= 0x80) continue;
      const bool is_negative = is_signed && byte >= 0x40 && shift + 7 < 64;
      return is_negative ? value | ~std::uint64_t{0} << (shift + 7) : value;
    }
  }

  std::string_view text() {
    const std::string_view result = string_at(bytes_, offset_);
    offset_ += result.size() + 1;
    return result;
  }

 private:
  std::string_view bytes_;
  std::uint64_t offset_;
};

/// The layout that several entries share.
struct Abbreviation {
  DwarfTag tag{};
  bool has_children = false;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> attributes;  // Each is a name and a form.
};

std::map<std::uint64_t, Abbreviation> read_abbreviations(DwarfCursor cursor) {
  constexpr std::size_t most_attributes = 64;
  std::map<std::uint64_t, Abbreviation> abbreviations;
  while (const std::uint64_t code = cursor.varying()) {
    Abbreviation& abbreviation = abbreviations[code] = {DwarfTag{cursor.varying()}, cursor.fixed(1) != 0, {}};
    while (true) {
      const std::uint64_t name = cursor.varying();
      const std::uint64_t form = cursor.varying();
      if (name == 0) break;
      if (abbreviation.attributes.size() == most_attributes)
        throw BadInput("the debug information is damaged");
      abbreviation.attributes.emplace_back(name, form);
    }
  }
  return abbreviations;
}

struct AttributeValue {
  std::uint64_t number = 0;
  std::string_view bytes;
};

/// The cases are DWARF's DW_FORM constants.
AttributeValue read_value(DwarfCursor& cursor, std::uint64_t form, std::uint64_t version, const Elf& elf) {
  switch (form) {
    case 0x0b:
    case 0x0c:
    case 0x11: return {cursor.fixed(1), {}};  // data1, flag, ref1
    case 0x05:
    case 0x12: return {cursor.fixed(2), {}};  // data2, ref2
    case 0x06:
    case 0x13:
    case 0x17: return {cursor.fixed(4), {}};  // data4, ref4, sec_offset
    case 0x01:
    case 0x07:
    case 0x14: return {cursor.fixed(8), {}};       // addr, data8, ref8
    case 0x0d: return {cursor.varying(true), {}};  // sdata
    case 0x0f:
    case 0x15: return {cursor.varying(), {}};                                       // udata, ref_udata
    case 0x10: return {cursor.fixed(version == 2 ? 8 : 4), {}};                     // ref_addr
    case 0x19: return {1, {}};                                                      // flag_present
    case 0x08: return {0, cursor.text()};                                           // string
    case 0x0e: return {0, string_at(elf.contents(".debug_str"), cursor.fixed(4))};  // strp
    case 0x0a: return {0, cursor.take(cursor.fixed(1))};                            // block1
    case 0x03: return {0, cursor.take(cursor.fixed(2))};                            // block2
    case 0x04: return {0, cursor.take(cursor.fixed(4))};                            // block4
    case 0x09:
    case 0x18: return {0, cursor.take(cursor.varying())};  // block, exprloc
    default: throw BadInput("the debug information has the unknown form {:#x}", form);
  }
}

/// The cases are DWARF's DW_AT constants.
void store_attribute(std::uint64_t name, const AttributeValue& value, DwarfEntry& entry) {
  switch (name) {
    case 0x03: entry.name = value.bytes; break;
    case 0x6e:
    case 0x2007: entry.linkage_name = value.bytes; break;
    case 0x0b: entry.bytes = value.number; break;
    case 0x3e: entry.encoding = value.number; break;
    case 0x49: entry.type = value.number; break;
    case 0x1c: entry.value = value.number; break;
    case 0x37: entry.count = value.number; break;
    case 0x2f:
      entry.count = value.number + 1;
      break;  // It is the upper bound.
    // In version 2, a member's offset is a small program: one opcode that adds the number after it.
    case 0x38:
      entry.member_offset = value.bytes.empty() ? value.number : DwarfCursor(value.bytes, 1).varying();
      break;
    default: break;
  }
}

}  // namespace

DwarfEntries read_dwarf(const Elf& elf) {
  // Only the first unit is read. It is the kernel's own file, and references count from its start.
  DwarfCursor cursor(elf.contents(".debug_info"), 0);
  const std::uint64_t end = cursor.fixed(4) + 4;
  const std::uint64_t version = cursor.fixed(2);
  if (version < 2 || version > 4) throw BadInput("the debug information has the unknown version {}", version);
  const auto abbreviations = read_abbreviations({elf.contents(".debug_abbrev"), cursor.fixed(4)});
  cursor.take(1);  // It is the size of an address.

  DwarfEntries entries;
  std::vector<DwarfEntry*> parents;
  while (cursor.offset() < end) {
    const std::uint64_t offset = cursor.offset();
    const std::uint64_t code = cursor.varying();
    if (code == 0 && !parents.empty()) parents.pop_back();
    if (code == 0) continue;
    const auto abbreviation = abbreviations.find(code);
    if (abbreviation == abbreviations.end()) throw BadInput("the debug information is damaged");
    DwarfEntry& entry = entries[offset] = {.tag = abbreviation->second.tag};
    for (const auto& [name, form] : abbreviation->second.attributes)
      store_attribute(name, read_value(cursor, form, version, elf), entry);
    if (!parents.empty()) parents.back()->children.push_back(offset);
    if (abbreviation->second.has_children) parents.push_back(&entry);
  }
  return entries;
}

}  // namespace autotune
