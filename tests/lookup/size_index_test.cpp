#include <autotune/detail/size_index.hpp>

#include <set>

#include "helpers/property.hpp"
#include "lookup/entries.hpp"
#include "lookup/helper/answers.hpp"
#include "profile/lookup/tables.hpp"

namespace autotune::test {
namespace {

std::int64_t pick(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

std::int64_t any_size() { return pick(0, std::int64_t{1} << pick(0, 34)); }

RC_GTEST_PROP(SizeIndex, AnswersAsTheRuleDoes, ()) {
  std::set<std::int64_t> tuned;
  for (std::int64_t left = pick(0, 12); left > 0; --left) tuned.insert(any_size());
  KernelProfile entry = elementwise({});
  entry.rule.extent = {*rc::gen::element<std::string>("n", "ceil_div(n, 7)", "n + 1")};
  entry.rule.max_grid = *rc::gen::element(0, 1000);
  if (pick(0, 1) == 1) entry.rule.limits = {{"n", Element::int32, "n"}};
  for (const std::int64_t size : tuned) {
    Winner best = winner({static_cast<unsigned>(pick(1, 1024))}, static_cast<int>(pick(0, 2)));
    best.valid_at_other_sizes = pick(0, 4) > 0;
    entry.sizes.push_back(at(size, best));
  }
  const Tables tables("k", entry.rule, entry.baseline.config, {{h100, entry}}, Reach::plain);
  const detail::DeviceTable target =
      detail::target_for(tables.kernel(), *rc::gen::element(h100, h100_pcie, a100));
  const detail::SizeIndex index(target);

  std::vector<std::int64_t> sizes{any_size(), any_size(), -1, INT32_MAX, UINT32_MAX, INT64_MAX - 1};
  for (const detail::TunedSize& size : target.table->sizes) {
    sizes.insert(sizes.end(), {size.size[0], size.up_to % INT64_MAX, pick(1, 1 << 22) * size.choice.block.x});
  }
  for (const std::int64_t around : sizes) {
    for (const std::int64_t size : {around - 1, around, around + 1}) {
      const auto* step = index.find(size);
      if (step == nullptr) continue;
      const Config expected = detail::select(target, {size});
      RC_ASSERT(answer(index.config(*step, size)) == answer(expected));
      RC_ASSERT(step->choice == expected.detail.choice);
    }
  }
}

TEST(SizeIndex, AnswersEveryUsualSizeOfAUsualKernel) {
  const KernelProfile entry = elementwise({at(1000, winner({64})), at(100'000, winner({512}, 1))});
  const Tables tables("k", entry.rule, entry.baseline.config, {{h100, entry}}, Reach::plain);
  const detail::DeviceTable target = detail::target_for(tables.kernel(), h100);
  const detail::SizeIndex index(target);
  for (std::int64_t size = 1; size <= UINT32_MAX; size += size / 3 + 1)
    EXPECT_NE(index.find(size), nullptr) << size;
}

}  // namespace
}  // namespace autotune::test
