#include "helpers/kinds_of_data.hpp"

#include <functional>

#include "spec/npy.hpp"

namespace autotune::test {
namespace {

constexpr int known_size = 4096;

std::string npy_of(Element element, const std::function<double(int)>& value_at, int per_thread = 1) {
  std::string bytes;
  for (int i = 0; i < known_size * per_thread; ++i) {
    const std::uint64_t bits = info(element).is_float()
                                   ? float_bits(element, value_at(i))
                                   : static_cast<std::uint64_t>(static_cast<std::int64_t>(value_at(i)));
    bytes.append(reinterpret_cast<const char*>(&bits), info(element).bytes);
  }
  return format_npy(bytes, element);
}

std::string floats_of(const std::function<double(int)>& value_at, int per_thread = 1) {
  return npy_of(Element::float32, value_at, per_thread);
}

std::string kernel_over_n(const std::string& declarations, const std::string& parameters,
                          const std::string& body) {
  return declarations + "\n__global__ void k(int n, " + parameters +
         ") {\n  int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if (i >= n) return;\n  " + body + "\n}\n";
}

void remove_files(Json& arguments) {
  for (Json& argument : arguments) {
    argument.erase("file");
    argument.erase("expect");
    if (argument.contains("fields")) remove_files(argument["fields"]);
  }
}

double own_index(int i) { return i; }

std::vector<KindOfData> kinds_of_numbers() {
  std::string complex = floats_of(own_index, 2);
  complex.replace(complex.find("<f4"), 3, "<c8").replace(complex.find("8192"), 4, "4096");
  return {
      {"float8",
       kernel_over_n("#include <cuda_fp8.h>", "const __nv_fp8_e4m3* x, __nv_fp8_e5m2* y",
                     "y[i] = __nv_fp8_e5m2(-2 * float(x[i]));"),
       R"({"type": "float8_e4m3", "count": "n", "access": "in", "file": "x.npy"},
          {"type": "float8_e5m2", "count": "n", "access": "out", "expect": "y.npy"})",
       {{"x.npy", npy_of(Element::float8_e4m3, [](int i) { return 1 + i % 7; })},
        {"y.npy", npy_of(Element::float8_e5m2, [](int i) { return -2 - 2 * (i % 7); })}}},
      {"vectors",
       kernel_over_n("", "float3 shift, const float3* x, int2* y",
                     "y[i] = make_int2(x[i].x + shift.x, x[i].z + shift.z);"),
       R"({"type": "float3", "value": [1, 2, "n"]}, {"type": "float3", "count": "n", "access": "in", "file": "x.npy"},
          {"type": "int2", "count": "n", "access": "out", "expect": "y.npy"})",
       {{"x.npy", floats_of(own_index, 3)},
        {"y.npy",
         npy_of(
             Element::int32, [](int i) { return 3 * (i / 2) + (i % 2 == 0 ? 1 : 2 + known_size); }, 2)}}},
      {"complex",
       kernel_over_n("#include <cuda/std/complex>\nusing Complex = cuda::std::complex<float>;",
                     "Complex a, Complex* z", "z[i] *= a;"),
       R"({"type": "complex64", "value": [0, 1]}, {"type": "complex64", "count": "n", "file": "x.npy", "expect": "y.npy"})",
       {{"x.npy", complex}, {"y.npy", floats_of([](int i) { return i % 2 == 0 ? -i - 1 : i - 1; }, 2)}}},
      {"enums",
       kernel_over_n("enum class Mode : short { copy = -3, negate = -1, twice = 300 };",
                     "Mode mode, const float* x, float* y",
                     "y[i] = mode == Mode::negate ? -x[i] : mode == Mode::twice ? 2 * x[i] : x[i];"),
       R"({"type": "int16", "value": "Mode::negate"}, {"type": "float32", "count": "n", "access": "in", "file": "x.npy"},
          {"type": "float32", "count": "n", "access": "out", "expect": "y.npy"})",
       {{"x.npy", floats_of(own_index)}, {"y.npy", floats_of([](int i) { return -i; })}}},
      {"structs",
       kernel_over_n("struct Body { char kind; float4 at; double mass; int near[2]; };", "Body* bodies",
                     "bodies[i].mass = bodies[bodies[i].near[1]].at.w + bodies[i].kind;"),
       R"({"count": "n", "fields": [{"type": "int8", "fill": 5}, {"type": "float4", "file": "x.npy"},
          {"type": "float64", "expect": "y.npy"}, {"type": "int32", "count": 2, "range": ["n - 1", "n"]}]})",
       {{"x.npy", floats_of(own_index, 4)},
        {"y.npy", npy_of(Element::float64, [](int) { return 4 * known_size + 4; })}}},
      {"offsets",
       kernel_over_n("", "const int* starts, const float* x, int* counts, float* y",
                     "float sum = 0;\n  for (int j = starts[i]; j < starts[i + 1]; ++j) sum += x[j], "
                     "atomicAdd(counts + j, 1);\n  y[i] = sum;"),
       R"({"type": "int32", "count": "n + 1", "access": "in", "offsets": "8 * n"}, {"type": "float32", "count": "8 * n", "access": "in"},
          {"type": "int32", "count": "8 * n", "range": [0, 1], "expect": "y.npy"}, {"type": "float32", "count": "n", "access": "out"})",
       {{"y.npy", npy_of(
                      Element::int32, [](int) { return 1; }, 8)}}},
      {"unordered",
       kernel_over_n("", "const float* x, int* length, float2* y",
                     "y[atomicAdd(length, 1)] = make_float2(x[i], -x[i]);"),
       R"({"type": "float32", "count": "n", "access": "in", "file": "x.npy"}, {"type": "int32", "count": 1, "fill": 0},
          {"type": "float2", "count": "n", "access": "out", "compare": "unordered", "expect": "y.npy"})",
       {{"x.npy", floats_of(own_index)},
        {"y.npy",
         floats_of([](int i) { return (i % 2 == 0 ? 1.0 : -1.0) * (known_size - 1 - (i >> 1)); }, 2)}}},
  };
}

std::vector<KindOfData> kinds_of_textures() {
  const std::string output = R"(, {"type": "float32", "count": "n", "access": "out", "expect": "y.npy"})";
  return {
      {"linear_texture",
       kernel_over_n("", "cudaTextureObject_t x, float* y", "y[i] = tex1Dfetch<float4>(x, i).w;"),
       R"({"type": "float4", "count": "n", "texture": true, "file": "x.npy"})" + output,
       {{"x.npy", floats_of(own_index, 4)}, {"y.npy", floats_of([](int i) { return 4 * i + 3; })}}},
      {"texture_2d",
       kernel_over_n("", "cudaTextureObject_t x, float* y",
                     "y[i] = tex2D<float>(x, i % 64 + 1.0f, i / 64 + 0.5f);"),
       R"j({"type": "float32", "shape": [64, "ceil_div(n, 64)"], "texture": true, "filter": "linear", "address": "border", "file": "x.npy"})j" +
           output,
       {{"x.npy", floats_of(own_index)},
        {"y.npy", floats_of([](int i) { return i % 64 == 63 ? i / 2.0 : i + 0.5; })}}},
      {"texture_3d",
       kernel_over_n("", "cudaTextureObject_t x, float* y",
                     "y[i] = tex3D<float2>(x, i % 32, i / 32 % 8, i / 256).y;"),
       R"j({"type": "uchar2", "shape": [32, 8, "ceil_div(n, 256)"], "texture": true, "read": "normalized", "file": "x.npy"})j" +
           output,
       {{"x.npy", npy_of(
                      Element::uint8, [](int i) { return i % 251; }, 2)},
        {"y.npy", floats_of([](int i) { return (2 * i + 1) % 251 / 255.0; })}}},
      {"layers",
       kernel_over_n("", "cudaTextureObject_t x, float* y",
                     "y[i] = tex1DLayered<short>(x, i % 1024, i / 1024);"),
       R"j({"type": "int16", "shape": [1024, "ceil_div(n, 1024)"], "layered": true, "texture": true, "file": "x.npy"})j" +
           output,
       {{"x.npy", npy_of(Element::int16, own_index)}, {"y.npy", floats_of(own_index)}}},
      {"surface",
       kernel_over_n("", "cudaSurfaceObject_t y",
                     "surf2Dwrite(surf2Dread<float>(y, i % 64 * 4, i / 64) * 3, y, i % 64 * 4, i / 64);"),
       R"j({"type": "float32", "shape": [64, "ceil_div(n, 64)"], "surface": true, "file": "x.npy", "expect": "y.npy"})j",
       {{"x.npy", floats_of(own_index)}, {"y.npy", floats_of([](int i) { return 3 * i; })}}},
  };
}

}  // namespace

Json KindOfData::spec(bool has_files) const {
  Json json = Json::parse(
      R"({"source": "k.cu", "kernel": "k", "threads": ["n"], "block": [32, 96, 256], "waves": [0]})");
  json["sizes"] = Json::array({has_files ? known_size : 1 << 18});
  json["args"] = Json::parse(R"([{"name": "n", "type": "int32", "value": "n"}, )" + arguments + ']');
  if (!has_files) remove_files(json["args"]);
  return json;
}

std::vector<KindOfData> kinds_of_data() {
  std::vector<KindOfData> kinds = kinds_of_numbers();
  for (KindOfData& kind : kinds_of_textures()) kinds.push_back(std::move(kind));
  return kinds;
}

}  // namespace autotune::test
