// autotune::find and the C interface, in a program of their own.
#include <autotune/lookup.h>

#include <algorithm>

#include "helpers/gpu.hpp"
#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "lookup/programs.hpp"
#include "profile/profile_folder.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* for_h100 = "16x1x1 64x1x1 0 exact";
constexpr const char* for_a100 = "8x1x1 128x1x1 0 exact";
constexpr const char* baseline = "4x1x1 256x1x1 0 baseline";

class Find : public Scratch {
 protected:
  Find() {
    KernelProfile entry = elementwise({at(1000, winner({64})), at(100'000, winner({512}, 1))});
    save_kernel_profile(profiles(), h100, "blend", entry, warn_on_stderr);
    entry.rule.where = {"n + block_x > 0"};  // so that no shortcut applies
    entry.sizes = {at(1000, winner({128}))};
    save_kernel_profile(profiles(), a100, "blend", entry, warn_on_stderr);
  }

  static std::string ask(const std::string& mode, const RunIn& in) {
    const Ran ran = run_helper(mode, "blend", {"1000"}, in);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.err, IsEmpty());
    return std::string(trim(ran.out));
  }

  [[nodiscard]] std::map<fs::path, fs::file_time_type> files() const {
    std::map<fs::path, fs::file_time_type> times;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder()))
      times[entry.path()] = entry.last_write_time();
    return times;
  }
};

TEST_F(Find, AnswersForTheGpuPresent) {
  for (const char* mode : {"find", "c"}) {
    EXPECT_EQ(ask(mode, with_gpus({h100, h100})), for_h100);
    EXPECT_EQ(ask(mode, with_gpus({a100})), for_a100);
    EXPECT_EQ(ask(mode, with_gpus({t4})), baseline);
    EXPECT_EQ(ask(mode, with_gpus({})), baseline);
  }
}

TEST_F(Find, GivesTheBaselineWithNoDriver) {
  if (has_gpu()) GTEST_SKIP() << "needs a host with no driver";
  EXPECT_EQ(ask("find", {}), baseline);
  EXPECT_EQ(ask("on1", {}), baseline);
}

TEST_F(Find, FollowsTheCurrentDeviceAmongMixedGpusUnlessOneIsNamed) {
  RunIn in = with_gpus({h100, a100, t4});
  EXPECT_EQ(ask("find", in), for_h100);
  in.environment["FAKE_DEVICE"] = "1";
  EXPECT_EQ(ask("find", in), for_a100);
  EXPECT_EQ(ask("c", in), for_a100);
  EXPECT_EQ(ask("on0", in), for_h100);
  EXPECT_EQ(ask("on2", in), baseline);
  EXPECT_THAT(ask("on3", in), mentions("error: there is no device 3", "sees 3"));
  EXPECT_THAT(ask("on-2", in), mentions("error: there is no device -2"));
}

TEST_F(Find, NamesWhatIsWrongWithTheQuestion) {
  for (const char* mode : {"find", "c"}) {
    EXPECT_THAT(run_helper(mode, "blnd", {"1"}, with_gpus({h100})).out,
                mentions("error:", "'blnd'", "'blend'"));
    EXPECT_THAT(lines_of(run_helper(mode, "blend", {"-1", "1,2", "0"}, with_gpus({h100})).out),
                ElementsAre(mentions("error:", "negative"), mentions("error:", "takes 1", "not 2"), "empty"));
  }
}

TEST_F(Find, TheCInterfaceRefusesNullsAndWrongCounts) {
  EXPECT_EQ(autotune_find(nullptr, nullptr), nullptr);
  EXPECT_THAT(autotune_last_error(), mentions("name"));
  const autotune_kernel* kernel = autotune_find_in("blend", profiles().c_str(), nullptr);
  ASSERT_NE(kernel, nullptr);
  const std::array<std::int64_t, 5> sizes{1, 1, 1, 1, 1};
  autotune_config config;
  EXPECT_EQ(autotune_lookup(kernel, -1, sizes.data(), 1, &config), 0);
  EXPECT_EQ(autotune_lookup(nullptr, -1, sizes.data(), 1, &config), -1);
  EXPECT_EQ(autotune_lookup(kernel, -1, nullptr, 1, &config), -1);
  EXPECT_EQ(autotune_lookup(kernel, -1, sizes.data(), 1, nullptr), -1);
  for (const int count : {-1, 0, 5}) EXPECT_EQ(autotune_lookup(kernel, -1, sizes.data(), count, &config), -1);
}

TEST_F(Find, TheCInterfaceSaysHowToLaunch) {
  Winner best = winner({64}, 1);
  best.config.carveout = 50;
  KernelProfile entry = elementwise({at(1000, best)});
  entry.rule.cooperative = true;
  entry.baseline.config.waves = 1;
  save_kernel_profile(profiles(), h100, "together", entry, warn_on_stderr);
  const auto how = [](const char* name, const char* size) {
    return std::string(trim(run_helper("c_launch", name, {size}, with_gpus({h100})).out));
  };
  EXPECT_EQ(how("together", "1000"), "carveout 50, cooperative 1");
  EXPECT_EQ(how("blend", "1000"), "carveout -1, cooperative 0");
  EXPECT_EQ(how("blend", "0"), "carveout -1, cooperative 0");
}

TEST_F(Find, TheCInterfaceGivesOtherParametersOnlyToThoseWhoAsk) {
  KernelProfile entry =
      elementwise({at(1000, winner({64}, 0, {with_cpp_name("INDEX", "int"), {"ITEMS", 4}}))});
  entry.rule.params = {"INDEX", "ITEMS"};
  entry.baseline.config.params = {with_cpp_name("INDEX", "size_t"), {"ITEMS", 1}};
  save_kernel_profile(profiles(), h100, "typed", entry, warn_on_stderr);
  EXPECT_EQ(trim(run_helper("c_params", "typed", {"1000"}, with_gpus({h100})).out), "size_t 1, int 4");
}

TEST_F(Find, AllocatesNothingAfterTheFirstCall) {
  for (const RunIn& in : {with_gpus({h100}), with_gpus({a100}), with_gpus({h100, a100}), with_gpus({})})
    EXPECT_EQ(ask("allocations", in), "0");
}

TEST_F(Find, IsSafeFromManyThreads) {
  EXPECT_EQ(ask("threads", with_gpus({h100})), for_h100);
  RunIn in = with_gpus({a100, h100});
  in.environment["AUTOTUNE_LOG"] = "1";
  const Ran ran = run_helper("threads", "blend", {"1000"}, in);
  EXPECT_THAT(lines_of(ran.out), ElementsAre(for_a100));
  // The threads ask through both C and C++, and each kind of launch site is explained once.
  EXPECT_THAT(lines_of(ran.err),
              ElementsAre(StartsWith("autotune: blend(1000)"), StartsWith("autotune: blend(1000)")));
}

TEST_F(Find, ReadsTheSameNumbersInADecimalCommaLocale) {
  if (run_command({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder() / "de_DE"}).status != 0)
    GTEST_SKIP() << "needs localedef and the locale sources";
  RunIn in = with_gpus({h100});
  in.environment.insert({{"LOCPATH", folder()}, {"LC_ALL", "de_DE"}});
  EXPECT_EQ(ask("locale", in), std::string(", ") + for_h100);
}

TEST_F(Find, ADamagedProfileGivesOneWarningAndTheBaseline) {
  const fs::path file = list_files(profiles(), ".json").front();
  const std::string text = read_file(file);
  std::string bad_block = text;
  bad_block.replace(text.find("[128,"), 5, "[0,");
  for (const std::string& damaged :
       {text.substr(0, text.size() / 2), bad_block, std::string(), std::string("[]")}) {
    replace_file(file, damaged);
    const Ran ran = run_helper("find", "blend", {"1000", "1000"}, with_gpus({a100}));
    EXPECT_THAT(lines_of(ran.out), ElementsAre(baseline, baseline));
    EXPECT_THAT(lines_of(ran.err), ElementsAre(mentions("warning", file.string())));
  }
}

TEST_F(Find, NeverWrites) {
  write("profiles/damaged.json", "{");
  fs::remove(profiles() / ".lock");
  const auto before = files();
  RunIn in = with_gpus({h100});
  in.folder = folder();
  EXPECT_THAT(run_helper("find", "blend", {"1000"}, in).out, StartsWith(for_h100));
  in.environment["AUTOTUNE_PROFILES"] = "";
  EXPECT_THAT(run_helper("find", "blend", {"1000"}, in).out,
              mentions("error:", ".local/share/autotune/profiles"));
  EXPECT_TRUE(files() == before);
}

TEST_F(Find, TheLogExplainsEachChoiceOnce) {
  RunIn in = with_gpus({h100});
  in.environment["AUTOTUNE_LOG"] = "1";
  EXPECT_THAT(lines_of(run_helper("find", "blend", {"1000", "1001", "90000", "1000"}, in).err),
              ElementsAre(mentions("blend(1000)", "block 64x1x1", "exact", h100.name),
                          mentions("blend(90000)", "near_size", "tuned at (100000)")));
  in.environment["AUTOTUNE_DISABLE"] = "1";
  EXPECT_THAT(run_helper("on0", "blend", {"1000"}, in).err, mentions("baseline", "AUTOTUNE_DISABLE"));
}

TEST_F(Find, CanBeDisabled) {
  RunIn in = with_gpus({h100});
  in.environment["AUTOTUNE_DISABLE"] = "1";
  EXPECT_EQ(ask("find", in), baseline);
  in.environment["AUTOTUNE_DISABLE"] = "0";
  EXPECT_EQ(ask("find", in), for_h100);
}

}  // namespace
}  // namespace autotune::test
