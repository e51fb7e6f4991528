// Projects that are tuned for real, on the scripted GPUs of helper/main.cpp, into the default profile folder.
#pragma once

#include <fmt/format.h>

#include "cli/cli.hpp"
#include "helpers/paths.hpp"
#include "lookup/programs.hpp"

namespace autotune::test {

class Projects : public Cli {
 protected:
  Projects() {
    set_environment("SCRIPTED_GPUS", "h100");
    set_environment("AUTOTUNE_PROFILES", std::nullopt);
  }

  [[nodiscard]] fs::path shared_folder() const { return folder() / "home/.local/share/autotune/profiles"; }

  /// A kernel `k` whose text no other `version` has, and a spec under which `block` wins.
  void write_project(const fs::path& project, int version, int block,
                     const std::string& source = "k.cuh") const {
    write(project / source, kernel(std::to_string(version)));
    Json spec = Json::parse(R"({"kernel": "k", "sizes": [1000, 2000], "threads": ["n"], "waves": [0],
      "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "n"}]})");
    spec.update({{"source", source}, {"block", {block, 256}}});
    write(project / "k.json", spec.dump());
  }

  void tune(const fs::path& project, const std::string& flags = "--spec k.json") const {
    const Ran ran = run_with({test_folder() / "cluster_helper"}, split_command(flags), {folder() / project});
    ASSERT_EQ(ran.status, 0) << ran;
  }

  /// What a program in `place` gets for 1,000 elements. lookup/helper/main.cpp has the modes. By default, its
  /// call of `find` is in a main.cu that need not exist.
  [[nodiscard]] std::string ask(const fs::path& place, const std::string& mode = "from:main.cu",
                                const std::string& name = "k") const {
    const fs::path program = folder() / place / "app";
    if (!fs::exists(program)) {
      fs::create_directories(program.parent_path());
      fs::copy_file(test_folder() / "lookup_helper", program);
    }
    return run_command({program, mode, name, "1000"}, with_gpus({h100})).out;
  }

  static auto gives(int block) { return mentions(fmt::format(" {}x1x1 0 exact", block)); }
};

}  // namespace autotune::test
