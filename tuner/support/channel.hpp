#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/descriptor.hpp"

namespace autotune {

using Seconds = std::chrono::duration<double>;

/// The other end is gone, perhaps in the middle of a message.
struct ChannelClosed : std::runtime_error {
  ChannelClosed() : std::runtime_error("the channel is closed") {}
};

/// Whole messages over a stream socket.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Throws ChannelClosed.
  void send(std::string_view message);

  /// Returns nothing if no whole message came in time. Throws ChannelClosed.
  std::optional<std::string> receive(Seconds patience);
  std::string receive();

  [[nodiscard]] bool is_closed() const;

 private:
  std::optional<std::string> take_buffered();

  Descriptor socket_;
  std::string received_;
  std::size_t taken_ = 0;
};

}  // namespace autotune
