// A cubin's sections and symbols. Every read is checked, and throws BadInput past the end.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

#include "support/errors.hpp"

namespace autotune {

inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw BadInput("the cubin is cut short");
  return bytes.substr(offset, size);
}

template <class T>
T read_at(std::string_view bytes, std::uint64_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

inline std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(slice(table, 0, offset).size());
  return rest.substr(0, rest.find('\0'));
}

/// A cubin ends with its two tables of headers.
inline std::uint64_t cubin_size(const Elf64_Ehdr& header) {
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes) {
    if (!bytes.starts_with(ELFMAG)) throw BadInput("the cubin is not an ELF file");
    const auto header = read_at<Elf64_Ehdr>(bytes, 0);
    const std::string_view table = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    const auto names = read_at<Elf64_Shdr>(table, header.e_shstrndx * sizeof(Elf64_Shdr));
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
      const auto section = read_at<Elf64_Shdr>(table, at);
      names_.push_back(string_at(slice(bytes, names.sh_offset, names.sh_size), section.sh_name));
      sections_[names_.back()] = section;
    }
  }

  /// All zero if there is no such section.
  [[nodiscard]] Elf64_Shdr section(std::string_view name) const {
    const auto found = sections_.find(name);
    return found == sections_.end() ? Elf64_Shdr{} : found->second;
  }

  [[nodiscard]] std::string_view contents(std::string_view name) const {
    return slice(bytes_, section(name).sh_offset, section(name).sh_size);
  }

  [[nodiscard]] const std::vector<std::string_view>& section_names() const { return names_; }

  [[nodiscard]] std::string_view section_name(std::size_t index) const {
    return index < names_.size() ? names_[index] : std::string_view();
  }

  [[nodiscard]] std::string_view symbol_name(std::uint32_t index) const {
    return string_at(contents(".strtab"),
                     read_at<Elf64_Sym>(contents(".symtab"), index * sizeof(Elf64_Sym)).st_name);
  }

  /// Calls `visit(relocation)` for each address that the loader writes into a section.
  template <class Visit>
  void each_relocation(std::string_view name, Visit visit) const {
    for (const auto& [prefix, entry_bytes] :
         {std::pair(".rel", sizeof(Elf64_Rel)), {".rela", sizeof(Elf64_Rela)}}) {
      const std::string_view table = contents(prefix + std::string(name));
      for (std::size_t at = 0; at + entry_bytes <= table.size(); at += entry_bytes)
        visit(read_at<Elf64_Rel>(table, at));
    }
  }

  /// Calls `visit(attribute, small value, payload)` for each record of an .nv.info section.
  template <class Visit>
  void each_record(std::string_view name, Visit visit) const {
    for (std::string_view rest = contents(name); !rest.empty();) {
      const auto value = read_at<std::uint16_t>(rest, 2);
      const std::string_view payload =
          slice(rest, 4, read_at<std::uint8_t>(rest, 0) == format_sized ? value : 0);
      visit(read_at<std::uint8_t>(rest, 1), value, payload);
      rest.remove_prefix(4 + payload.size());
    }
  }

 private:
  static constexpr std::uint8_t format_sized = 0x04;

  std::string_view bytes_;
  std::vector<std::string_view> names_;
  std::map<std::string_view, Elf64_Shdr> sections_;
};

}  // namespace autotune
