#include "spec/spec_file.hpp"

#include <array>
#include <set>
#include <span>

#include "formats/schema.hpp"
#include "helpers/matchers.hpp"
#include "helpers/paths.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;

constexpr const char* least =
    R"({"source": "k.cu", "kernel": "ops::k", "sizes": [{"n": 100}], "args": [], "threads": ["n"]})";

constexpr const char* every_key = R"json({
  "$schema": "spec.schema.json", "format_version": 1, "name": "scale", "description": "Scales.",
  "kernel": "ops::k<T, ITEMS>", "variants": {"half": {"T": "float16", "BYTES": 2}, "wide": {"T": "double", "BYTES": 8}},
  "sizes": [{"taps": 3, "n": 1e6}, {"n": "16M", "taps": 5}], "axes": "n",
  "args": [
    {"name": "n", "type": "int", "value": "n"},
    {"name": "x", "type": "T", "count": "n", "file": "x.npy", "texture": true},
    {"name": "y", "type": "T", "count": "grid_x", "access": "out", "rtol": 0.5, "atol": 2, "expect": "x.npy", "compare": "sum"},
    {"name": "i", "type": "int32", "count": 8, "access": "scratch", "range": [1, "n"]},
    {"name": "view", "packed": true, "fields": [{"alias": "y"}, {"null": true}, {"type": "float", "value": "inf"}]}
  ],
  "symbols": [{"name": "ops::weights", "type": "int8", "count": "taps", "fill": 3}],
  "threads": ["ceil_div(n, ITEMS)"], "max_grid": 65535, "cooperative": true,
  "shared_bytes": "block_x * BYTES", "max_shared_bytes": "64K",
  "block": {"x": [64, 128, 64]}, "waves": [0, 2], "max_registers": [0, 32], "carveout": [-1, 50],
  "params": {"ITEMS": [1, 2], "STEP": 4}, "macros": {"FAST": [false, true]},
  "where": ["block_x * ITEMS <= 128", "block_x > taps"],
  "baseline": {"block_x": 64, "ITEMS": 2, "waves": 1, "carveout": 25, "max_registers": 40},
  "budget": "30s", "flags": "-O3", "include_dirs": ["include"], "defines": {"REAL": "T", "N": 4}
})json";

struct Fault {
  const char* patch;
  const char* place;
  const char* fix;
};

/// A schema can see these.
constexpr auto shape_faults = std::to_array<Fault>({
    {R"({"source": null})", "\"source\"", "add it"},
    {R"({"kernel": null})", "\"kernel\"", "add it"},
    {R"({"sizes": null})", "\"sizes\"", "add it"},
    {R"({"args": null})", "\"args\"", "add it"},
    {R"({"threads": null})", "\"threads\"", "give either"},
    {R"({"grid": [1]})", "\"grid\"", "give either"},
    {R"({"blokc": [64]})", "\"blokc\"", "did you mean 'block'?"},
    {R"({"format_version": 2})", "format_version 2", "update autotune"},
    {R"({"name": "my kernel"})", "name:", "letters, digits"},
    {R"({"source": 3})", "source:", "a string"},
    {R"({"sizes": []})", "sizes:", "at least one"},
    {R"({"sizes": [{"n": -1}]})", "sizes[0].n:", "0 or more"},
    {R"({"sizes": [1.5]})", "sizes[0]:", "whole number"},
    {R"({"sizes": ["big"]})", "sizes[0]:", "16M"},
    {R"({"threads": [1, 1, 1, 1]})", "threads:", "one to three"},
    {R"({"block": {"w": [1]}})", "block:", "\"w\""},
    {R"({"block": {"x": [0]}})", "block.x[0]:", "1 to"},
    {R"({"waves": [-1]})", "waves[0]:", "0 to"},
    {R"({"carveout": 101})", "carveout:", "-1 to 100"},
    {R"({"max_registers": [256]})", "max_registers[0]:", "0 to 255"},
    {R"({"max_grid": 0})", "max_grid:", "1 to"},
    {R"({"cooperative": "yes"})", "cooperative:", "true or false"},
    {R"({"params": {"T": ["int[2]"]}})", "params.T[0]:", "`using`"},
    {R"({"macros": {"M": []}})", "macros.M:", "at least one"},
    {R"({"baseline": {"block_x": 2048}})", "baseline.block_x:", "1 to 1024"},
    {R"({"budget": "soon"})", "budget:", "30s"},
    {R"({"variants": {}})", "variants:", "at least one"},
    {R"({"flags": [1]})", "flags[0]:", "a string"},
    {R"({"args": [{"type": "int32"}]})", "args[0]:", "\"value\""},
    {R"({"args": [{"type": "int32", "value": 1, "count": 1}]})", "args[0]:", "\"fill\""},
    {R"({"args": [{"type": "int32", "cuont": 1}]})", "args[0]:", "did you mean 'count'?"},
    {R"({"args": [{"type": "int32", "count": 1, "access": "ot"}]})",
     "args[0].access:", "did you mean 'out'?"},
    {R"({"args": [{"type": "int32", "count": 1, "fill": 1, "range": [0, 2]}]})", "args[0]:", "keep one"},
    {R"({"args": [{"type": "int32", "count": 1, "range": [2]}]})", "args[0].range:", "[low, high]"},
    {R"({"args": [{"type": "float32", "count": 1, "rtol": -1}]})", "args[0].rtol:", "negative"},
    {R"({"args": [{"type": "float32", "count": 1, "misalignment": 256}]})", "args[0].misalignment:", "255"},
    {R"({"args": [{"type": "float32", "count": 1, "compare": "max"}]})",
     "args[0].compare:", "sum, unordered"},
    {R"({"symbols": [{"type": "float32"}]})", "symbols[0]:", "\"name\""},
});

constexpr auto other_faults = std::to_array<Fault>({
    {R"({"args": [{"type": "float32", "count": 1, "misalignment": 2}]})",
     "args[0].misalignment:", "a multiple of 4"},
    {R"({"args": [{"count": 1, "fields": [{"type": "float64"}], "misalignment": 4}]})",
     "args[0].misalignment:", "a multiple of 8"},
    {R"({"args": [{"type": "float32", "count": 1, "texture": true, "misalignment": 4}]})",
     "args[0]:", "remove the \"misalignment\""},
    {R"({"source": "gone.cu"})", "source:", "relative to the spec"},
    {R"({"sizes": [{"n": 1}, {"m": 1}]})", "sizes[1]:", "same variables"},
    {R"({"sizes": [1024, "1K"]})", "sizes[1]:", "remove one"},
    {R"({"axes": ["m"]})", "axes[0]:", "no size is named 'm'"},
    {R"({"sizes": {"n": 1, "k": 1}, "axes": "k"})", "threads[0]:", "add that to \"axes\""},
    {R"({"threads": ["n +"]})", "threads[0]:", "n +"},
    {R"({"threads": ["grid_x"]})", "threads:", "cannot use it"},
    {R"({"where": ["block_xx > 1"]})", "where[0]:", "did you mean 'block_x'?"},
    {R"({"params": {"n": [1]}})", "'n'", "rename"},
    {R"({"threads": ["n", "n"], "waves": [1]})", "\"waves\"", "\"max_grid\""},
    {R"({"params": {"ITEMS": 1}, "baseline": {"ITEM": 1}})", "baseline:", "did you mean 'ITEMS'?"},
    {R"({"threads": ["n", "n"], "baseline": {"block_x": 128}})", "baseline:", "give each of"},
    {R"({"args": [{"type": "flaot32", "count": 1}]})", "args[0].type:", "did you mean 'float32'?"},
    {R"({"args": [{"type": "int8", "value": 128}]})", "args[0].value:", "-128 to 127"},
    {R"({"args": [{"alias": "y"}]})", "args[0].alias:", "no buffer 'y'"},
    {R"({"args": [{"name": "a", "null": true}, {"name": "a", "null": true}]})", "args[1]:", "rename"},
    {R"({"args": [{"type": "int32", "count": 1, "range": [2, 2]}]})", "args[0].range:", "\"fill\""},
    {R"({"args": [{"type": "int32", "count": 1, "range": [0, "block_x"]}]})",
     "args[0].range[1]:", "only sizes"},
    {R"({"args": [{"type": "float32", "count": 1, "access": "in", "atol": 1}]})", "args[0].atol:", "\"out\""},
});

class SpecFile : public Schema {
 protected:
  SpecFile() {
    write("k.cu", "");
    write("x.npy", "");
  }

  static Json patched(const std::string& patch) {
    Json document = Json::parse(least);
    document.merge_patch(Json::parse(patch));
    return document;
  }
  [[nodiscard]] std::vector<Spec> read(const std::string& patch) const {
    return parse_spec(patched(patch), folder(), "k.tune.json");
  }

  /// The keys that the reader offers in place of an unknown one.
  [[nodiscard]] std::set<std::string> keys_offered(const std::string& patch) const try {
    (void)read(patch);
    return {};
  } catch (const BadInput& error) {
    const std::string text = error.what();
    std::set<std::string> keys;
    for (const std::string& key : split(text.substr(text.find("choose from") + 11), ','))
      keys.emplace(trim(key));
    return keys;
  }
};

TEST_F(SpecFile, Defaults) {
  const Spec spec =
      read(R"({"params": {"ITEMS": [4, 1]}, "args": [{"type": "float32", "count": "n"}]})").at(0);
  EXPECT_EQ(spec.name, "k");
  EXPECT_EQ(spec.source, fs::canonical(folder() / "k.cu"));
  EXPECT_EQ(to_string(spec.baseline), "block 256, ITEMS=4");
  EXPECT_EQ(spec.buffers.at(0).access, Access::inout);
  EXPECT_EQ(spec.buffers[0].data.kind, Data::Kind::random);
  EXPECT_EQ(to_string(read(R"({"threads": ["n", "n"]})")[0].baseline), "block 16x16");
  EXPECT_EQ(to_string(read(R"({"threads": ["n", "n", "n"]})")[0].baseline), "block 8x8x4");
  EXPECT_EQ(to_string(read(R"({"threads": null, "grid": ["n", "n"]})")[0].baseline), "block 256");
}

TEST_F(SpecFile, ReadsEveryKeyOfTheLaunch) {
  const std::vector<Spec> specs = read(every_key);
  EXPECT_EQ(specs.at(1).kernel, "ops::k<double, ITEMS>");
  const Spec& spec = specs.at(0);
  EXPECT_EQ(spec.name, "scale.half");
  EXPECT_EQ(spec.kernel, "ops::k<__half, ITEMS>");
  EXPECT_THAT(spec.sizes,
              ElementsAre(Values{{"n", 1000000}, {"taps", 3}}, Values{{"n", 1 << 24}, {"taps", 5}}));
  EXPECT_EQ(spec.rule, (LaunchRule{.axes = {"n"},
                                   .params = {"ITEMS", "STEP"},
                                   .macros = {"FAST"},
                                   .extent = {"ceil_div(n, ITEMS)"},
                                   .shared_bytes = "block_x * 2",
                                   .where = {"block_x * ITEMS <= 128"},
                                   .limits = {{"n", Element::int32, "n"}},
                                   .max_grid = 65535,
                                   .cooperative = true,
                                   .launch_params = {"STEP"}}));
  EXPECT_EQ(spec.where.size(), 2);
  EXPECT_THAT(spec.block[0], ElementsAre(64, 128));
  EXPECT_THAT(spec.waves, ElementsAre(0, 2));
  EXPECT_THAT(spec.max_registers, ElementsAre(0, 32));
  EXPECT_THAT(spec.carveout, ElementsAre(-1, 50));
  EXPECT_THAT(spec.params, ElementsAre(testing::Field(&Parameter::kind, Parameter::Kind::template_argument),
                                       testing::Field(&Parameter::kind, Parameter::Kind::launch),
                                       testing::Field(&Parameter::kind, Parameter::Kind::macro)));
  EXPECT_EQ(spec.baseline, (KernelConfig{{64}, 1, 25, 40, {{"ITEMS", 2}, {"STEP", 4}, {"FAST", 0}}}));
  EXPECT_EQ(spec.max_shared_bytes, 65536);
  EXPECT_EQ(spec.budget.seconds, 30);
  EXPECT_THAT(spec.options.flags, ElementsAre("-O3"));
  EXPECT_THAT(spec.options.defines, ElementsAre("REAL=__half", "N=4"));
  EXPECT_THAT(spec.options.include_dirs, ElementsAre(fs::canonical(folder()) / "include"));
}

TEST_F(SpecFile, ReadsEveryKeyOfTheArguments) {
  const Spec spec = read(every_key).at(0);
  ASSERT_EQ(spec.buffers.size(), 4);
  const Buffer& x = spec.buffers[0];
  EXPECT_EQ(spec.arguments.at(1).kind, Argument::Kind::texture);
  EXPECT_EQ(std::tuple(x.element, x.access, x.data.kind),
            std::tuple(Element::float16, Access::in, Data::Kind::file));
  const Buffer& y = spec.buffers[1];
  EXPECT_EQ(y.data.kind, Data::Kind::poison);
  EXPECT_EQ(std::tuple(y.check.rtol, y.check.atol, y.check.expect, y.check.by_sum),
            std::tuple(0.5, 2.0, x.data.file, true));
  const Buffer& i = spec.buffers[2];
  EXPECT_EQ(std::tuple(i.access, i.data.low, i.range[1]), std::tuple(Access::scratch, 1.0, "n"));
  const Buffer& weights = spec.buffers[3];
  EXPECT_EQ(std::tuple(weights.is_symbol, weights.access, weights.data.bits),
            std::tuple(true, Access::in, 3U));
  const Argument& view = spec.arguments.at(4);
  EXPECT_TRUE(view.packed);
  EXPECT_EQ(view.fields.at(0).buffer, 1);
  EXPECT_EQ(view.fields.at(2).value, std::string("\0\0\x80\x7f", 4));
}

TEST_F(SpecFile, EachErrorNamesTheFileTheKeyAndTheFix) {
  for (const auto faults : {std::span<const Fault>(shape_faults), {other_faults}}) {
    for (const Fault& fault : faults)
      EXPECT_THAT([&] { (void)read(fault.patch); },
                  fails_with<BadInput>("k.tune.json", fault.place, fault.fix))
          << fault.patch;
  }
}

TEST_F(SpecFile, TheSignatureCoversWhatIsVerifiedAndNotTheSpace) {
  const std::string usual = read("{}")[0].signature;
  EXPECT_EQ(read(R"({"block": [32], "sizes": [5], "budget": 3, "description": "x"})")[0].signature, usual);
  std::set<std::string> signatures{usual, read(R"({"baseline": {"block_x": 32}})")[0].signature};
  const auto with = [&](const std::string& keys) {
    return signatures.insert(read(R"({"args": {"type": "float32", "count": "n")" + keys + "}}")[0].signature)
        .second;
  };
  for (const char* keys : {"", R"(, "rtol": 1)", R"(, "access": "out")", R"(, "fill": 1)",
                           R"(, "misalignment": 4)", R"(, "file": "x.npy")"})
    EXPECT_TRUE(with(keys)) << keys;
  write("x.npy", "other data");
  EXPECT_TRUE(with(R"(, "file": "x.npy")"));
  EXPECT_EQ(signatures.size(), 9);
}

TEST_F(SpecFile, TheSchemaHasTheReadersKeys) {
  const Json schema = read_json(schema_path("spec"), max_spec_bytes);
  const auto keys_of = [&](std::initializer_list<const char*> objects) {
    std::set<std::string> keys;
    for (const char* object : objects) {
      for (const auto& member : schema.at(Json::json_pointer(object) / "properties").items())
        keys.insert(member.key());
    }
    return keys;
  };
  EXPECT_EQ(keys_offered(R"({"zzzzzzzz": 1})"), keys_of({""}));
  std::set<std::string> of_symbols = keys_of({"/$defs/symbol", "/$defs/structs"});
  of_symbols.erase("misalignment");  // Only an argument's structs have a pointer.
  EXPECT_EQ(keys_offered(R"({"symbols": {"zzzzzzzz": 1}})"), of_symbols);
  EXPECT_EQ(keys_offered(R"({"baseline": {"zzzzzzzz": 1}})"), keys_of({"/properties/baseline"}));
  std::set<std::string> of_arguments = keys_offered(R"({"args": {"zzzzzzzz": 1}})");
  of_arguments.merge(keys_offered(R"({"args": {"fields": [], "zzzzzzzz": 1}})"));
  EXPECT_EQ(of_arguments, keys_of({"/$defs/scalar", "/$defs/buffer", "/$defs/alias", "/$defs/struct"}));
}

TEST_F(SpecFile, TheSchemaAgreesWithTheReader) {
  if (!can_validate()) GTEST_SKIP() << "needs Python's jsonschema";
  Json::array_t good{patched("{}"), patched(every_key)};
  for (const fs::path& file : list_files(source_root() / "kernels", ".tune.json"))
    good.push_back(read_json(file, max_spec_bytes));
  EXPECT_GT(good.size(), 2);
  expect_verdicts("spec", good, true);
  Json::array_t bad;
  for (const Fault& fault : shape_faults) bad.push_back(patched(fault.patch));
  expect_verdicts("spec", bad, false);
}

TEST(JsonText, IsTakenAsPeopleSaveIt) {
  const Json wanted = Json::parse(R"({"a": [1, "é, ] // /*"]})");
  for (const char* text : {"\xef\xbb\xbf{\"a\": [1, \"é, ] // /*\"]}",
                           "// a, }\r\n{\"a\": [1, /* \" */ \"é, ] // /*\", /**/ ], // b\n}"})
    EXPECT_EQ(parse_json(text, "f"), wanted) << text;
  for (const std::u16string_view mark : {u"", u"\ufeff"}) {
    for (const bool little_endian : {false, true}) {
      std::string bytes;
      for (const char16_t unit : std::u16string(mark) + u"{\"a\": [1, \"é, ] // /*\"]}") {
        for (const unsigned shift : {little_endian ? 0U : 8U, little_endian ? 8U : 0U})
          bytes += static_cast<char>(unit >> shift);
      }
      EXPECT_EQ(parse_json(bytes, "f"), wanted);
    }
  }
}

TEST(JsonText, AnErrorSaysWhere) {
  EXPECT_THAT([] { parse_json("{\"a\": [1,],\n\"b\" 2}", "f"); },
              fails_with<BadInput>("f is not valid JSON", "line 2"));
  EXPECT_THAT([] { parse_json(R"([{"a": 1, "b": {"a": 1}, "a": 2}])", "f"); },
              fails_with<BadInput>("f:", "\"a\" appears twice"));
  EXPECT_THAT([] { parse_json(std::string(100000, '['), "f"); }, fails_with<BadInput>("nests deeper"));
  for (const char* text : {"", "[,]", "[1,,]", "{} {}", "/", "/* {}", "\"\\", "1e999"})
    EXPECT_THROW(parse_json(text, "f"), BadInput) << text;
}

}  // namespace
}  // namespace autotune::test
