#include "gpu/bound_call.hpp"

#include <cstring>

namespace autotune::device {

BoundCall::BoundCall(const KernelCall& call, Function& function, Buffers& buffers, cudaStream_t stream)
    : call_(&call), function_(&function), buffers_(&buffers), stream_(stream) {
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers[i].reserve(static_cast<std::size_t>(call.counts.at(i)));
  for (const PackedArgument& parameter : call.parameters) {
    std::string& bytes = parameters_.emplace_back(parameter.bytes);
    for (const PackedArgument::Reference& reference : parameter.references) {
      DeviceBuffer& buffer = buffers.at(reference.buffer);
      const std::uint64_t word = reference.texture
                                     ? buffer.texture()
                                     : reinterpret_cast<std::uintptr_t>(buffer.data()) + reference.offset;
      std::memcpy(&bytes.at(reference.at), &word, sizeof word);
    }
  }
}

cudaError_t BoundCall::launch() const {
  std::vector<void*> addresses;
  addresses.reserve(parameters_.size());
  for (const std::string& bytes : parameters_) addresses.push_back(const_cast<char*>(bytes.data()));
  const auto launch = call_->cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
  return launch(function_->configured_for(*call_), call_->grid, call_->block, addresses.data(),
                static_cast<std::size_t>(call_->shared_bytes), stream_);
}

void BoundCall::reset(bool with_poison) const {
  for (std::size_t i = 0; i < buffers_->size(); ++i) {
    const DeviceBuffer& buffer = (*buffers_)[i];
    const Buffer& description = buffer.description();
    if (description.is_written() && (with_poison || description.data.kind != Data::Kind::poison))
      buffer.reset();
    // Each loaded function has its own copy of a symbol, which the verified launch before any timing fills.
    void* symbol = description.is_symbol && (with_poison || description.is_written())
                       ? function_->symbol(description.name)
                       : nullptr;
    if (symbol != nullptr)
      copy(symbol, buffer.initial(), buffer.bytes(static_cast<std::size_t>(call_->counts[i])), stream_);
  }
}

void BoundCall::fetch_symbols() const {
  for (std::size_t i = 0; i < buffers_->size(); ++i) {
    const DeviceBuffer& buffer = (*buffers_)[i];
    const void* symbol =
        buffer.description().is_symbol ? function_->symbol(buffer.description().name) : nullptr;
    if (symbol != nullptr)
      copy(buffer.data(), symbol, buffer.bytes(static_cast<std::size_t>(call_->counts[i])), stream_);
  }
}

}  // namespace autotune::device
