#include "search/race.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

namespace autotune::test {
namespace {

/// Configs of known speed, measured with noise. The first is the baseline.
class Track {
 public:
  Track(std::vector<double> times_us, double noise, unsigned seed = 0)
      : times_us_(std::move(times_us)), noise_(noise), random_(seed) {
    for (std::size_t i = 0; i < times_us_.size(); ++i) trials.push_back({.timing = Timing{measure(i)}});
    everyone.resize(trials.size() - 1);
    std::iota(everyone.begin(), everyone.end(), 1);
  }

  std::vector<Outcome> sample(std::span<const std::size_t> indices, int rounds) {
    std::vector<Outcome> outcomes;
    for (const std::size_t index : indices) {
      raced.insert(index);
      Outcome& outcome =
          outcomes.emplace_back(Outcome{turns_wrong.contains(index) ? Status::wrong : Status::ok});
      for (int i = 0; i < rounds && outcome.status == Status::ok; ++i)
        outcome.samples_us.push_back(measure(index));
    }
    return outcomes;
  }

  Sampler sampler() { return std::bind_front(&Track::sample, this); }
  std::optional<std::size_t> winner(bool is_brief = false) {
    return run_race(sampler(), trials, {0, {everyone}, {}, is_brief}).winners.at(0);
  }

  std::vector<Trial> trials;
  std::vector<std::size_t> everyone;
  std::set<std::size_t> turns_wrong;
  std::set<std::size_t> raced;

 private:
  double measure(std::size_t index) { return times_us_[index] * (1 + noise_ * normal_(random_)); }

  std::vector<double> times_us_;
  double noise_;
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
};

TEST(Race, IdenticalConfigsWinAtMostOnceInAHundred) {
  // A slow kernel gets the fewest rounds.
  for (const double time_us : {10.0, 1e6}) {
    for (const double noise : {0.002, 0.02, 0.1}) {
      int wins = 0;
      for (unsigned seed = 0; seed < 1000; ++seed)
        wins += Track(std::vector(100, time_us), noise, seed).winner() ? 1 : 0;
      EXPECT_LE(wins, 10) << time_us << " us, noise " << noise;
    }
  }
}

TEST(Race, ABriefOneIsAsSeldomWrongAndFindsAGainWellAboveTheNoise) {
  for (const double noise : {0.002, 0.02, 0.1}) {
    int wins = 0;
    for (unsigned seed = 0; seed < 2000; ++seed)
      wins += Track(std::vector(100, 1e6), noise, seed).winner(true) ? 1 : 0;
    EXPECT_LE(wins, 20) << "noise " << noise;
  }
  for (unsigned seed = 0; seed < 100; ++seed)
    EXPECT_EQ(Track({1e6, 1e6, 0.97e6}, 0.002, seed).winner(true), 2) << seed;
}

TEST(Race, AClearGainWins) {
  for (const double time_us : {10.0, 1e6}) {
    std::vector times_us(100, time_us);
    times_us[42] *= 0.85;
    for (unsigned seed = 0; seed < 100; ++seed) EXPECT_EQ(Track(times_us, 0.02, seed).winner(), 42) << seed;
  }
}

TEST(Race, AGainUnderOnePercentDoesNot) { EXPECT_EQ(Track({100, 99.5}, 0).winner(), std::nullopt); }

TEST(Race, ALuckyScreeningTimeWinsNothing) {
  Track track({10, 10}, 0);
  track.trials[1].timing = Timing{5};
  EXPECT_EQ(track.winner(), std::nullopt);
  EXPECT_EQ(track.trials[1].time_us(), 10);
}

TEST(Race, AFinalistThatTurnsWrongIsDroppedAndTheBestSoundOneWins) {
  Track track({10, 2, 7, 9}, 0);
  track.turns_wrong = {1};
  EXPECT_EQ(track.winner(), 2);
  EXPECT_EQ(track.trials[1].status, Status::wrong);
  EXPECT_FALSE(track.trials[1].timing);
}

TEST(Race, NothingBeatsABaselineThatTurnsWrong) {
  Track track({10, 2}, 0);
  track.turns_wrong = {0};
  EXPECT_EQ(track.winner(), std::nullopt);
}

TEST(Race, EachClassHasItsWinnerAndOfTheLosersOnlyThoseForComparisonRun) {
  Track track({10, 2, 7, 20, 30}, 0);
  const RaceResult race_result =
      run_race(track.sampler(), track.trials, {0, {track.everyone, {2, 3}, {}}, {4}});
  EXPECT_EQ(race_result.winners, (std::vector<std::optional<std::size_t>>{1, 2, std::nullopt}));
  EXPECT_EQ(race_result.finalists, (std::vector<std::size_t>{1, 2, 0, 4}));
  EXPECT_FALSE(track.raced.contains(3));
}

TEST(Beats, NeedsEnoughRounds) {
  EXPECT_FALSE(beats({}, {}));
  EXPECT_FALSE(beats(std::vector(2, 1.0), std::vector(2, 2.0)));
  EXPECT_FALSE(beats(std::vector{1.0, 1.0, 1.4}, std::vector(3, 2.0)));
  EXPECT_TRUE(beats(std::vector{1.0, 1.0, 1.3}, std::vector(3, 2.0)));
  EXPECT_TRUE(beats(std::vector(8, 1.0), std::vector(8, 2.0)));
}

TEST(Beats, AGainOfUnderATenthOfAMicrosecondDoesNotCount) {
  const std::vector<double> baseline(15, 1.25);
  EXPECT_FALSE(beats(std::vector<double>(15, 1.2), baseline));
  EXPECT_TRUE(beats(std::vector<double>(15, 1.1), baseline));
}

}  // namespace
}  // namespace autotune::test
