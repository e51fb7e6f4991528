// What docs/limits.md says is refused. scripts/scaling.py measures how fast.
#include <sys/stat.h>

#include "cli/stored.hpp"
#include "helpers/sanitizers.hpp"

namespace autotune::test {
namespace {

std::string repeated(std::string_view piece, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += piece;
  return text;
}

/// `pattern`, for each number below `count`.
std::string numbered(const char* pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

class Limits : public Stored {
 protected:
  Limits() { write_kernel(kernel()); }

  /// `line` is a shell's, in which "$0" is the program.
  void expect_shell_refused(const std::string& line, const std::vector<std::string>& parts) const {
    const std::string cap = sanitized ? "" : "ulimit -v 1000000; ";  // a sanitizer reserves terabytes
    const Ran ran = run_command({"sh", "-c", cap + line, program_path()}, {folder()});
    EXPECT_EQ(ran.status, 2) << line;
    EXPECT_LT(ran.err.size(), 12000) << line;
    for (const std::string& part : parts) EXPECT_THAT(ran.err.substr(0, 12000), mentions(part)) << line;
  }

  void expect_refused(const std::string& line, const std::vector<std::string>& parts) const {
    expect_shell_refused("\"$0\" " + line, parts);
  }

  /// k.json, with `keys` in place of those of the same names.
  void expect_spec_refused(const std::string& keys, const std::string& part) const {
    Json spec = read_json(folder() / "k.json", max_spec_bytes);
    spec.update(parse_json('{' + keys + '}', "keys"));
    write("bad.json", spec.dump());
    expect_refused("--spec bad.json", {"bad.json", part});
  }

  void write_sparse(const std::string& name, std::uint64_t bytes) const {
    fs::resize_file(write(name, ""), bytes);
  }

  const std::vector<std::string> readers{"--spec f", "compare f f", "merge f", "replay f", "import f"};
};

TEST_F(Limits, AFileThatIsTooLargeIsNotRead) {
  write_sparse("f", 900 * mebibyte);
  for (const std::string& line : readers) expect_refused(line, {"f has", "limit"});
  for (const char* flag : {"--flags-file", "--compile-commands"})
    expect_refused(fmt::format("--spec k.json {} f", flag), {"f has", "limit"});
  for (const char* file : {"profiles/p.json", "profiles/trials/t.json", "profiles/runs/r.json"}) {
    write_sparse(file, 900 * mebibyte);
    expect_refused("show --kernel absent", {fmt::format("{} has 943718400 bytes", file)});
  }
}

TEST_F(Limits, WhatIsNoFileOrNeverEndsIsRefused) {
  fs::create_symlink("/dev/zero", folder() / "f");
  for (const std::string& line : readers) expect_refused(line, {"not a file"});
  fs::remove(folder() / "f");
  ASSERT_EQ(mkfifo((folder() / "f").c_str(), 0600), 0);
  for (const char* line : {"--spec f", "replay f"}) expect_refused(line, {"nothing wrote to it"});
  for (const char* command : {"--spec", "replay"})
    expect_shell_refused(fmt::format("cat /dev/zero | \"$0\" {} /dev/stdin", command), {"limit"});
  expect_shell_refused("(sleep 0.7; echo '{\"late\": 1}') | \"$0\" --spec /dev/stdin",
                       {"unknown key \"late\""});
}

TEST_F(Limits, ValuesAreCountedBeforeTheyAreBuilt) {
  write("f", '[' + repeated("0,", 2 * max_json_members) + "0]");
  for (const char* line : {"compare f f", "merge f", "replay f", "import f"})
    expect_refused(line, {"f has a list", "limit"});
  write("f", '[' + repeated('[' + repeated("{},", 1000) + "],", 5000) + ']');
  expect_refused("compare f f", {"f has more than 2097152 values"});
  write("f", std::string(65, '['));
  for (const std::string& line : readers) expect_refused(line, {"f nests deeper", "64"});
  write("f", '{' + numbered("\"k{}\":0,", 200000) + "\"k77\":0}");
  expect_refused("compare f f", {"\"k77\" appears twice"});
}

TEST_F(Limits, AGzipBombTakesNoMemory) {
  ASSERT_EQ(run_command({"sh", "-c", "head -c 8388608 /dev/zero | gzip > one"}, {folder()}).status, 0);
  write("f", repeated(read_file(folder() / "one"), 200));
  for (const char* line : {"replay f", "import f"})
    expect_refused(line, {"f is packed tighter than the limit of 200 to 1", "gunzip"});
}

TEST_F(Limits, AGzipFileIsMeasuredBeforeItIsKept) {
  const std::string pack = "(seq 30000; head -c 8388608 /dev/zero) | gzip > one";  // about 120 to 1
  ASSERT_EQ(run_command({"sh", "-c", pack}, {folder()}).status, 0);
  write("f", repeated(read_file(folder() / "one"), 200));
  expect_refused("replay f", {"f holds more than 512 MiB"});
}

TEST_F(Limits, AnArrayIsJudgedByItsHeader) {
  const std::string args =
      R"("args": [{"type": "int32", "value": 1}, {"type": "float32", "count": 1, "file": "a.npy"}])";
  write_sparse("a.npy", max_npy_bytes + 1);
  expect_spec_refused(args, "past the limit of 64 GiB");
  write_sparse("a.npy", max_npy_bytes);
  expect_spec_refused(args, "not an .npy file");
}

TEST_F(Limits, EachPartOfASpecHasOne) {
  expect_spec_refused("\"waves\": [" + repeated("1,", 65537) + ']',
                      "waves: it has more than the limit of 65536 items");
  expect_spec_refused("\"threads\": \"" + repeated("(", 201) + '"', "more than 200 deep");
  expect_spec_refused("\"where\": [" + repeated("\"n+n+n+n+n\",", 20000) + ']', "100000 terms in all");
  expect_spec_refused("\"sizes\": {" + numbered("\"v{}\":1,", 60000) + '}', "the limit is 53");
  expect_spec_refused("\"params\": {" + numbered("\"p{}\":1,", 54) + '}', "the limit is 53");
  expect_spec_refused("\"variants\": {" + numbered("\"v{}\":{{}},", 1025) + '}', "1024 variants");
  const std::string filler = repeated("A ", 200000);
  expect_spec_refused(R"("kernel": "k<)" + filler + R"(>", "variants": {"v": {"A": ")" + filler + "\"}}",
                      "written out");
  expect_spec_refused(R"("description": ")" + filler + R"(", "variants": {"a": {}, "b": {}, "c": {}})",
                      "written out");
  expect_spec_refused('"' + filler + "\": 1", "unknown key");
  expect_refused("--spec k.json --arg y.count=2**38+1", {"'y'", "the limit for a buffer is 1 TiB"});
}

TEST_F(Limits, AProfileIsNeverSavedPastThem) {
  const fs::path file = store();
  const std::string before = read_file(file);
  KernelProfile large = entry_of(folder() / "k.json", h200);
  large.build.flags = {std::string(max_profile_bytes, 'a')};
  EXPECT_THAT([&] { save_kernel_profile(profiles(), h200, "large", large, warn_on_stderr); },
              fails_with<BadInput>("is unchanged", "16 MiB"));
  EXPECT_EQ(read_file(file), before);
}

TEST_F(Limits, AStrayKeyCostsASaveNoEntry) {
  const fs::path file = store();
  write(file, replaced(read_file(file), "\"gpu\"", "\"note\": 1, \"gpu\""));
  std::string said;
  save_kernel_profile(profiles(), h200, "other", entry_of(folder() / "k.json", h200),
                      [&](const std::string& text) { said += text; });
  EXPECT_THAT(said, mentions("unknown key \"note\"", "kept as"));
  EXPECT_THAT(ProfileFolder(profiles(), warn_on_stderr).names(), testing::ElementsAre("k", "other"));
}

TEST_F(Limits, NoCommandWritesJsonOverANewerFile) {
  const std::string newer = R"({"format_version": 3, "shard": "of another shape"})";
  const fs::path file = write("newer.json", newer);
  write("cache.json", R"({"tune_params_keys": ["x"], "cache": {"1": {"x": 1, "time": 1}}})");
  ASSERT_EQ(run("import cache.json").status, 0);
  ASSERT_EQ(run("replay cache.json --shard 1/1 -o shard.json").status, 0);
  for (const char* line :
       {"export -o newer.json", "merge shard.json -o newer.json", "merge newer.json",
        "replay cache.json --shard 1/1 -o newer.json", "run --output newer.json -- true"}) {
    EXPECT_THAT(run(line).err, mentions("newer.json has format_version 3")) << line;
    EXPECT_EQ(read_file(file), newer) << line;
  }
}

TEST_F(Limits, NoOutputReplacesAProfileOrASpec) {
  write("cache.json", R"({"tune_params_keys": ["x"], "cache": {"1": {"x": 1, "time": 1}}})");
  ASSERT_EQ(run("import cache.json").status, 0);
  ASSERT_EQ(run("replay cache.json --shard 1/1 -o shard.json").status, 0);
  for (const fs::path& file :
       {store(), folder() / "k.json", write("cut.json", read_file(store()).substr(0, 99))}) {
    const std::string before = read_file(file);
    for (const char* line : {"export -o {}", "merge shard.json -o {}", "run -o {} -- true", "report -o {}",
                             "generate --spec k.json -o {}", "generate --spec k.json --macros-output {}"}) {
      EXPECT_THAT(run(fmt::format(fmt::runtime(line), file.string())).err, mentions("would replace")) << line;
      EXPECT_EQ(read_file(file), before) << line;
    }
  }
  write("empty.json", "");
  EXPECT_EQ(run("export -o empty.json").status, 0);
}

TEST_F(Limits, CMakeFindsTheNameHoweverTheSpecWasSaved) {
  const std::string text = "// a comment\r\n{\"kernel\": \"ops::k<4>\", \"sizes\": [1,],}";
  std::string little;
  for (const char c : text) little += {c, '\0'};
  const std::string big = '\0' + little.substr(0, little.size() - 1);
  for (const std::string& bytes :
       {"\xef\xbb\xbf" + text, little, big, "\xff\xfe" + little, "\xfe\xff" + big}) {
    write("s.json", bytes);
    EXPECT_EQ(run_command({program_path(), "--spec-names", "s.json"}, {folder()}).out, "k");
  }
}

TEST_F(Limits, AMissingFileAndAnInexactDivisionAreExplained) {
  expect_error("init", {"name the file", "autotune init saxpy.cu"});
  expect_error("--spec k.json --set threads=n/4 --size 1001", {"\"n/4\" with n=1001", "ceil_div"});
}

}  // namespace
}  // namespace autotune::test
