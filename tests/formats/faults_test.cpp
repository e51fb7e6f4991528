// Saving, with real processes that are killed, run out of room, or come all at once.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "helpers/matchers.hpp"
#include "helpers/scratch.hpp"
#include "profile/journal.hpp"
#include "profile/profile_folder.hpp"
#include "profile/trials_file.hpp"
#include "support/channel.hpp"

namespace autotune::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

/// Runs `job` in a process of its own, which exits 0 unless that throws or fails an expectation.
class Child {
 public:
  explicit Child(const std::function<void()>& job) : pid_(fork()) {
    if (pid_ < 0) throw std::runtime_error("cannot fork");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);
    EXPECT_NO_THROW(job());
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }

  /// Its exit status, or minus the signal that ended it.
  [[nodiscard]] int wait() const {
    int status = 0;
    waitpid(pid_, &status, 0);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
  }
  [[nodiscard]] int kill() const {
    ::kill(pid_, SIGKILL);
    return wait();
  }

 private:
  pid_t pid_;
};

/// A write past `bytes` is cut short, and the next raises SIGXFSZ. If that is ignored, it fails as on a full
/// disk.
void limit_files_to(rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = std::min(bytes, limit.rlim_max);
  setrlimit(RLIMIT_FSIZE, &limit);
}

void with_room_for(rlim_t bytes, const std::function<void()>& job) {
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  limit_files_to(bytes);
  const std::shared_ptr<void> restore(nullptr, [&](void* /*unused*/) {
    limit_files_to(RLIM_INFINITY);
    (void)std::signal(SIGXFSZ, handler);
  });
  job();
}

class Saving : public Scratch {
 protected:
  void TearDown() override { munmap(counter, sizeof *counter); }

  /// `mark` tells this save from others of the same size.
  fs::path save(const std::string& kernel, std::int64_t n, std::uint64_t mark = 0) {
    const KernelProfile entry{.rule = {.axes = {"n"}, .extent = {"n"}},
                              .baseline = {{{256}}, 8},
                              .sizes = {{.size = {{"n", n}}, .seed = mark, .baseline = {3.5, 0.01}}}};
    return save_kernel_profile(profiles(), gpu, kernel, entry, warn);
  }
  fs::path save_some_trials(std::size_t count = 20) {
    return save_trials(profiles(),
                       StoredTrials{"k", gpu, "", "", "", {{{"n", 1}}, std::vector<Trial>(count)}});
  }
  [[nodiscard]] Journal journal() const { return {folder() / "journals", "conditions", false}; }

  std::vector<SizeResult> sizes_of(const std::string& kernel) {
    return ProfileFolder(profiles(), warn).entries(kernel).at(0).profile.sizes;
  }
  [[nodiscard]] std::vector<fs::path> drafts() const {
    std::vector<fs::path> found = list_files(profiles(), ".tmp");
    std::ranges::copy(list_files(profiles() / "trials", ".tmp"), std::back_inserter(found));
    return found;
  }

  GpuModel gpu{"NVIDIA H200", 90, 132};
  std::vector<std::string> warnings;
  Warn warn = [this](const std::string& text) { warnings.push_back(text); };
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): a test repeats
  /// Shared with children.
  std::atomic<std::int64_t>* counter =
      new (mmap(nullptr, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          std::atomic<std::int64_t>(0);
};

TEST_F(Saving, TwoHundredKillsLoseNothingThatWasSaved) {
  constexpr std::int64_t sizes = 8;
  std::atomic<std::int64_t>& saved = *counter;
  const auto save_next = [&](const Journal& notes) {
    notes.record(std::to_string(saved), {});
    save("k", saved % sizes, saved);
    save_some_trials();
    ++saved;
  };
  save("bystander", 1);
  const auto start = std::chrono::steady_clock::now();
  while (saved < sizes) save_next(journal());
  const Seconds one_save = (std::chrono::steady_clock::now() - start) / sizes;

  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    const Journal notes = journal();
    for (std::int64_t i = 0; i < saved; ++i) ASSERT_TRUE(notes.find(std::to_string(i)));
    const Child child([&] {
      while (true) save_next(notes);
    });
    std::this_thread::sleep_for(one_save * std::uniform_real_distribution(0.0, 3.0)(random));
    ASSERT_EQ(child.kill(), -SIGKILL);

    const std::vector<SizeResult> results = sizes_of("k");
    for (std::int64_t i = saved - sizes; i < saved; ++i) ASSERT_GE(results.at(i % sizes).seed, i);
    ASSERT_THAT(sizes_of("bystander"), SizeIs(1));
    ASSERT_THAT(load_trials(profiles(), warn).measured, SizeIs(1));
    ASSERT_THAT(warnings, IsEmpty());
  }
  EXPECT_GT(saved, sizes);
}

TEST_F(Saving, AKillInMidWriteLeavesTheOldFileAndADraftThatTheNextSaveRemoves) {
  const fs::path file = save_some_trials(100);
  const std::string before = read_file(file);
  for (int round = 0; round < 20; ++round) {
    const rlim_t bytes = before.size() / 2 + random() % (before.size() / 2);
    const Child child([&] {
      limit_files_to(bytes);
      save_some_trials(101);
    });
    ASSERT_EQ(child.wait(), -SIGXFSZ);
    ASSERT_EQ(read_file(file), before);
    ASSERT_THAT(drafts(), SizeIs(1));
  }
  save_some_trials(1);
  EXPECT_THAT(drafts(), IsEmpty());
  EXPECT_THAT(load_trials(profiles(), warn).measured.at(0).report.trials, SizeIs(1));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Saving, AFullDiskIsAnErrorThatChangesNoFile) {
  const fs::path profile = save("k", 1);
  const fs::path trials = save_some_trials();
  const std::string before = read_file(profile) + read_file(trials);
  for (const rlim_t room : {0UL, 1UL, fs::file_size(profile) / 2, fs::file_size(profile)}) {
    EXPECT_THAT([&] { with_room_for(room, [&] { save("k", 2); }); },
                fails_with<BadInput>("cannot write", profile.string(), error_text(EFBIG)));
    EXPECT_THAT([&] { with_room_for(room, [&] { save_some_trials(30); }); },
                fails_with<BadInput>("cannot write", trials.string()));
    EXPECT_EQ(read_file(profile) + read_file(trials), before);
    EXPECT_THAT(drafts(), IsEmpty());
  }
  save("k", 2);
  EXPECT_THAT(sizes_of("k"), SizeIs(2));
}

TEST_F(Saving, ADamagedProfileStaysWhileThereIsNoRoomToKeepItAside) {
  const fs::path profile = save("k", 1);
  const std::string damaged = read_file(profile) + std::string(5000, '}');
  replace_file(profile, damaged);
  EXPECT_THROW(with_room_for(4000, [&] { save("k", 2); }), BadInput);
  EXPECT_EQ(read_file(profile), damaged);
}

TEST_F(Saving, AJournalGoesOnOnceTheDiskHasRoomAgain) {
  const Journal notes = journal();
  notes.record("before", {});
  const rlim_t size = fs::file_size(list_files(folder() / "journals", "").at(0));
  with_room_for(size + 10, [&] {
    for (const char* key : {"cut short", "dropped"}) notes.record(key, {});
  });
  notes.record("after", {});
  EXPECT_TRUE(journal().find("before"));
  EXPECT_FALSE(journal().find("cut short"));
  EXPECT_TRUE(journal().find("after"));
}

TEST_F(Saving, AJournalHealsWhateverIsWrittenOverIt) {
  for (int round = 0; round < 50; ++round) {
    const Journal notes = journal();
    for (int key = 0; key < 10; ++key) {
      const Outcome outcome{Status::ok, {}, {key + 0.5}};
      const auto found = notes.find(std::to_string(key));
      if (!found) notes.record(std::to_string(key), outcome);
      ASSERT_EQ(found.value_or(outcome).samples_us, outcome.samples_us);
      ASSERT_EQ(journal().find(std::to_string(key)).value().samples_us, outcome.samples_us);
    }
    const fs::path file = list_files(folder() / "journals", "").at(0);
    std::string text = read_file(file);
    const std::size_t at = random() % text.size();
    const std::size_t length = 1 + random() % 200;
    text.replace(at, length, length, round % 2 == 0 ? '\0' : static_cast<char>(random()));
    replace_file(file, text.substr(0, round % 3 == 0 ? at : text.size()));
  }
}

TEST_F(Saving, SixteenWritersAtOnceLoseNothingAndAReaderSeesOnlyWholeFiles) {
  constexpr int writers = 16;
  constexpr int saves = 4;
  std::vector<Child> children;
  children.reserve(writers);
  for (int writer = 0; writer < writers; ++writer) {
    children.emplace_back([&] {
      for (++*counter; *counter < writers;) std::this_thread::sleep_for(Seconds(1e-3));
      const Journal notes = journal();
      for (int i = 0; i < saves; ++i) {
        save("shared", writer * saves + i);
        save(fmt::format("own{}", writer), i);
        EXPECT_THAT(sizes_of(fmt::format("own{}", writer)), SizeIs(i + 1));
        notes.record(std::to_string(writer * saves + i), {});
      }
      for (int i = 0; i < 20; ++i) {  // these take no turns
        save_some_trials(1 + writer);
        EXPECT_THAT(load_trials(profiles(), warn).measured, SizeIs(1));
      }
      EXPECT_THAT(warnings, IsEmpty());
    });
  }
  for (const Child& child : children) EXPECT_EQ(child.wait(), 0);
  EXPECT_THAT(sizes_of("shared"), SizeIs(writers * saves));
  for (int writer = 0; writer < writers; ++writer)
    EXPECT_THAT(sizes_of(fmt::format("own{}", writer)), SizeIs(saves));
  const Journal notes = journal();
  for (int key = 0; key < writers * saves; ++key) EXPECT_TRUE(notes.find(std::to_string(key)));
  EXPECT_THAT(list_files(profiles(), ".json"), SizeIs(1));
  EXPECT_THAT(drafts(), IsEmpty());
  EXPECT_THAT(warnings, IsEmpty());
}

}  // namespace
}  // namespace autotune::test
