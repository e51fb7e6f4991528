#include "gpu/textures.hpp"

#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "support/errors.hpp"

namespace autotune::device {
namespace {

template <class Description>
Description description_in(const std::string& bytes) {
  Description description{};
  std::memcpy(&description, bytes.data(), std::min(bytes.size(), sizeof description));
  return description;
}

std::string sampler_of(const Buffer& buffer) {
  const TextureSettings& settings = buffer.texture;
  CUDA_TEXTURE_DESC sampler{};
  std::ranges::fill(sampler.addressMode, static_cast<CUaddress_mode>(settings.address_mode));
  sampler.filterMode = settings.interpolates ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  if (settings.has_normalized_coordinates) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (!settings.reads_normalized_floats && !info(buffer.element).is_float())
    sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  return {reinterpret_cast<const char*>(&sampler), sizeof sampler};
}

}  // namespace

Textures::Textures(std::vector<TextureObject> objects, const std::deque<DeviceBuffer>& buffers) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& description = buffers[i].description();
    if (!description.array) continue;
    const auto& [width, height, depth, format, channels, flags] = *description.array;
    const CUDA_ARRAY3D_DESCRIPTOR layout{width,    height, depth, static_cast<CUarray_format>(format),
                                         channels, flags};
    CUarray array = nullptr;
    AUTOTUNE_CU(AUTOTUNE_DRIVER(cuArray3DCreate)(&array, &layout));
    arrays_[i].reset(reinterpret_cast<cudaArray_t>(array));
    if (description.captured) continue;
    TextureObject object{.buffer = i, .sampler = sampler_of(description)};
    handles_[{i, false}] = create(object, buffers[i]);
    object.is_surface = true;
    if (description.texture.has_surface) handles_[{i, true}] = create(object, buffers[i]);
  }
  // The driver hands out the lowest free handle, so copies of an object fill the gap below it.
  std::ranges::sort(objects, {}, &TextureObject::handle);
  for (const TextureObject& object : objects) {
    std::uint64_t handle = 0;
    while (handle < object.handle) handle = create(object, buffers.at(object.buffer));
    if (handle != object.handle)
      throw Refusal("its texture {} cannot be given the same handle", object.handle);
  }
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): CUDA_RESOURCE_DESC is a tagged union
std::uint64_t Textures::create(const TextureObject& object, const DeviceBuffer& buffer) {
  auto resource = description_in<CUDA_RESOURCE_DESC>(object.resource);
  const CUdeviceptr start = reinterpret_cast<CUdeviceptr>(buffer.data()) + object.offset;
  if (const auto array = arrays_.find(object.buffer); array != arrays_.end()) {
    resource.resType = CU_RESOURCE_TYPE_ARRAY;
    resource.res.array.hArray = reinterpret_cast<CUarray>(array->second.get());
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    resource.res.pitch2D.devPtr = start;
  } else {
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear.devPtr = start;
  }
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)
  CUtexObject handle = 0;
  if (object.is_surface) {
    AUTOTUNE_CU(AUTOTUNE_DRIVER(cuSurfObjectCreate)(&handle, &resource));
  } else {
    const auto sampler = description_in<CUDA_TEXTURE_DESC>(object.sampler);
    const auto view = description_in<CUDA_RESOURCE_VIEW_DESC>(object.view);
    AUTOTUNE_CU(
        AUTOTUNE_DRIVER(cuTexObjectCreate)(&handle, &resource, &sampler, view.width > 0 ? &view : nullptr));
  }
  const auto destroy = object.is_surface ? cudaDestroySurfaceObject : cudaDestroyTextureObject;
  objects_.emplace_back(nullptr, [destroy, handle](void*) { (void)destroy(handle); });
  return handle;
}

void Textures::copy_array(std::size_t index, const DeviceBuffer& buffer, bool fills,
                          cudaStream_t stream) const {
  const auto array = arrays_.find(index);
  if (array == arrays_.end()) return;
  const ArrayShape shape = buffer.description().array.value();
  cudaMemcpy3DParms copy{};
  (fills ? copy.dstArray : copy.srcArray) = array->second.get();
  (fills ? copy.srcPtr : copy.dstPtr) = {fills ? const_cast<std::byte*>(buffer.initial()) : buffer.data(),
                                         shape.row_bytes(), shape.width, shape.rows()};
  copy.extent = {shape.width, shape.rows(), shape.slices()};
  copy.kind = cudaMemcpyDeviceToDevice;
  AUTOTUNE_CUDA(cudaMemcpy3DAsync(&copy, stream));
}

void Textures::fill_array(std::size_t index, const DeviceBuffer& buffer, cudaStream_t stream) const {
  copy_array(index, buffer, true, stream);
}

void Textures::fetch_array(std::size_t index, const DeviceBuffer& buffer, cudaStream_t stream) const {
  copy_array(index, buffer, false, stream);
}

}  // namespace autotune::device
