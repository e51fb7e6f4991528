// What fuzzing found, and what writing its harnesses did, each reduced to its cause.
#include "analysis/elf.hpp"
#include "compile/cubin.hpp"
#include "compile/ptx.hpp"
#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "helpers/scratch.hpp"
#include "interop/recorded_file.hpp"
#include "profile/trials_file.hpp"
#include "profile/trials_json.hpp"

namespace autotune::test {
namespace {

std::string seed(const char* name) { return read_file(source_root() / "tests/fuzz/seeds" / name); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

using Findings = Scratch;

TEST_F(Findings, ACubinWithAbsurdSharedMemoryIsDamaged) {
  const std::string cubin = seed("cubin/sm_90.cubin");
  const Elf64_Shdr sound = Elf(cubin).section(".nv.shared.kernel");
  Elf64_Shdr damaged = sound;
  damaged.sh_size = UINT64_MAX;
  KernelInfo kernel{.entry = "kernel"};
  EXPECT_THAT([&] { read_cubin(replaced(cubin, bytes_of(sound), bytes_of(damaged)), kernel); },
              fails_with<BadInput>("shared memory"));
}

TEST_F(Findings, AHugeLaunchBoundDoesNotTurnNegative) {
  const std::string ptx = replaced(seed("ptx/sm_90.ptx"), ".maxntid 128", ".maxntid 4294967295");
  EXPECT_GE(read_ptx(ptx).resources.max_threads, max_threads_per_block);
}

TEST_F(Findings, AnImportThatCouldNotBeReadBackIsRefusedAndSparesTheEarlierOne) {
  const auto store = [&](const std::string& cache) {
    return save_trials(profiles(), ImportedTrials{"cache.json", parse_recorded_space(cache, "cache.json")});
  };
  const std::string cache =
      R"({"tune_params_keys": ["x"], "cache": {"1": {"x": 1, "x\u0000": 1, "time": 2}}})";
  const fs::path file = store(cache);
  const std::string before = read_file(file);
  EXPECT_THAT([&] { store(replaced(cache, R"(["x"])", R"(["x\u0000"])")); },
              fails_with<BadInput>("cannot import cache.json", "NUL"));
  EXPECT_EQ(read_file(file), before);
}

TEST_F(Findings, AnImportedTimeThatRoundsToZeroIsNoTime) {
  const RecordedSpace space =
      parse_recorded_space(replaced(seed("imports/t4.json"), "2.5", "5e-324"), "t4.json");
  EXPECT_EQ(space.records.begin()->second.status, Status::fault);
}

TEST_F(Findings, ImportedValuesBeyondInt64StayApartAndInOrder) {
  const RecordedSpace space = parse_recorded_space(R"({"tune_params_keys": ["x", "y"], "cache": {
      "a": {"x": -1, "y": [-1], "time": 1},
      "b": {"x": 2, "y": [2], "time": 1},
      "c": {"x": 18446744073709551615, "y": [18446744073709551615], "time": 1},
      "d": {"x": 64, "y": [64], "time": 1}}})",
                                                   "cache.json");
  using Values = std::map<std::int64_t, std::string>;
  EXPECT_EQ(space.parameters.at(0).values,
            (Values{{0, "-1"}, {1, "2"}, {2, "64"}, {3, "18446744073709551615"}}));
  EXPECT_EQ(space.parameters.at(1).values,
            (Values{{0, "[-1]"}, {1, "[2]"}, {2, "[64]"}, {3, "[18446744073709551615]"}}));
}

TEST_F(Findings, ACounterThatCouldNotBeWrittenBackIsRefused) {
  for (const char* figure : {"0.5", "0.25"}) {
    const Json file = parse_json(replaced(seed("profile/trials.json"), figure, "1e308"), "trials.json");
    EXPECT_THAT([&] { read_measured_trials(Field(file, "trials.json")); },
                fails_with<BadInput>("share", "0 to 1e30"));
  }
}

}  // namespace
}  // namespace autotune::test
