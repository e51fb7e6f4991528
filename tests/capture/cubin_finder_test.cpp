// Finding a module's cubin, with made-up drivers whose structs differ.
#include "capture/cubin_finder.hpp"

#include <elf.h>
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <random>

namespace autotune::test {
namespace {

/// The least cubin that has a kernel. One section holds both the names and the instructions.
std::string cubin_with(const std::string& kernel, const std::string& instructions = "") {
  const std::string contents = ".text." + kernel + '\0' + instructions;
  const Elf64_Shdr section{.sh_offset = sizeof(Elf64_Ehdr), .sh_size = contents.size()};
  Elf64_Ehdr header{.e_machine = EM_CUDA, .e_shoff = sizeof header + contents.size(), .e_shnum = 1};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + contents +
         std::string(reinterpret_cast<const char*>(&section), sizeof section);
}

/// A module leads to its cubin through a second struct. Its other words are no pointers.
struct Module {
  using Words = std::array<const void*, 128>;

  Module(const std::string& name, std::size_t first_word, std::size_t second_word)
      : kernel(name), cubin(cubin_with(name)) {
    handle.fill(reinterpret_cast<const void*>(8));  // NOLINT(performance-no-int-to-ptr)
    handle.at(first_word) = &image;
    image.at(second_word) = cubin.data();
  }

  [[nodiscard]] ModuleWithKernel named() const { return {&handle, kernel}; }

  std::string kernel;
  std::string cubin;
  Words handle{};
  Words image{};
};

TEST(CubinFinder, LearnsWhereverADriverKeepsItsPointers) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  for (int driver = 0; driver < 20; ++driver) {
    const std::size_t outer = random() % 128;
    const std::size_t inner = random() % 128;
    const Module first("first", outer, inner);
    const Module second("second", outer, inner);
    const Module users("saxpy", outer, inner);
    const CubinFinder finder({first.named(), second.named()});
    EXPECT_EQ(finder.cubin_of(users.named()), users.cubin);
    EXPECT_EQ(finder.cubin_of({&users.handle, "another"}), std::nullopt);
  }
}

class ThreeModules : public testing::Test {
 protected:
  Module first{"first", 11, 4};
  Module second{"second", 11, 4};
  Module users{"saxpy", 11, 4};
  const std::string namesake = cubin_with("saxpy", "other instructions");

  [[nodiscard]] std::optional<std::string> found() const {
    return CubinFinder({first.named(), second.named()}).cubin_of(users.named());
  }
};

TEST_F(ThreeModules, ARouteToTheLastLoadedModuleIsNotTaken) {
  Module::Words context{second.cubin.data()};
  first.handle[0] = second.handle[0] = users.handle[0] = &context;
  const CubinFinder finder({second.named(), first.named()});
  context[0] = namesake.data();
  EXPECT_EQ(finder.cubin_of(users.named()), users.cubin);
}

TEST_F(ThreeModules, ARouteThatFitsTheSamplesByChanceCannotOutvoteTheRightOne) {
  first.handle[2] = first.cubin.data();
  second.handle[2] = second.cubin.data();
  EXPECT_EQ(found(), users.cubin);
  users.handle[2] = first.cubin.data();
  EXPECT_EQ(found(), users.cubin);
  users.handle[2] = namesake.data();
  EXPECT_EQ(found(), std::nullopt);
}

TEST_F(ThreeModules, ADriverThatKeepsNoCubinGivesNothing) {
  first.image[4] = second.image[4] = nullptr;
  EXPECT_EQ(found(), std::nullopt);
}

TEST_F(ThreeModules, ADamagedCubinGivesNothing) {
  for (const Elf64_Off table_offset : {Elf64_Off{1}, Elf64_Off{1} << 60U}) {
    std::memcpy(users.cubin.data() + offsetof(Elf64_Ehdr, e_shoff), &table_offset, sizeof table_offset);
    EXPECT_EQ(found(), std::nullopt);
  }
}

}  // namespace
}  // namespace autotune::test
