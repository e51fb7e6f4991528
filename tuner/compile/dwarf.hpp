// The part of a cubin's debug information that describes types and functions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/elf.hpp"

namespace autotune {

/// The values are those of DWARF's DW_TAG constants.
enum class DwarfTag : std::uint64_t {
  none = 0x00,
  array = 0x01,
  enumeration = 0x04,
  parameter = 0x05,
  member = 0x0d,
  pointer = 0x0f,
  reference = 0x10,
  alias = 0x16,
  union_type = 0x17,
  inheritance = 0x1c,
  base_type = 0x24,
  const_type = 0x26,
  function = 0x2e,
  volatile_type = 0x35,
  restrict_type = 0x37,
};

struct DwarfEntry {
  DwarfTag tag{};
  std::string_view name;
  std::string_view linkage_name;
  std::uint64_t type = 0;  // It is the key of another entry, and 0 means void.
  std::uint64_t bytes = 0;
  std::uint64_t encoding = 0;
  std::uint64_t count = 0;  // of an array's dimension
  std::uint64_t value = 0;  // of an enumerator
  std::optional<std::uint64_t> member_offset;
  std::vector<std::uint64_t> children;
};

/// The key is an entry's offset in the section. The names point into the cubin.
using DwarfEntries = std::map<std::uint64_t, DwarfEntry>;

/// Reads versions 2 to 4, which are what nvcc writes. Throws BadInput.
DwarfEntries read_dwarf(const Elf& elf);

}  // namespace autotune
