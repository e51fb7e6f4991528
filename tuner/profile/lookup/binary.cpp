#include "profile/lookup/binary.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "support/files.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

bool read_at(const Descriptor& file, std::uint64_t offset, void* data, std::size_t bytes) {
  return pread(file.get(), data, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
}

std::optional<Elf64_Shdr> find_section(const Descriptor& file, std::string wanted) {
  Elf64_Ehdr header{};
  Elf64_Shdr names{};
  const auto read_section = [&](std::size_t index, Elf64_Shdr& section) {
    return read_at(file, header.e_shoff + index * sizeof section, &section, sizeof section);
  };
  if (!read_at(file, 0, &header, sizeof header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      !read_section(header.e_shstrndx, names))
    return std::nullopt;
  wanted += '\0';
  Elf64_Shdr section{};
  for (std::size_t i = 0; i < header.e_shnum && read_section(i, section); ++i) {
    std::string name(wanted.size(), '\0');
    if (read_at(file, names.sh_offset + section.sh_name, name.data(), name.size()) && name == wanted)
      return section;
  }
  return std::nullopt;
}

}  // namespace

fs::path binary_at(const void* address) {
  Dl_info info{};
  void* module = nullptr;
  std::error_code ignored;
  // The loader gives the executable an empty name.
  if (dladdr1(address, &info, &module, RTLD_DL_LINKMAP) != 0 &&
      is_file(static_cast<link_map*>(module)->l_name))
    return fs::canonical(static_cast<link_map*>(module)->l_name, ignored);
  return fs::read_symlink("/proc/self/exe", ignored);
}

std::string_view loaded_section(const void* address, const std::string& name) {
  Dl_info info{};
  void* module = nullptr;
  const Descriptor file(open(binary_at(address).c_str(), O_RDONLY | O_CLOEXEC));
  const std::optional<Elf64_Shdr> section = find_section(file, name);
  if (!section || dladdr1(address, &info, &module, RTLD_DL_LINKMAP) == 0) return {};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  return {reinterpret_cast<const char*>(static_cast<link_map*>(module)->l_addr + section->sh_addr),
          section->sh_size};
}

std::string binary_stamp(const fs::path& binary) {
  std::error_code missing;
  return hash(fmt::format("{} {}", fs::file_size(binary, missing),
                          fs::last_write_time(binary, missing).time_since_epoch().count()));
}

std::string device_code_hash(const fs::path& binary) {
  const Descriptor file(open(binary.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::optional<Elf64_Shdr> section = find_section(file, ".nv_fatbin");
  if (!section) return binary_stamp(binary);
  std::string hashes;
  std::string piece;
  for (std::uint64_t done = 0; done < section->sh_size; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(section->sh_size - done, 1U << 20U));
    if (!read_at(file, section->sh_offset + done, piece.data(), piece.size())) return binary_stamp(binary);
    hashes += hash(piece);
  }
  return hash(hashes);
}

}  // namespace autotune
