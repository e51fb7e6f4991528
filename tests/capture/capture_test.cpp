#include <numeric>

#include "capture/call_site.hpp"
#include "capture/capture_file.hpp"
#include "capture/data_sample.hpp"
#include "capture/launch_sampler.hpp"
#include "helpers/made_up_program.hpp"
#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "jobs/launch_replay.hpp"

namespace autotune::test {
namespace {

class Captures : public Scratch {
 protected:
  static constexpr Shape shape{{4}, {256}};

  Spec spec_of(const Capture& capture, const ReplayOptions& options = {}) const {
    return replay_spec(capture, capture.launches.front(), captured_function(capture, describe_gpu("h100")),
                       options);
  }

  MadeUpProgram program{folder() / "staged"};
  const std::string floats = raw(std::vector(1024, 1.5F));
};

TEST_F(Captures, HoldAllThatPointersReachAndNothingElse) {
  const std::uint64_t row = program.allocate(floats);
  (void)program.allocate(floats);
  const std::uint64_t table = program.allocate(raw(std::uint64_t{7}) + raw(row + 40));
  const CapturedLaunch launch =
      program.launch(shape, {raw(5), raw(5L) + raw(table)}, [&] { program.memory[row][0] = 1; });
  ASSERT_EQ(launch.regions.size(), 2);
  EXPECT_TRUE(launch.regions[0].holds_pointers && !launch.regions[0].has_changed());
  EXPECT_TRUE(launch.regions[1].is_pointed_to && launch.regions[1].has_changed());

  const Spec spec = spec_of(program.capture("k", {launch}));
  EXPECT_EQ(spec.buffers[0].data.kind, Data::Kind::file) << "a probe must not overwrite pointers";
  EXPECT_FALSE(spec.buffers[0].captured->keeps_address);
  EXPECT_TRUE(spec.buffers[1].captured->keeps_address);
  EXPECT_EQ(spec.buffers[1].captured->guard_bytes, 512 + 4096 + 512) << "its guard band ends at the table";
}

TEST_F(Captures, ALargeAllocationIsStoredInChunksAndWhatIsUnchangedOnlyOnce) {
  std::vector<std::uint32_t> words(2 * chunk_bytes / 4 + 3);
  std::iota(words.begin(), words.end(), 0);
  const std::uint64_t address = program.allocate(raw(words));
  const Capture capture =
      program.capture("k", {program.launch(shape, {raw(address)}, [&] { program.memory[address][0] = 9; })});
  EXPECT_EQ(capture.chunks().size(), 1 + 3 + 1);
  EXPECT_EQ(read_sample(capture.stored(capture.launches[0].regions[0].before, chunk_bytes - 8, 16)),
            raw(words).substr(chunk_bytes - 8, 16));
}

TEST_F(Captures, KeepManyChunksInOrderAndFollowAPointerInTheLastOfThem) {
  constexpr std::size_t chunks = 9;
  std::uint64_t address = program.allocate(floats);
  address = program.allocate(raw(address));
  std::string large;
  for (std::size_t i = 0; i < chunks; ++i) large.append(chunk_bytes, static_cast<char>('a' + i));
  address = program.allocate(large + raw(address));
  const Capture capture = program.capture("k", {program.launch(shape, {raw(address)})});
  const std::vector<CapturedRegion>& regions = capture.launches[0].regions;
  ASSERT_EQ(regions.size(), 3);
  EXPECT_EQ(read_sample(capture.stored(regions[2].before, 0, floats.size())), floats);
  EXPECT_EQ(regions[0].after, regions[0].before);
  for (std::size_t i = 0; i < chunks; ++i)
    EXPECT_EQ(read_sample(capture.stored(regions[0].before, i * chunk_bytes, 1))[0], 'a' + i);
}

TEST_F(Captures, AChunkThatCannotBeWrittenFailsTheCapture) {
  write("staged/data", "a file in the folder's place");
  const std::uint64_t address = program.allocate(std::string(3 * chunk_bytes, 'x'));
  EXPECT_THAT([&] { (void)program.launch(shape, {raw(address)}); }, fails_with<BadInput>("cannot write"));
}

TEST_F(Captures, AreSavedPrivatelyAndOpenAfterACopy) {
  const Capture capture =
      program.capture("_ZN3ops5scaleIfEEvPT_", {program.launch(shape, {raw(program.allocate(floats))})});
  const fs::path saved = save_capture(capture, folder() / "out");
  EXPECT_EQ(saved, folder() / "out/scale");
  EXPECT_EQ(save_capture(capture, folder() / "out"), saved) << "the same kernel replaces its capture";
  for (const auto& entry : fs::recursive_directory_iterator(folder() / "out"))
    EXPECT_EQ(entry.status().permissions() & (fs::perms::group_all | fs::perms::others_all), fs::perms::none)
        << entry;
  fs::copy(saved, folder() / "elsewhere", fs::copy_options::recursive);
  EXPECT_EQ(json_of(open_captures(folder() / "elsewhere").at(0)), json_of(capture));

  write("mine/scale/notes.txt", "keep");
  EXPECT_EQ(save_capture(capture, folder() / "mine"), folder() / "mine/scale-2");
  EXPECT_EQ(read_file(folder() / "mine/scale/notes.txt"), "keep");
}

TEST_F(Captures, ADamagedOneIsRefusedByName) {
  const Capture capture = program.capture("k", {program.launch(shape, {raw(program.allocate(floats))})});
  const fs::path saved = save_capture(capture, folder());
  const std::string chunk = capture.launches[0].regions[0].before[0];
  write(saved / "data" / chunk, floats.substr(1));
  EXPECT_THAT([&] { open_captures(saved); }, fails_with<BadInput>(saved.string(), "damaged", chunk));
  fs::remove(saved / "data" / chunk);
  EXPECT_THAT([&] { open_captures(saved); }, fails_with<BadInput>("damaged", chunk));
  write(saved / "capture.json", R"({"format_version": 99})");
  EXPECT_THAT([&] { open_captures(saved); }, fails_with<NewerFormat>("99"));
  EXPECT_THAT([&] { open_captures(folder() / "none"); }, fails_with<BadInput>("no capture"));
}

TEST_F(Captures, TakeTypesFromTheSignatureAndCompareAGuessExactly) {
  const std::uint64_t in = program.allocate(floats);
  const std::uint64_t out = program.allocate(floats);
  const CapturedLaunch launch =
      program.launch(shape, {raw(in), raw(out), raw(1024)}, [&] { program.memory[out][0] = 1; });
  const Spec typed = spec_of(program.capture("_Z1kPK6float4Pdi", {launch}));
  EXPECT_EQ(typed.buffers[0].element, Element::float32);
  EXPECT_EQ(typed.buffers[0].access, Access::in);
  EXPECT_EQ(typed.buffers[1].element, Element::float64);
  EXPECT_FALSE(typed.buffers[1].check.is_exact);
  EXPECT_EQ(typed.arguments[2].element, Element::int32);

  const Spec untyped = spec_of(program.capture("k", {launch}));
  EXPECT_EQ(untyped.buffers[0].access, Access::inout);
  EXPECT_TRUE(untyped.buffers[1].check.is_exact);
}

TEST_F(Captures, WordsThatLookLikePointersAreVariedOnlyIfTheKernelReadsThemAsNumbers) {
  const std::uint64_t words = program.allocate(raw(program.allocate(floats)) + raw(std::vector{5, 1}));
  const CapturedLaunch launch = program.launch(shape, {raw(words)});
  const auto is_varied = [&](const std::string& symbol, std::string_view load) {
    const std::string ptx = fmt::format(
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry {}(.param .u64 p) {{\n"
        ".reg .b32 %r<2>;\n.reg .b64 %rd<3>;\nld.param.u64 %rd1, [p];\n{};\n"
        "st.global.f32 [%rd1+8], %r1;\nret;\n}}\n",
        symbol, load);
    const Capture capture = program.capture(symbol, {launch}, load.empty() ? "no PTX" : ptx);
    return spec_of(capture).buffers[0].data.kind != Data::Kind::file;
  };
  EXPECT_TRUE(is_varied("_Z1kPi", "ld.global.u32 %r1, [%rd1]"));
  EXPECT_FALSE(is_varied("_Z1kPi", "ld.global.u64 %rd2, [%rd1]"));
  EXPECT_FALSE(is_varied("_Z1kP4Node", "ld.global.u32 %r1, [%rd1]"));
  EXPECT_FALSE(is_varied("_Z1kPi", ""));
}

TEST_F(Captures, APoolIsCutAtItsArraysAndStaysInPlace) {
  std::vector<int> offsets(1024);
  std::iota(offsets.begin(), offsets.end(), 0);
  const std::uint64_t pool = program.allocate(floats + raw(offsets) + raw(std::vector{5, 90, 7, 20}));
  const Spec spec = spec_of(program.capture(
      "_Z1kPfPiS0_", {program.launch(shape, {raw(pool), raw(pool + 4096), raw(pool + 8192)})}));
  ASSERT_EQ(spec.buffers.size(), 3);
  EXPECT_TRUE(spec.buffers[1].captured->keeps_address);
  EXPECT_EQ(spec.buffers[1].captured->guard_bytes, 0);
  EXPECT_EQ(spec.buffers[1].data.kind, Data::Kind::file) << "offsets must stay sorted";
  EXPECT_EQ(std::pair(spec.buffers[2].data.low, spec.buffers[2].data.high), std::pair(5.0, 91.0));
}

TEST_F(Captures, ARangeWhoseEndIsAnotherAllocationStaysInPlace) {
  program.gap = 0;
  const std::uint64_t begin = program.allocate(floats);
  const std::uint64_t end = program.allocate(floats);
  const Spec spec = spec_of(program.capture("_Z1kPfS_", {program.launch(shape, {raw(begin), raw(end)})}));
  EXPECT_TRUE(spec.buffers.at(0).captured->keeps_address && spec.buffers.at(1).captured->keeps_address);
}

TEST_F(Captures, ADeclaredOutputIsPoisonedAndItsNeighboursAreCompared) {
  const std::uint64_t address = program.allocate(floats);
  const Spec spec = spec_of(program.capture("k", {program.launch(shape, {raw(address + 64)})}),
                            {{{{address + 32, 128}, {.name = "output1", .access = Access::out}}}});
  ASSERT_EQ(spec.buffers.size(), 3);
  EXPECT_EQ(spec.buffers[1].data.kind, Data::Kind::poison);
  EXPECT_TRUE(spec.buffers[2].is_compared());
  const Argument& pointer = spec.arguments.at(0).fields.at(0);
  EXPECT_EQ(std::pair(pointer.buffer, pointer.offset), std::pair(1UL, 32UL));
}

TEST(DataSample, TellsFloatsFromDoublesAndIntegers) {
  EXPECT_EQ(guess_float_type(raw(std::vector{0.5F, -3.F, 1e4F, 0.F})), Element::float32);
  EXPECT_EQ(guess_float_type(raw(std::vector{0.5, -3.0, 1e4})), Element::float64);
  EXPECT_EQ(guess_float_type(raw(std::vector{1, 70000, -4, 9})), std::nullopt);
  EXPECT_EQ(guess_float_type(std::string(64, '\0')), std::nullopt);
  EXPECT_TRUE(holds_integer_bits(raw(1.5F) + raw(7), Element::float32));
  EXPECT_FALSE(holds_integer_bits(raw(1.5F) + raw(0), Element::float32));
  EXPECT_EQ(element_value(raw(std::int8_t{-3}), Element::int8), -3);
}

TEST(LaunchSampler, TakesFewOfManyLaunchesWithALateOneAndEachNewSize) {
  LaunchSampler sampler;
  std::vector<CapturedLaunch> kept;
  int captured = 0;
  for (std::int64_t number = 1; number <= 100'000; ++number) {
    const Shape shape{{number == 5000 ? 7U : 4096U}, {256}};
    if (!sampler.is_due(shape, {})) continue;
    ++captured;
    add_launch(kept, {.shape = shape, .arguments = {raw(number)}, .number = number});
  }
  EXPECT_LT(captured, 25);
  EXPECT_LE(kept.size(), 6);
  EXPECT_EQ(kept.front().number, 1);
  EXPECT_GT(kept.back().number, 50'000);
  EXPECT_THAT(kept, testing::Contains(testing::Field(&CapturedLaunch::number, 5000)));
}

TEST(LaunchSampler, KeepsARareLaunchWithALessAlignedPointer) {
  LaunchSampler sampler;
  std::vector<CapturedLaunch> kept;
  int captured = 0;
  for (std::int64_t number = 1; number <= 10'000; ++number) {
    const std::int64_t aligned = 0x7f0000000000 + 512 * number;
    const std::vector arguments{raw(aligned + (number == 11 ? 8 : 0)),
                                raw(aligned + (number == 3001 ? 4 : 0)),
                                raw(1.0 / static_cast<double>(number))};
    if (!sampler.is_due({{4}, {256}}, sampler.wants_arguments() ? arguments : std::vector<std::string>()))
      continue;
    ++captured;
    add_launch(kept, {.arguments = arguments, .number = number});
  }
  EXPECT_LT(captured, 25);
  for (const std::int64_t number : {11, 3001})
    EXPECT_THAT(kept, testing::Contains(testing::Field(&CapturedLaunch::number, number)));
}

TEST(CallSite, IsTheScriptsLineAndNotThePackages) {
  EXPECT_EQ(line_in_traceback(
                "Stack (most recent call first):\n"
                "  File \"/env/lib/python3.12/site-packages/torch/nn/linear.py\", line 125 in forward\n"
                "  File \"/home/me/train.py\", line 40 in step\n"
                "  File \"/home/me/train.py\", line 90 in <module>\n"),
            "train.py:40");
}

}  // namespace
}  // namespace autotune::test
