#include "gpu/bound_call.hpp"

#include <array>
#include <cstring>

namespace autotune::device {

BoundCall::BoundCall(const KernelCall& call, Function& function, Buffers& buffers, const Textures& textures,
                     cudaStream_t stream)
    : call_(&call), function_(&function), buffers_(&buffers), textures_(&textures), stream_(stream) {
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers[i].reserve(static_cast<std::size_t>(call.counts.at(i)));
  for (const PackedArgument& parameter : call.parameters) {
    std::string& bytes = parameters_.emplace_back(parameter.bytes);
    for (const PackedArgument::Reference& reference : parameter.references) {
      DeviceBuffer& buffer = buffers.at(reference.buffer);
      const Buffer& description = buffer.description();
      const void* start = description.is_symbol ? function.symbol(description.name) : buffer.data();
      std::uint64_t word = reinterpret_cast<std::uintptr_t>(start) + reference.offset;
      if (reference.kind != Argument::Kind::pointer) {
        word = description.array
                   ? textures.handle(reference.buffer, reference.kind == Argument::Kind::surface)
                   : buffer.texture();
      }
      std::memcpy(&bytes.at(reference.at), &word, sizeof word);
    }
  }
}

cudaError_t BoundCall::launch() const {
  std::vector<void*> addresses;
  addresses.reserve(parameters_.size());
  for (const std::string& bytes : parameters_) addresses.push_back(const_cast<char*>(bytes.data()));
  if (call_->cluster != Dims{}) return launch_in_clusters(addresses.data());
  const auto launch = call_->cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
  return launch(function_->configured_for(*call_), call_->grid, call_->block, addresses.data(),
                static_cast<std::size_t>(call_->shared_bytes), stream_);
}

cudaError_t BoundCall::launch_in_clusters(void** parameters) const {
  std::array<cudaLaunchAttribute, 2> attributes{};
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): an attribute is a tagged union
  attributes[0].id = cudaLaunchAttributeClusterDimension;
  attributes[0].val.clusterDim = {call_->cluster.x, call_->cluster.y, call_->cluster.z};
  attributes[1].id = cudaLaunchAttributeCooperative;
  attributes[1].val.cooperative = call_->cooperative ? 1 : 0;
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)
  const cudaLaunchConfig_t config{
      call_->grid, call_->block,      static_cast<std::size_t>(call_->shared_bytes),
      stream_,     attributes.data(), attributes.size()};
  return cudaLaunchKernelExC(&config, function_->configured_for(*call_), parameters);
}

void BoundCall::reset(bool with_poison) const {
  for (const DeviceBuffer& buffer : *buffers_) {
    const std::optional<FieldPlace>& field = buffer.description().field;
    if (field && with_poison) (*buffers_)[field->array].insert_field(buffer);
  }
  for (std::size_t i = 0; i < buffers_->size(); ++i) {
    const DeviceBuffer& buffer = (*buffers_)[i];
    const Buffer& description = buffer.description();
    if (description.field) continue;
    if (with_poison ? description.is_written() || description.struct_bytes > 0
                    : description.is_written() && description.data.kind != Data::Kind::poison)
      buffer.reset();
    if (with_poison || description.is_written()) textures_->fill_array(i, buffer, stream_);
    // Each loaded function has its own copy of a symbol, which the verified launch before any timing fills.
    void* symbol = description.is_symbol && (with_poison || description.is_written())
                       ? function_->symbol(description.name)
                       : nullptr;
    if (symbol != nullptr)
      copy(symbol, buffer.initial(), buffer.bytes(static_cast<std::size_t>(call_->counts[i])), stream_);
  }
}

void BoundCall::fetch_outputs() const {
  for (std::size_t i = 0; i < buffers_->size(); ++i) {
    const DeviceBuffer& buffer = (*buffers_)[i];
    textures_->fetch_array(i, buffer, stream_);
    if (const auto& field = buffer.description().field) (*buffers_)[field->array].extract_field(buffer);
    const void* symbol =
        buffer.description().is_symbol ? function_->symbol(buffer.description().name) : nullptr;
    if (symbol != nullptr)
      copy(buffer.data(), symbol, buffer.bytes(static_cast<std::size_t>(call_->counts[i])), stream_);
  }
}

}  // namespace autotune::device
