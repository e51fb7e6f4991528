#include "capture/device_code.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <regex>
#include <set>

#include "analysis/elf.hpp"
#include "analysis/ptx_module.hpp"
#include "support/limits.hpp"
#include "support/shared_library.hpp"

namespace autotune {
namespace {

constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

/// The record of fatbinary_section.h.
struct FatbinWrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* image;
  const char* const* linked_images;  // Only version 2 has this list, which ends in null.
};

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t bytes;
};

/// The start of each piece that `cuobjdump --list-elf --list-ptx` lists.
struct PieceHeader {
  static constexpr std::uint16_t ptx = 1;
  static constexpr std::uint16_t cubin = 2;
  // These are bits of `flags`. The last two mark targets such as sm_90a and sm_100f.
  static constexpr std::uint64_t lz4 = 0x2000;
  static constexpr std::uint64_t zstd = 0x8000;
  static constexpr std::uint64_t one_architecture = 0x100000;
  static constexpr std::uint64_t one_family = 0x200000;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::int32_t compute_capability;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t plain_bytes;
};

struct Piece {
  PieceHeader header;
  std::string_view payload;
  std::string_view ptxas_options;

  [[nodiscard]] Target target() const { return {header.compute_capability, header.kind == PieceHeader::ptx}; }

  /// The driver prefers the piece for which this is greatest.
  [[nodiscard]] std::pair<int, std::uint64_t> architecture() const {
    return {header.compute_capability,
            header.flags & (PieceHeader::one_architecture | PieceHeader::one_family)};
  }

  [[nodiscard]] bool runs_on(int gpu) const {
    if ((header.flags & PieceHeader::one_architecture) != 0) return header.compute_capability == gpu;
    const bool stays_in_family = (header.flags & PieceHeader::one_family) != 0;
    return Target{header.compute_capability, target().is_ptx && !stays_in_family}.runs_on(gpu);
  }

  // The libraries are opened at run time, so that a program which links autotune::tuner need not link them.
  [[nodiscard]] std::string contents() const {
    if ((header.flags & (PieceHeader::lz4 | PieceHeader::zstd)) == 0) return std::string(payload);
    const std::string_view packed = slice(payload, 0, header.compressed_bytes);
    constexpr std::uint64_t greatest_ratio = 10'000;
    if (header.plain_bytes > std::min(max_code_bytes, greatest_ratio * packed.size()))
      throw BadInput("a piece of the fat binary is too large");
    std::string plain(header.plain_bytes, '\0');
    std::size_t bytes = 0;
    if ((header.flags & PieceHeader::zstd) != 0) {
      static const SharedLibrary library("libzstd.so.1", {});
      bytes =
          AUTOTUNE_IMPORT(library, ZSTD_decompress)(plain.data(), plain.size(), packed.data(), packed.size());
    } else {
      static const SharedLibrary library("liblz4.so.1", {});
      bytes = static_cast<std::size_t>(AUTOTUNE_IMPORT(library, LZ4_decompress_safe)(
          packed.data(), plain.data(), static_cast<int>(packed.size()), static_cast<int>(plain.size())));
    }
    if (bytes != plain.size()) throw BadInput("a piece of the fat binary cannot be decompressed");
    return plain;
  }
};

/// A header of PTX points to the offset and the length of its options.
std::string_view ptxas_options_in(std::string_view piece, const PieceHeader& header) {
  if (header.kind != PieceHeader::ptx || header.options_offset == 0) return {};
  const auto [offset, bytes] = read_at<std::array<std::uint32_t, 2>>(piece, header.options_offset);
  return slice(piece, offset, bytes);
}

/// Picks the options that say how to round, cache and optimise. The rest only limit registers, or print.
std::vector<std::string> options_that_affect_results(std::string_view options) {
  constexpr std::size_t longest = 4096;
  static const std::regex option(
      R"((?:^| )--?(fmad|[df](?:lcm|scm)|(?:def|force)-(?:load|store)-cache|opt-level|O)[ =]{0,8}(\w{1,8}))");
  const std::string text(options.substr(0, longest));
  std::vector<std::string> found;
  for (std::sregex_iterator match(text.begin(), text.end(), option); match != std::sregex_iterator();
       ++match) {
    const std::string name = match->str(1);
    found.push_back(fmt::format("{}{}={}", name.size() > 4 ? "--" : "-", name, match->str(2)));
  }
  return found;
}

std::vector<Piece> pieces_of(std::string_view image) {
  std::vector<Piece> pieces;
  if (!image.starts_with(fatbin_magic)) return pieces;
  const auto fatbin = read_at<FatbinHeader>(image, 0);
  for (std::string_view rest = slice(image, fatbin.header_bytes, fatbin.bytes); !rest.empty();) {
    const auto header = read_at<PieceHeader>(rest, 0);
    const std::uint64_t header_bytes = std::max<std::uint64_t>(header.header_bytes, sizeof header);
    const std::string_view payload = slice(rest, header_bytes, header.padded_bytes);
    if (header.kind == PieceHeader::ptx || header.kind == PieceHeader::cubin)
      pieces.push_back({header, payload, ptxas_options_in(rest, header)});
    rest.remove_prefix(header_bytes + payload.size());
  }
  return pieces;
}

/// It reads no further than the first difference, since PTX text may be shorter than the magic.
bool has_magic(const void* image, std::string_view magic) {
  return image != nullptr && std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

std::string_view measured(const char* image) {
  if (has_magic(image, fatbin_magic)) {
    const auto header = read_at<FatbinHeader>({image, sizeof(FatbinHeader)}, 0);
    return {image, header.header_bytes + header.bytes};
  }
  if (!has_magic(image, ELFMAG)) return image;
  return {image, cubin_size(read_at<Elf64_Ehdr>({image, sizeof(Elf64_Ehdr)}, 0))};
}

/// The compute capability of the PTX that a cubin was compiled from, which is what `__CUDA_ARCH__` said.
int virtual_architecture(std::string_view cubin) {
  constexpr int first_abi_with_notes = 8;
  const auto header = read_at<Elf64_Ehdr>(cubin, 0);
  if (header.e_ident[EI_ABIVERSION] < first_abi_with_notes)
    return static_cast<std::uint8_t>(header.e_flags >> 16U);
  // The note's own header, the name "NVIDIA Corp" and a version come first. CUDA 12 calls it .note.nv.cuver.
  constexpr std::size_t offset_in_note = sizeof(Elf64_Nhdr) + sizeof "NVIDIA Corp" + sizeof(std::uint16_t);
  const Elf elf(cubin);
  for (const char* section : {".note.nv.cuinfo", ".note.nv.cuver"}) {
    if (!elf.contents(section).empty()) return read_at<std::uint16_t>(elf.contents(section), offset_in_note);
  }
  return 0;
}

/// Calls `visit(symbol, name)` for each symbol of a cubin.
template <class Visit>
void for_each_symbol(const Elf& elf, Visit visit) {
  const std::string_view symbols = elf.contents(".symtab");
  for (std::uint32_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index)
    visit(read_at<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym)), elf.symbol_name(index));
}

/// Whether the loader writes an address into the variable.
bool is_relocated(const Elf& elf, const Elf64_Sym& variable) {
  bool found = false;
  elf.each_relocation(elf.section_name(variable.st_shndx), [&](const Elf64_Rel& relocation) {
    found = found || relocation.r_offset - variable.st_value < variable.st_size;
  });
  return found;
}

bool is_compilers_own(std::string_view variable) {
  constexpr std::array prefixes{"$", "__unnamed", "__cudart_", "_ZTV"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return variable.starts_with(prefix); });
}

}  // namespace

bool Target::runs_on(int gpu_compute_capability) const {
  return compute_capability <= gpu_compute_capability &&
         (is_ptx || compute_capability / 10 == gpu_compute_capability / 10);
}

std::string Target::name() const {
  return fmt::format("{}_{}", is_ptx ? "compute" : "sm", compute_capability);
}

bool is_wrapped_image(const void* image) { return has_magic(image, wrapper_magic); }

std::vector<std::string_view> images_at(const void* image) {
  if (image == nullptr) return {};
  if (!is_wrapped_image(image)) return {measured(static_cast<const char*>(image))};
  const auto& wrapper = *static_cast<const FatbinWrapper*>(image);
  std::vector images{measured(wrapper.image)};
  for (const char* const* linked = wrapper.version == 2 ? wrapper.linked_images : nullptr;
       linked != nullptr && *linked != nullptr; ++linked)
    images.push_back(measured(*linked));
  return images;
}

std::vector<Target> targets_of(std::string_view image) try {
  std::set<Target> targets;
  for (const Piece& piece : pieces_of(image)) targets.insert(piece.target());
  return {targets.begin(), targets.end()};
} catch (const BadInput&) {
  return {};
}

GpuCode code_for(std::span<const std::string_view> images, int compute_capability) {
  const std::string_view own = images.front();
  if (own.starts_with(ELFMAG))
    return {.cubin = std::string(own), .ptx = images.size() > 1 ? std::string(images[1]) : ""};
  if (!own.starts_with(fatbin_magic)) return {.ptx = std::string(own)};
  std::vector<Piece> pieces = pieces_of(own);
  std::erase_if(pieces, [&](const Piece& piece) { return !piece.runs_on(compute_capability); });
  if (pieces.empty()) return {};
  const Piece chosen = std::ranges::max(
      pieces, {}, [](const Piece& piece) { return std::pair(!piece.target().is_ptx, piece.architecture()); });
  GpuCode code{.cubin = chosen.target().is_ptx ? "" : chosen.contents()};
  // With `-gencode arch=compute_80,code=sm_90`, any PTX for compute_90 may take other branches of the source.
  if (!code.cubin.empty() && virtual_architecture(code.cubin) != chosen.header.compute_capability)
    return code;
  for (const std::string_view image : images) {
    for (const Piece& piece : pieces_of(image)) {
      if (!piece.target().is_ptx || piece.architecture() != chosen.architecture()) continue;
      const std::string text = piece.contents();
      code.ptx.append(text, 0, text.find('\0')) += '\n';
      code.ptxas_options = options_that_affect_results(piece.ptxas_options);
    }
  }
  return code;
}

std::vector<std::string> GpuCode::kernels() const {
  std::vector<std::string> names;
  if (cubin.empty()) {
    const analysis::PtxModule module(ptx);
    for (const analysis::PtxDefinition& definition : module.definitions()) {
      if (definition.kind == analysis::PtxDefinition::Kind::kernel && !definition.body.empty())
        names.emplace_back(definition.name);
    }
    return names;
  }
  constexpr unsigned char is_entry = 0x10;  // It is a bit of st_other.
  for_each_symbol(Elf(cubin), [&](const Elf64_Sym& symbol, std::string_view name) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & is_entry) != 0)
      names.emplace_back(name);
  });
  return names;
}

std::vector<std::string> GpuCode::variables_of(const std::string& kernel) const {
  std::vector<std::string> names;
  const analysis::PtxModule module(ptx);
  if (const analysis::PtxDefinition* entry = module.find(kernel)) {
    for (const analysis::PtxDefinition* used : module.reachable_from(*entry)) {
      const analysis::StateSpace space = used->variable.space;
      const bool is_data = space == analysis::StateSpace::global || space == analysis::StateSpace::constant;
      if (is_data && module.reachable_from(*used).size() == 1) names.emplace_back(used->name);
    }
  } else if (!cubin.empty()) {
    const Elf elf(cubin);
    for_each_symbol(elf, [&](const Elf64_Sym& symbol, std::string_view name) {
      const std::string_view section = elf.section_name(symbol.st_shndx);
      const bool is_data = section.starts_with(".nv.global") || section == ".nv.constant3";
      if (is_data && symbol.st_size > 0 && !is_relocated(elf, symbol)) names.emplace_back(name);
    });
  }
  std::erase_if(names, is_compilers_own);
  return names;
}

}  // namespace autotune
