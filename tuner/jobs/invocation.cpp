#include "jobs/invocation.hpp"

#include <algorithm>
#include <cstring>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

Buffer buffer_of(const detail::Region& region, std::size_t position, const detail::TuneRequest& request) {
  constexpr std::array names{"input", "inout", "output", "scratch"};
  constexpr std::array accesses{Access::in, Access::inout, Access::out, Access::scratch};
  const auto use = static_cast<std::size_t>(region.use);
  Buffer buffer;
  buffer.name = fmt::format("{}{}", names.at(use), position + 1);
  if (region.data == nullptr || region.bytes == 0)
    throw BadInput("the buffer {} is null or empty; leave it out", buffer.name);
  buffer.element = parse_element(region.element).value();
  buffer.count = std::to_string(region.bytes / info(buffer.element).bytes);
  buffer.access = accesses.at(use);
  buffer.data.kind = buffer.access == Access::out ? Data::Kind::poison : Data::Kind::borrowed;
  if (request.tolerance && info(buffer.element).is_float())
    buffer.check = {request.tolerance->first, request.tolerance->second};
  buffer.borrowed = reinterpret_cast<std::uintptr_t>(region.data);
  buffer.in_place = true;
  return buffer;
}

/// The buffer that holds `address`, or else the one that ends there, as the end of a range does.
std::optional<std::size_t> buffer_at(std::uint64_t address, const Spec& spec,
                                     const detail::TuneRequest& request) {
  std::optional<std::size_t> ending;
  for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
    const std::uint64_t offset = address - spec.buffers[i].borrowed;
    if (offset < request.regions[i].bytes) return i;
    if (offset == request.regions[i].bytes) ending = i;
  }
  return ending;
}

}  // namespace

Spec spec_of(const std::string& name, const detail::TuneRequest& request,
             const detail::Invocation& invocation) {
  if (const auto parts = split(name, '.'); parts.size() > 2 || !std::ranges::all_of(parts, is_identifier)) {
    throw BadInput(
        "'{}' cannot name a kernel; write NAME or NAME.VARIANT, in letters, digits and underscores", name);
  }
  Spec spec;
  spec.name = spec.kernel = name;
  Values& size = spec.sizes.emplace_back();
  for (const std::int64_t threads : request.threads) {
    if (threads <= 0)
      throw BadInput("{} cannot be tuned for {} threads; there must be work to time", name, threads);
    size.push_back(
        {request.threads.size() == 1 ? "n" : std::string(1, static_cast<char>('x' + size.size())), threads});
  }
  spec.rule.axes = spec.rule.extent = names_of(size);
  spec.rule.shared_bytes = request.shared_bytes;
  spec.block_rank = static_cast<int>(size.size());
  spec.baseline.block = request.baseline.value_or(usual_block(spec.block_rank));
  spec.baseline_block_given = request.baseline.has_value();
  if (spec.baseline.block.volume() == 0) throw BadInput("the baseline of {} has no threads", name);
  spec.budget.configs = request.budget;

  for (const detail::Region& region : request.regions) {
    Buffer buffer = buffer_of(region, spec.buffers.size(), request);
    for (std::size_t i = 0; i < spec.buffers.size(); ++i) {
      const std::uint64_t other = spec.buffers[i].borrowed;
      if (buffer.borrowed >= other + request.regions[i].bytes || other >= buffer.borrowed + region.bytes)
        continue;
      throw BadInput("the buffers {} and {} overlap; declare that memory once, with inout()",
                     spec.buffers[i].name, buffer.name);
    }
    spec.buffers.push_back(std::move(buffer));
  }
  if (std::ranges::none_of(spec.buffers, &Buffer::is_compared)) {
    throw BadInput("nothing of {} could be verified; declare what it writes with output() or inout()", name);
  }

  // An address just past one buffer may be the start of another that was not declared. That one must not
  // move, so a buffer with such an address stays where it is.
  std::vector<bool> pinned(spec.buffers.size());
  const auto for_each_word = [&](auto visit) {
    for (std::size_t position = 0; position < invocation.arguments.size(); ++position) {
      const std::string& bytes = invocation.arguments[position].bytes;
      for (std::size_t at = 0; at < bytes.size(); at += sizeof(void*)) {
        const std::string word = bytes.substr(at, sizeof(void*));
        std::uint64_t address = 0;
        if (word.size() == sizeof address) std::memcpy(&address, word.data(), sizeof address);
        visit(position, word, address, buffer_at(address, spec, request));
      }
    }
  };
  for_each_word(
      [&](std::size_t, const std::string&, std::uint64_t address, std::optional<std::size_t> buffer) {
        if (buffer && address - spec.buffers[*buffer].borrowed == request.regions[*buffer].bytes)
          pinned[*buffer] = true;
      });
  spec.arguments.resize(invocation.arguments.size(), {.kind = Argument::Kind::structure, .packed = true});
  for_each_word([&](std::size_t position, const std::string& word, std::uint64_t address,
                    std::optional<std::size_t> buffer) {
    Argument& field = spec.arguments[position].fields.emplace_back(Argument{.value = word});
    if (!buffer || pinned[*buffer]) return;
    field = {.kind = Argument::Kind::pointer,
             .buffer = *buffer,
             .offset = address - spec.buffers[*buffer].borrowed};
    spec.buffers[*buffer].in_place = false;
  });
  return spec;
}

}  // namespace autotune
