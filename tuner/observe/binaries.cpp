#include "observe/binaries.hpp"

#include <algorithm>
#include <set>

#include "compile/elf.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

using Calls = std::multimap<std::uint32_t, std::uint32_t>;

/// Pairs of symbol indices, caller first. A negative callee starts a list of another kind.
Calls calls_in(std::string_view graph) {
  Calls calls;
  for (std::size_t at = 0; at + 8 <= graph.size(); at += 8) {
    const auto callee = read_at<std::int32_t>(graph, at + 4);
    if (callee < -1) break;
    if (callee > 0) calls.emplace(read_at<std::uint32_t>(graph, at), callee);
  }
  return calls;
}

std::string lasting_call(const Elf& elf, const Calls& calls, std::uint32_t kernel) {
  std::set<std::uint32_t> seen;
  for (std::vector<std::uint32_t> open{kernel}; !open.empty();) {
    const auto [first, last] = calls.equal_range(open.back());
    open.pop_back();
    for (auto call = first; call != last; ++call) {
      const std::string_view name = elf.symbol_name(call->second);
      if (name == "vprintf") return "printf";
      if (name == "malloc" || name == "free") return std::string(name);
      if (seen.insert(call->second).second) open.push_back(call->second);
    }
  }
  return {};
}

// The headers of fatbinary_section.h, and of the pieces that `cuobjdump --list-elf` lists.
constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
constexpr std::uint16_t ptx_piece = 1;
constexpr std::uint16_t cubin_piece = 2;

bool starts_with(const char* bytes, std::string_view magic) {
  return bytes != nullptr && std::strncmp(bytes, magic.data(), magic.size()) == 0;  // PTX text may be shorter
}

}  // namespace

std::map<std::string, KernelCode> kernels_in(std::string_view cubin) {
  constexpr unsigned char is_entry = 0x10;  // in st_other
  const Elf elf(cubin);
  const Calls calls = calls_in(elf.contents(".nv.callgraph"));
  const std::string_view symbols = elf.contents(".symtab");
  const auto globals = std::make_shared<std::vector<std::string>>();
  const auto constants = std::make_shared<std::vector<std::string>>();
  std::map<std::string, KernelCode> kernels;
  for (std::uint32_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = read_at<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym));
    const std::string_view section = elf.section_name(symbol.st_shndx);
    const std::string name(elf.symbol_name(index));
    const bool is_literal = name.starts_with('$') || name.starts_with("__unnamed");
    if (section.starts_with(".nv.global") && symbol.st_size > 0 && !is_literal) globals->push_back(name);
    if (section == ".nv.constant3" && symbol.st_size >= sizeof(void*)) constants->push_back(name);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & is_entry) != 0)
      kernels[name] = {hash(elf.contents(section)), globals, constants, lasting_call(elf, calls, index)};
  }
  return kernels;
}

bool Target::runs_on(int gpu_compute_capability) const {
  return compute_capability <= gpu_compute_capability &&
         (is_ptx || compute_capability / 10 == gpu_compute_capability / 10);
}

std::string Target::name() const {
  return fmt::format("{}_{}", is_ptx ? "compute" : "sm", compute_capability);
}

std::vector<Target> targets_of(const void* image) try {
  const auto* bytes = static_cast<const char*>(image);
  if (starts_with(bytes, wrapper_magic)) bytes = read_at<const char*>({bytes, 16}, 8);
  if (!starts_with(bytes, fatbin_magic)) return {};
  const std::string_view header(bytes, 16);
  std::set<Target> targets;
  for (std::string_view rest(bytes + read_at<std::uint16_t>(header, 6), read_at<std::uint64_t>(header, 8));
       !rest.empty();) {
    const auto kind = read_at<std::uint16_t>(rest, 0);
    if (kind == ptx_piece || kind == cubin_piece)
      targets.insert({read_at<std::int32_t>(rest, 28), kind == ptx_piece});
    const std::uint32_t header_bytes = std::max(read_at<std::uint32_t>(rest, 4), 32U);
    rest.remove_prefix(slice(rest, header_bytes, read_at<std::uint64_t>(rest, 8)).size() + header_bytes);
  }
  return {targets.begin(), targets.end()};
} catch (const BadInput&) {
  return {};
}

}  // namespace autotune
