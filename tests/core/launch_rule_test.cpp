#include "core/launch_rule.hpp"

#include <numeric>

#include <autotune/detail/select.hpp>

#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

constexpr std::int64_t max_shared_bytes = 4096;

/// The launch or the refusal that a lookup gives, as text.
std::string look_up(const CompiledRule& rule, const KernelConfig& config, const detail::Size& size,
                    bool by_shortcut = true) {
  const std::int64_t items = config.params.empty() ? 0 : config.params[0].value;
  const detail::Choice choice{
      .block = config.block,
      .waves = config.waves,
      .blocks_per_sm = 8,
      .max_shared_bytes = max_shared_bytes,
      .params = {&items, 1},
      .shortcut = by_shortcut ? rule.shortcut(config, max_shared_bytes) : detail::Shortcut{}};
  const detail::Table table{"gpu", 90, 100, &rule.view(), choice, {}};
  const detail::DeviceTable target{"k", &table, 100, true};
  try {
    const Config launch = detail::select(target, size);
    return launch.empty() ? "empty" : fmt::format("{} +{}", to_string(launch.grid), launch.shared_bytes);
  } catch (const Error& error) {
    return error.what();
  }
}

std::string look_up(const LaunchRule& rule, std::int64_t n, const KernelConfig& config = {.block = {256}}) {
  return look_up(CompiledRule(rule), config, {n});
}

TEST(LaunchRule, TheGridCoversTheThreadsUpToItsCap) {
  LaunchRule rule{.axes = {"n"}, .extent = {"n"}, .shared_bytes = "block_x * 4"};
  EXPECT_EQ(look_up(rule, 0), "empty");
  EXPECT_EQ(look_up(rule, 1), "1 +1024");
  EXPECT_EQ(look_up(rule, 257), "2 +1024");
  EXPECT_EQ(look_up(rule, 1LL << 50, {.block = {256}, .waves = 2}), "1600 +1024");
  EXPECT_THAT(look_up(rule, 1LL << 50), mentions("CUDA's limit"));
  rule.max_grid = 10;
  EXPECT_EQ(look_up(rule, 1 << 20), "10 +1024");
}

TEST(LaunchRule, TheGridIsAMultipleOfTheCluster) {
  LaunchRule rule{.axes = {"n"}, .extent = {"n"}, .cluster = {4}};
  EXPECT_EQ(look_up(rule, 1025), "8 +0");
  rule.max_grid = 7;
  EXPECT_EQ(look_up(rule, 1025), "4 +0");
}

TEST(LaunchRule, ASizeBeyondItsArgumentNamesTheArgument) {
  const LaunchRule rule{.axes = {"n"}, .extent = {"n"}, .limits = {{"count", Element::int32, "n"}}};
  EXPECT_EQ(look_up(rule, INT32_MAX), "8388608 +0");
  EXPECT_THAT(look_up(rule, (1LL << 31) + 1), mentions("'count'", "int32"));
}

TEST(LaunchRule, TheGridCannotDependOnItself) {
  EXPECT_THAT([] { return look_up({.axes = {"n"}, .extent = {"grid_x"}}, 1); },
              fails_with<BadInput>("sizes the grid"));
}

TEST(LaunchRule, TheUsualRuleHasAShortcutForEverySizeOfAnInt) {
  const CompiledRule rule({.axes = {"n"},
                           .params = {"ITEMS"},
                           .extent = {"ceil_div(n, 4 * ITEMS)"},
                           .where = {"block_x * ITEMS <= 2048"},
                           .limits = {{"n", Element::int32, "n"}}});
  const detail::Shortcut shortcut = rule.shortcut({.block = {128}, .params = {{"ITEMS", 2}}}, 0);
  EXPECT_EQ(shortcut.limit[0], INT32_MAX);
  EXPECT_EQ(shortcut.divisor[0], 1024U);
}

RC_GTEST_PROP(LaunchRule, TheShortcutGivesWhatTheFormulasGive, ()) {
  using rc::gen::element;
  const auto extent =
      element<std::string>("w", "w", "h", "ceil_div(w, ITEMS)", "ceil_div(ceil_div(h, 3), block_x)",
                           "ceil_div(w, 2 ** 30)", "ITEMS", "70000", "ITEMS - 1", "w * h");
  const CompiledRule rule(
      {.axes = {"w", "h"},
       .params = {"ITEMS"},
       .counts_threads = *rc::gen::arbitrary<bool>(),
       .extent = *rc::gen::container<std::vector<std::string>>(*rc::gen::inRange<std::size_t>(1, 4), extent),
       .shared_bytes = *element<std::string>("0", "0", "block_x * 8", "ITEMS - 2", "w"),
       .where = {*element<std::string>("1", "1", "1", "ITEMS < 4", "w % 2 == 0", "grid_x < 9")},
       .limits = {{"a", *element(Element::uint8, Element::int32, Element::uint32, Element::int64), *extent}},
       .max_grid = *element(0, 0, 1000)});
  const KernelConfig config{.block = {*element(1U, 96U, 1024U), *element(1U, 2U), *element(1U, 3U)},
                            .waves = *element(0, 1, 16),
                            .params = {{"ITEMS", *element(1, 3, 4)}}};
  // Each side of every limit.
  std::vector<std::int64_t> sizes{0, 1, 97, 1 << 20, INT32_MAX, UINT32_MAX, 1LL << 40};
  const detail::Shortcut shortcut = rule.shortcut(config, max_shared_bytes);
  for (const std::int64_t limit : {shortcut.limit[0], shortcut.limit[1]})
    sizes.insert(sizes.end(), {limit, limit + 1});
  for (const std::int64_t w : sizes) {
    for (const std::int64_t h : sizes) {
      RC_ASSERT(look_up(rule, config, {w, h}) == look_up(rule, config, {w, h}, false));
    }
  }
}

TEST(CooperativeClusters, FitHoweverTheSmsAreGrouped) {
  for (const std::vector<int>& groups :
       {std::vector{16, 16, 18, 18, 16, 16, 16, 16}, {18, 18, 18, 18, 18, 18, 14, 10}, {12, 12, 12, 12}}) {
    const int sm_count = std::accumulate(groups.begin(), groups.end(), 0);
    for (const unsigned cluster : {1U, 2U, 3U, 4U, 7U, 8U}) {
      const CompiledRule rule({.axes = {"n"}, .extent = {"n"}, .cluster = {cluster}, .cooperative = true});
      detail::Variables variables = variables_of({{1024}});
      variables[detail::slot::sm_count] = sm_count;
      variables[detail::slot::axes] = 1 << 30;
      unsigned resident = 0;
      for (const int sms : groups) resident += sms / cluster * cluster;
      const unsigned grid = detail::shape_of(rule.view(), variables, sm_count).grid.x;
      EXPECT_LE(grid, resident);
      EXPECT_GT(grid, cluster == 1 ? resident - 1 : resident / 3);
    }
  }
}

}  // namespace
}  // namespace autotune::test
