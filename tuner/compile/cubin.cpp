#include "compile/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "model/errors.hpp"
#include "system/hash.hpp"

namespace autotune {
namespace {

// Records in the .nv.info sections. `cuobjdump --dump-elf` prints them by name.
constexpr std::uint8_t format_sized = 0x04;
constexpr std::uint8_t min_stack_size = 0x12;
constexpr std::uint8_t register_count = 0x2f;
constexpr std::uint8_t barrier_count = 0x4c;

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw BadInput("the cubin is cut short");
  return bytes.substr(offset, size);
}

template <class T>
T read(std::string_view bytes, std::uint64_t offset) {
  T value;
  std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(slice(table, 0, offset).size());
  return rest.substr(0, rest.find('\0'));
}

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes) {
    if (!bytes.starts_with(ELFMAG)) throw BadInput("the cubin is not an ELF file");
    const auto header = read<Elf64_Ehdr>(bytes, 0);
    const std::string_view table = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    const auto names = read<Elf64_Shdr>(table, header.e_shstrndx * sizeof(Elf64_Shdr));
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
      const auto section = read<Elf64_Shdr>(table, at);
      sections_[string_at(slice(bytes, names.sh_offset, names.sh_size), section.sh_name)] = section;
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

  [[nodiscard]] std::string_view symbol_name(std::uint32_t index) const {
    return string_at(contents(".strtab"),
                     read<Elf64_Sym>(contents(".symtab"), index * sizeof(Elf64_Sym)).st_name);
  }

  /// Calls `visit(attribute, small value, payload)` for each record of an .nv.info section.
  template <class Visit>
  void each_record(std::string_view name, Visit visit) const {
    for (std::string_view rest = contents(name); !rest.empty();) {
      const auto value = read<std::uint16_t>(rest, 2);
      const std::string_view payload =
          slice(rest, 4, read<std::uint8_t>(rest, 0) == format_sized ? value : 0);
      visit(read<std::uint8_t>(rest, 1), value, payload);
      rest.remove_prefix(4 + payload.size());
    }
  }

 private:
  std::string_view bytes_;
  std::map<std::string_view, Elf64_Shdr> sections_;
};

}  // namespace

void read_cubin(std::string_view cubin, KernelInfo& kernel) {
  const Elf elf(cubin);
  Resources& resources = kernel.resources;
  elf.each_record(".nv.info", [&](std::uint8_t attribute, int /*value*/, std::string_view payload) {
    if (attribute != register_count && attribute != min_stack_size) return;
    if (elf.symbol_name(read<std::uint32_t>(payload, 0)) != kernel.entry) return;
    if (attribute == register_count) resources.registers = read<std::int32_t>(payload, 4);
    if (attribute == min_stack_size) resources.local_bytes = std::max(0, read<std::int32_t>(payload, 4));
  });
  if (resources.registers <= 0) throw BadInput("the cubin does not describe {}", kernel.entry);

  // Older toolkits keep the barrier count in the code section's flags.
  resources.barriers = static_cast<int>(elf.section(".text." + kernel.entry).sh_flags >> 20U & 0x1fU);
  elf.each_record(".nv.info." + kernel.entry,
                  [&](std::uint8_t attribute, int value, std::string_view /*payload*/) {
                    if (attribute == barrier_count) resources.barriers = value;
                  });

  // From sm_90 on, the section starts with the kilobyte that the driver reserves and counts apart.
  const std::uint64_t shared_bytes = elf.section(".nv.shared." + kernel.entry).sh_size;
  const std::uint64_t reserved = elf.section(".nv.shared.reserved.0").sh_type != SHT_NULL ? 1024 : 0;
  resources.static_shared_bytes = static_cast<std::int64_t>(shared_bytes - std::min(shared_bytes, reserved));

  std::string code = fmt::format("{} {} ", shared_bytes, resources.max_threads);
  for (const std::string& name :
       {".text." + kernel.entry, ".nv.constant2." + kernel.entry, std::string(".nv.constant3")}) {
    code += elf.contents(name);
  }
  kernel.code_hash = hash(code);
}

}  // namespace autotune
