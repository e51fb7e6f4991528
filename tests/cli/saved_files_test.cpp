// Specs and profiles as people save them, and what is said of those that are wrong.
#include <array>

#include "cli/stored.hpp"

namespace autotune::test {
namespace {

using testing::Not;

/// `text` is ASCII but for "é" and "𝄞", which takes a surrogate pair.
std::string utf16(const std::string& text, bool little_endian, bool marked) {
  std::u16string units = marked ? u"\ufeff" : u"";
  for (const char c : text) {
    if (c == '\xc3') units += u"é";
    if (c == '\xf0') units += u"𝄞";
    if (static_cast<unsigned char>(c) < 128) units += static_cast<char16_t>(c);
  }
  std::string bytes;
  for (const char16_t unit : units) {
    for (const unsigned shift : {little_endian ? 0U : 8U, little_endian ? 8U : 0U})
      bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

std::string commented(const std::string& text) {
  return "// é, \"\n" + replaced(text, ",\n", ", /* ], */ // }\n");
}
std::string with_commas(const std::string& text) {
  return replaced(replaced(text, "\n}", ",\n}"), "\"n\"]", "\"n\",]");
}
std::string with_crlf(const std::string& text) { return replaced(text, "\n", "\r\n"); }

struct Habit {
  const char* name;
  std::string (*save)(const std::string&);
};

constexpr std::array<Habit, 13> habits{{
    {"Mark", [](const std::string& text) { return "\xef\xbb\xbf" + text; }},
    {"Crlf", with_crlf},
    {"Comments", commented},
    {"Commas", with_commas},
    {"Cr", [](const std::string& text) { return replaced(commented(with_commas(text)), "\n", "\r"); }},
    {"Utf16Little", [](const std::string& text) { return utf16(text, true, false); }},
    {"Utf16Big", [](const std::string& text) { return utf16(text, false, false); }},
    {"Utf16LittleMarked", [](const std::string& text) { return utf16(text, true, true); }},
    {"Utf16BigMarked", [](const std::string& text) { return utf16(text, false, true); }},
    {"Exponent", [](const std::string& text) { return replaced(text, "1000000", "1e6"); }},
    {"Suffix", [](const std::string& text) { return replaced(text, "16777216", "\"16M\""); }},
    {"Power", [](const std::string& text) { return replaced(text, "16777216", "\"2^24\""); }},
    {"All",
     [](const std::string& text) {
       return utf16(with_crlf(commented(with_commas(replaced(text, "1000000", "\"1e6\"")))), true, true);
     }},
}};

class Saved : public Stored, public testing::WithParamInterface<Habit> {
 protected:
  /// What each command, and then autotune::find, makes of the spec and of the profiles in `place`.
  [[nodiscard]] std::vector<std::string> answers(const std::string& place) const {
    std::vector<std::string> all;
    const std::string spec = " --spec 'mes noyaux é/k é.json' --profiles '" + place + "'";
    for (const std::string& line :
         {"tune --gpu h200 --size 1e6" + spec, "lookup --gpu h200 --size 1e6" + spec, "generate" + spec,
          "check" + spec, fmt::format("compare profiles '{}'", place),
          fmt::format("merge '{}' -o merged", place)}) {
      const Ran ran = run(line);
      EXPECT_EQ(ran.status, 0) << line << '\n' << ran;
      EXPECT_THAT(ran.err, Not(mentions("warning"))) << line;
      all.push_back(ran.out);
    }
    all.push_back(read_file(folder() / "merged"));
    fs::remove(folder() / "merged");
    RunIn in = with_gpus({h200});
    in.environment["AUTOTUNE_PROFILES"] = folder() / place;
    all.push_back(run_helper("find", "k", {"1000000"}, in).out);
    return all;
  }
};

TEST_P(Saved, ItGivesWhatACleanFileDoes) {
  write("mes noyaux é/clé 𝄞.cu",
        "__global__ void k(int n, float* y, const int* at, int cap, float scale) {\n"
        "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "  if (i < n && i < cap) y[i] = scale * at[i];\n}\n");
  const std::string spec = R"({
  "source": "clé 𝄞.cu", "kernel": "k", "sizes": [1000000, 16777216], "threads": ["n"], "max_grid": 16777216,
  "args": [{"name": "n", "type": "int32", "value": "n"}, {"type": "float32", "count": 16777216, "fill": 16777216},
           {"type": "int32", "count": "n", "range": [1000000, 16777216]}, {"type": "int32", "value": 16777216},
           {"type": "float32", "value": 16777216}]
}
)";
  const fs::path spec_file = write("mes noyaux é/k é.json", spec);
  const std::string profile = read_file(store(spec_file));
  write("profils é/carte é.json", profile);
  const std::vector<std::string> clean = answers("profils é");
  EXPECT_THAT(clean.at(1), mentions("block 128", "exact"));
  EXPECT_THAT(clean.back(), mentions("128x1x1", "exact"));

  write(spec_file, GetParam().save(spec));
  write("profils é/carte é.json", GetParam().save(profile));
  EXPECT_EQ(answers("profils é"), clean);
}

INSTANTIATE_TEST_SUITE_P(Files, Saved, testing::ValuesIn(habits),
                         [](const auto& habit) { return habit.param.name; });

using Wrong = Stored;

TEST_F(Wrong, AnAmbiguousSpecGivesTheFileTheKeyAndTheFix) {
  write_kernel(kernel());
  const std::string spec = read_file(folder() / "k.json");
  const auto expect_said = [&](const char* from, const char* to, const std::vector<std::string>& parts) {
    write("bad.json", replaced(spec, from, to));
    expect_error("--spec bad.json", parts);
  };
  expect_said(R"("count":"n")", R"("count":"n","count":1)",
              {"bad.json: args[1]: ", "\"count\" appears twice", "keep one"});
  expect_said(R"("count")", R"("cuont")", {"bad.json: args[1]: ", "\"cuont\"", "did you mean 'count'"});
  expect_said("[1000000]", "[1.5]", {"bad.json: sizes[0]: ", "a whole number", "1.5"});
  expect_said("k.cu", "cl\xe9.cu", {"bad.json", "line 1", "save it as UTF-8"});
}

TEST_F(Wrong, AnAmbiguousProfileGivesTheFileTheKeyAndTheFix) {
  write_kernel(kernel());
  const std::string profile = read_file(store());
  const auto expect_said = [&](const char* from, const char* to, const std::string& part) {
    write("bad/p.json", replaced(profile, from, to));
    expect_error("compare profiles bad/p.json", {"bad/p.json", part});
    expect_error("merge bad/p.json -o merged", {"bad/p.json", part});
    const Ran ran = run("lookup --spec k.json --profiles bad --gpu h200 --size 1e6");
    EXPECT_THAT(ran.err, mentions("bad/p.json", part, "not used"));
    EXPECT_THAT(ran.out, mentions("baseline"));
  };
  expect_said("\"portable\": true", "\"portable\": true, \"portable\": false",
              "winners[0]: the key \"portable\" appears twice");
  expect_said("\"portable\": true", "\"portable\": 1",
              "sizes[0].winners[0].portable: expected true or false");
  expect_said("\"portable\": true", "\"portable\": true, \"carvout\": 5", "did you mean 'carveout'");
  expect_said("\"axes\"", "\"wehre\": [\"0\"], \"axes\"",
              "rule: unknown key \"wehre\"; did you mean 'where'");
  expect_said("\"axes\"", "\"grid\": [\"1\"], \"axes\"", "rule: keep one of");
  expect_said("\"params\": {}", "\"params\": {\"A\": 1}", "baseline.params: unknown key \"A\"");
  expect_said("\"time_us\": 1.5", "\"time_us\": -1", "time_us: expected 0 to");
  for (const std::string key : {"sm_count", "rule", "compiler", "measured", "driver", "noise"})
    expect_said(('"' + key).c_str(), fmt::format("\"stray\": 1, \"{}", key).c_str(), "unknown key \"stray\"");
}

TEST_F(Wrong, ANewerFileIsRefusedByNameAndLeftAlone) {
  write_kernel(kernel());
  const fs::path good = store();
  const std::string newer = R"({"format_version": 3, "devices": []})";
  const fs::path file = write(fs::path("newer") / good.filename(), newer);
  for (const std::string line :
       {"merge profiles --profiles newer", "merge profiles -o newer/nvidia-h200-sm90-132.json",
        "compare profiles newer", "--spec newer/nvidia-h200-sm90-132.json"}) {
    expect_error(line, {good.filename(), "format_version 3", "update autotune"});
    EXPECT_EQ(read_file(file), newer) << line;
  }
}

TEST_F(Wrong, ADamagedProfileIsKeptAsideOrLeftAlone) {
  write_kernel(kernel());
  const fs::path good = store();
  const std::string cut = read_file(good).substr(0, 150);
  const fs::path file = write(fs::path("cut") / good.filename(), cut);
  expect_error("merge profiles -o " + file.string(), {file, "write to a new file"});
  EXPECT_EQ(read_file(file), cut);
  const std::string said = run("merge profiles --profiles cut").err;
  ASSERT_THAT(said, mentions("kept as "));
  EXPECT_EQ(read_file(folder() / split(said.substr(said.find("kept as ") + 8), '\n').front()), cut);
  EXPECT_EQ(read_file(file), read_file(good));
}

TEST_F(Wrong, ADamagedOrNewerProfileFailsACheckAndAStrictBuild) {
  write_kernel(kernel());
  const std::string sound = read_file(store());
  for (const std::string& text : {"<<<<<<< HEAD\n" + sound, replaced(sound, "\"sizes\"", "\"size\""),
                                  replaced(sound, "\"format_version\": 2", "\"format_version\": 3")}) {
    replace_file(profiles() / "other.json", text);
    for (const char* line : {"check --spec k.json --json", "generate --spec k.json --strict"})
      expect_error(line, {"other.json", "repair or remove"});
    EXPECT_EQ(run("generate --spec k.json").status, 0);
  }
}

TEST_F(Wrong, GenerateReplacesNoSourceButItsOwn) {
  write("k.h", "// the user's\n");
  write_kernel("#include \"k.h\"\n" + kernel());
  for (const char* flag : {"--output", "--macros-output", "--depfile"}) {
    for (const char* file : {"k.cu", "./k.h"})
      expect_error(fmt::format("generate --spec k.json {} {}", flag, file), {file, "is an input"});
  }
  EXPECT_EQ(read_file(folder() / "k.h"), "// the user's\n");
  fs::remove(folder() / "k.h");
  for (int time = 0; time < 2; ++time) EXPECT_EQ(run("generate --spec k.json --macros-output k.h").status, 0);
}

TEST_F(Wrong, ADefinitionHasOneValue) {
  write_kernel(kernel());
  for (const char* value : {"[1,2]", "{}", "null"}) {
    write("bad.json",
          fmt::format(R"({{"defines": {{"N": {}}}, )", value) + read_file(folder() / "k.json").substr(1));
    expect_error("generate --spec bad.json", {"bad.json", "defines.N", "\"macros\""});
  }
}

TEST_F(Wrong, ANameThatCannotStandInAHeaderIsChangedOrRefused) {
  write_kernel(kernel(), R"({"name": "linux"})");
  EXPECT_THAT(run("generate --spec k.json").out, mentions("Type linux_{}"));
  write_kernel(kernel(), R"({"variants": {"float": {}, "float_": {}}})");
  expect_error("generate --spec k.json", {"tuned::k::float_", "rename"});
}

TEST_F(Wrong, ANameLeavesNeitherTheFolderNorItsString) {
  write_kernel(kernel(), R"({"where": ["n\n> 0"]})");
  const GpuModel odd{"../../x\"; system(\"a\"); /*\n#error ?\?/", 90, 132};
  KernelProfile entry = entry_of(folder() / "k.json", odd);
  entry.sizes = {at(1000000, winner({128}))};
  EXPECT_EQ(save_kernel_profile(profiles(), odd, "k", entry, warn_on_stderr).parent_path(), profiles());
  const std::string header = run("generate --spec k.json").out;
  EXPECT_THAT(header, mentions(R"("../../x\042; system(\042a\042); /*\012#error \077\077/")", R"(n\012> 0)"));
  for (const char* config : {"name=../k", "name=k;x", "variants={\"a{}\":{}}", "params={\"A=1;B\":[1]}",
                             "macros={\"A B\":[1]}", "sizes={\"n)\":1}"})
    expect_error(fmt::format("generate --spec k.json --set '{}'", config),
                 {"letters, digits and underscores"});
  fs::copy(folder() / "k.json", folder() / "a\nb: c.json");
  EXPECT_THAT(run_autotune({"generate", "--spec", "a\nb: c.json", "--depfile", "k.d"}, {folder()}).err,
              mentions("line break"));
}

TEST_F(Wrong, ATemplateArgumentMayBeNamedOnlyInASetting) {
  write("k.cu", "template <int ITEMS> " + kernel("ITEMS"));
  EXPECT_EQ(json("init k.cu --kernel 'k<ITEMS>' --set params.ITEMS=[2,4]").at("kernel"), "k<ITEMS>");
  const Json tuned = json("--source k.cu --set 'kernel=k<ITEMS>' --set params.ITEMS=[2,4]");
  EXPECT_EQ(tuned.at("results").at(0).at("baseline").at("params").at("ITEMS"), 2);
}

TEST_F(Wrong, AParameterThatNothingUsesGivesAWarning) {
  write_kernel(kernel(), R"({"params": {"IDLE": [1, 2], "ITEMS": [1, 2]}, "threads": "n // ITEMS"})");
  const Ran ran = run("--spec k.json");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.err, mentions("k.json: nothing uses the parameter 'IDLE'", "\"macros\""));
  EXPECT_THAT(ran.err, Not(mentions("ITEMS")));
}

TEST_F(Wrong, AnInexactDivisionIsQuotedByALookup) {
  write_kernel(kernel(), R"({"threads": "n / 4"})");
  expect_error("lookup --spec k.json --size 1001", {"\"n / 4\" with n=1001", "ceil_div"});
}

TEST_F(Wrong, AWinnerThatNeedsMoreSharedMemoryThanIsNowAllowedIsStale) {
  write_kernel(kernel(), R"({"shared_bytes": "block_x * 64 + n // 1M * 4K", "max_shared_bytes": "128K"})");
  Winner best = winner({1024});
  best.max_shared_bytes = 131072;
  store("k.json", best);
  const std::string lookup = "lookup --spec k.json --gpu h200 --size 2M";
  EXPECT_EQ(json(lookup).at("block").at(0), 1024);
  EXPECT_EQ(run("check --spec k.json --set max_shared_bytes=64K").status, 0);
  EXPECT_EQ(json(lookup + " --set max_shared_bytes=64K").at("block").at(0), 256);
  for (const std::string limit : {"65535", "null"}) {
    const Ran ran = run("check --spec k.json --set max_shared_bytes=" + limit);
    EXPECT_EQ(ran.status, 1);
    EXPECT_THAT(ran.out, mentions("stale", "needs 65536 bytes", "max_shared_bytes"));
  }
}

}  // namespace
}  // namespace autotune::test
