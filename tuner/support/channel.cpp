#include "support/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace autotune {
namespace {
using Length = std::uint64_t;
}

void Channel::send(std::string_view message) {
  const Length length = message.size();
  std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
  frame += message;
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t count = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) throw ChannelClosed();
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
}

std::optional<std::string> Channel::take_buffered() {
  Length length = 0;
  if (received_.size() - taken_ < sizeof length) return std::nullopt;
  std::memcpy(&length, received_.data() + taken_, sizeof length);
  if (received_.size() - taken_ - sizeof length < length) return std::nullopt;
  std::string message = received_.substr(taken_ + sizeof length, length);
  taken_ += sizeof length + length;
  return message;
}

std::optional<std::string> Channel::receive(Seconds patience) {
  const auto start = std::chrono::steady_clock::now();
  std::array<char, 1U << 16U> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init): recv fills it
  while (true) {
    if (auto message = take_buffered()) return message;
    received_.erase(0, std::exchange(taken_, 0));

    const Seconds left = patience - (std::chrono::steady_clock::now() - start);
    pollfd request{socket_.get(), POLLIN, 0};
    const int ready =
        poll(&request, 1, static_cast<int>(std::clamp(std::ceil(left.count() * 1000), 0.0, 1e9)));
    if (ready == 0 && left.count() <= 0) return std::nullopt;
    if (ready <= 0) continue;
    const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) throw ChannelClosed();
    if (count > 0) received_.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

std::string Channel::receive() {
  while (true) {
    if (auto message = receive(std::chrono::hours(24))) return *message;
  }
}

bool Channel::is_closed() const {
  pollfd request{socket_.get(), 0, 0};
  return poll(&request, 1, 0) > 0;
}

}  // namespace autotune
