#include "support/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cmath>
#include <future>

#include "helpers/property.hpp"
#include "support/files.hpp"
#include "support/wire.hpp"

namespace autotune::test {
namespace {

struct Ends {
  Descriptor raw;
  Channel channel;
};

Ends connected() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return {Descriptor(ends[0]), Channel(Descriptor(ends[1]))};
}

/// What a channel writes for these messages.
std::string frames_of(const std::vector<std::string>& messages) {
  Ends ends = connected();
  for (const std::string& message : messages) ends.channel.send(message);
  ends.channel = Channel(Descriptor());
  return read_all(ends.raw);
}

RC_GTEST_PROP(Channel, MessagesArriveWholeHoweverTheBytesAreCut, (const std::vector<std::string>& sent)) {
  const std::string bytes = frames_of(sent);
  const auto piece = *rc::gen::inRange<std::size_t>(5, 500);
  Ends ends = connected();
  std::vector<std::string> received;
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    RC_ASSERT(write_all(ends.raw, std::string_view(bytes).substr(at, piece)));
    while (const auto message = ends.channel.receive(Seconds(0))) received.push_back(*message);
  }
  RC_ASSERT(received == sent);
}

TEST(Channel, CarriesMoreThanASocketHolds) {
  Ends ends = connected();
  Channel other(std::move(ends.raw));
  const std::string message(8 << 20, 'x');
  const auto sender = std::async(std::launch::async, [&] { other.send(message); });
  EXPECT_TRUE(ends.channel.receive() == message);
  sender.wait();
}

TEST(Channel, ClosingKeepsWholeMessagesAndDropsAPartOne) {
  Ends ends = connected();
  const std::string bytes = frames_of({"whole", "part"});
  ASSERT_TRUE(write_all(ends.raw, bytes.substr(0, bytes.size() - 1)));
  EXPECT_FALSE(ends.channel.is_closed());
  ends.raw = Descriptor();
  EXPECT_TRUE(ends.channel.is_closed());
  EXPECT_EQ(ends.channel.receive(), "whole");
  EXPECT_THROW(ends.channel.receive(), ChannelClosed);
  EXPECT_THROW(ends.channel.send("no SIGPIPE"), ChannelClosed);
}

TEST(Wire, KeepsEveryByteAndEveryNumber) {
  const std::string sent("\0\xff\xc0 not UTF-8", 13);
  std::string bytes;
  std::uint64_t large = 0;
  double tenth = 0;
  double not_a_number = 0;
  std::optional<int> nothing = 1;
  wire::unpack(wire::decode(wire::encode(wire::pack(sent, UINT64_MAX, 0.1, NAN, std::optional<int>()))),
               bytes, large, tenth, not_a_number, nothing);
  EXPECT_EQ(bytes, sent);
  EXPECT_EQ(large, UINT64_MAX);
  EXPECT_EQ(tenth, 0.1);
  EXPECT_TRUE(std::isnan(not_a_number));
  EXPECT_EQ(nothing, std::nullopt);
}

}  // namespace
}  // namespace autotune::test
