#include "gpu/buffer.hpp"

#include <deque>
#include <future>
#include <utility>

#include "core/verdict.hpp"
#include "spec/npy.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune::device {

void upload(const StoredBytes& stored, std::byte* to, cudaStream_t stream) {
  // Reading a file takes longer than copying it to the GPU, so other threads read the next few.
  constexpr std::size_t most_reads = 4;
  std::deque<std::future<std::string>> reads;
  auto next = stored.begin();
  const auto read_next = [&](std::string storage) {
    if (next == stored.end()) return;
    reads.push_back(std::async(read_span, next->file, next->offset, next->bytes, std::move(storage)));
    ++next;
  };
  for (std::size_t i = 0; i < most_reads; ++i) read_next({});
  for (; !reads.empty(); reads.pop_front()) {
    std::string contents = reads.front().get();
    copy(to, contents.data(), contents.size(), stream);
    AUTOTUNE_CUDA(cudaStreamSynchronize(stream));
    to += contents.size();
    read_next(std::move(contents));
  }
}

DeviceBuffer::DeviceBuffer(Buffer description, std::size_t count, std::uint64_t seed, TestData test_data,
                           cudaStream_t stream)
    : description_(std::move(description)),
      seed_(seed),
      test_data_(test_data),
      baseline_count_(count),
      stream_(stream) {
  allocate(count);
}

DeviceBuffer::~DeviceBuffer() {
  (void)cudaStreamSynchronize(stream_);
  if (texture_ != 0) (void)cudaDestroyTextureObject(texture_);
}

bool DeviceBuffer::can_become(const Buffer& description, std::size_t count) const {
  const auto place = [](const Buffer& buffer) {
    const CapturedMemory memory = buffer.captured.value_or(CapturedMemory{});
    return std::tuple(memory.address, memory.keeps_address, memory.guard_bytes, buffer.misalignment);
  };
  return place(description) == place(description_) && description.element == description_.element &&
         description.lanes == description_.lanes && description.texture == description_.texture &&
         count == capacity_;
}

void DeviceBuffer::refill(Buffer description, std::uint64_t seed, TestData test_data) {
  // Recorded data is slow to read again, and many probes leave a buffer as it is.
  const bool keeps_elements = !description.data.recorded.empty() && description.data == description_.data &&
                              !varies(description, test_data.kind) && !varies(description_, test_data_.kind);
  description_ = std::move(description);
  seed_ = seed;
  test_data_ = test_data;
  baseline_count_ = capacity_;
  fill_guards();
  if (!keeps_elements) fill_elements();
  repair();
}

void DeviceBuffer::reserve(std::size_t count) {
  if (count > capacity_) allocate(count);
}

void DeviceBuffer::allocate(std::size_t count) {
  if (texture_ != 0) AUTOTUNE_CUDA(cudaDestroyTextureObject(std::exchange(texture_, 0)));
  live_ = {};
  initial_.reset();
  capacity_ = count;
  const std::optional<CapturedMemory>& captured = description_.captured;
  if (captured && captured->keeps_address) {
    data_ = reinterpret_cast<std::byte*>(captured->address);  // NOLINT(performance-no-int-to-ptr)
    total_bytes_ = bytes(count) + captured->guard_bytes;
  } else {
    // A buffer gets the alignment that it has in the program, which decides how fast it is read and whether
    // it can be.
    front_guard_ = guard_bytes + (captured ? captured->address % 4096 : description_.misalignment);
    live_ = FencedMemory(front_guard_ + bytes(count) + guard_bytes);
    data_ = live_.data() + front_guard_;
    total_bytes_ = live_.size();
  }
  initial_ = make_device_array<std::byte>(total_bytes_);
  fill_guards();
  fill_elements();
  repair();
}

void DeviceBuffer::fill_guards() const {
  const Element element = description_.element;
  const Pattern pattern = guard_pattern(description_, seed_, test_data_.kind);
  const Element unit = element == Element::boolean ? Element::uint8 : element;
  const std::size_t end = front_guard_ + bytes(capacity_);
  fill(initial_.get(), front_guard_ / bytes(1), unit, pattern, stream_);
  fill(initial_.get() + end, (total_bytes_ - end) / bytes(1), unit, pattern, stream_);
}

void DeviceBuffer::fill_elements() const {
  std::byte* const elements = initial_.get() + front_guard_;
  const Element element = description_.element;
  const Data& data = description_.data;
  const bool is_usual = !varies(description_, test_data_.kind);
  if (is_usual && !data.recorded.empty()) return upload(data.recorded, elements, stream_);
  const bool is_whole_file = data.kind == Data::Kind::file;
  if (!is_whole_file)
    fill(elements, capacity_, element, elements_pattern(description_, baseline_count_, seed_, test_data_),
         stream_);
  const auto count = static_cast<std::int64_t>(is_whole_file ? capacity_ : baseline_count_);
  if (!is_whole_file && (!is_usual || data.file.empty() || count_npy(data.file, element) != count)) return;
  const std::string contents = read_npy(data.file, element, count);
  copy(elements, contents.data(), contents.size(), stream_);
  AUTOTUNE_CUDA(cudaStreamSynchronize(stream_));
}

cudaTextureObject_t DeviceBuffer::texture() {
  if (texture_ != 0) return texture_;
  const ElementInfo& type = info(description_.element);
  cudaChannelFormatKind kind = type.lowest < 0 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
  if (type.is_float()) kind = cudaChannelFormatKindFloat;
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  const auto bits = [&](int channel) {
    return channel < description_.lanes ? static_cast<int>(8 * type.bytes) : 0;
  };
  resource.res.linear = {data_, {bits(0), bits(1), bits(2), bits(3), kind}, bytes(capacity_)};
  cudaTextureDesc description{};
  if (description_.texture.reads_normalized_floats) description.readMode = cudaReadModeNormalizedFloat;
  if (const cudaError_t status = cudaCreateTextureObject(&texture_, &resource, &description, nullptr);
      status != cudaSuccess) {
    throw BadInput("cannot make a texture of {} {} elements over '{}': {}", capacity_, type.name,
                   description_.name, cudaGetErrorString(status));
  }
  return texture_;
}

void DeviceBuffer::insert_field(const DeviceBuffer& field) const {
  const std::size_t width = field.bytes(static_cast<std::size_t>(field.description_.lanes));
  copy_field(initial_.get() + front_guard_ + field.description_.field.value().offset,
             description_.struct_bytes, field.initial(), width, width, capacity_ / description_.struct_bytes,
             stream_);
}

void DeviceBuffer::extract_field(const DeviceBuffer& field) const {
  const std::size_t width = field.bytes(static_cast<std::size_t>(field.description_.lanes));
  copy_field(field.data_, width, data_ + field.description_.field.value().offset, description_.struct_bytes,
             width, capacity_ / description_.struct_bytes, stream_);
}

void DeviceBuffer::reset() const { copy(data_, initial(), bytes(capacity_), stream_); }

void DeviceBuffer::repair() const { copy(data_ - front_guard_, initial_.get(), total_bytes_, stream_); }

Comparison DeviceBuffer::before() const {
  return {data_ - front_guard_, initial_.get(), front_guard_ / bytes(1), description_.element, true, {}};
}

Comparison DeviceBuffer::after(std::size_t count) const {
  const std::size_t rest = total_bytes_ - front_guard_ - bytes(count);
  return {data_ + bytes(count), initial() + bytes(count), rest / bytes(1), description_.element, true, {}};
}

}  // namespace autotune::device
