// Classifies each line of standard input with a word-level bundle, after replaying the bundle's self-check.
//
//     classify BUNDLE < texts.txt
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "tokenizer.h"

namespace {

using nlohmann::json;
using Path = std::filesystem::path;

constexpr int kNewestFormat = 3;

json read_json(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return json::parse(file);
}

class Model {
 public:
  explicit Model(const Path& file) {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    session_ = Ort::Session(environment_, file.c_str(), options);
  }

  std::vector<float> scores(std::vector<int32_t> ids) {
    const int64_t shape[] = {1, static_cast<int64_t>(ids.size())};
    const char *input = "ids", *output = "scores";
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const auto tensor = Ort::Value::CreateTensor<int32_t>(memory, ids.data(), ids.size(), shape, 2);
    const auto results = session_.Run(Ort::RunOptions(), &input, &tensor, 1, &output, 1);
    const float* first = results[0].GetTensorData<float>();
    return {first, first + results[0].GetTensorTypeAndShapeInfo().GetElementCount()};
  }

 private:
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_{nullptr};
};

bool passes_self_check(const json& examples, const Tokenizer& tokenizer, Model& model, float tolerance) {
  const auto close = [=](float ours, float theirs) { return std::abs(ours - theirs) <= tolerance; };
  return std::all_of(examples.begin(), examples.end(), [&](const json& example) {
    const auto ids = tokenizer.encode(example.at("text"));
    const std::vector<float> scores = model.scores(ids), expected = example.at("scores").at("onnx");
    return json(ids) == example.at("ids") &&
           std::equal(scores.begin(), scores.end(), expected.begin(), expected.end(), close);
  });
}

int run(const Path& bundle) {
  const json manifest = read_json(bundle / "manifest.json");
  if (manifest.at("format") != "edgeclf-bundle" || manifest.at("format_version") > kNewestFormat) {
    throw std::runtime_error("this is no bundle, or one of a newer format");
  }
  const Tokenizer tokenizer(manifest.at("text"), read_json(bundle / "vocabulary.json"));
  Model model(bundle / "model.onnx");
  const bool int8 = manifest.at("quantize").get<std::string>().rfind("int8", 0) == 0;
  if (!passes_self_check(read_json(bundle / "selfcheck.json"), tokenizer, model, int8 ? 0.05f : 0.001f)) {
    std::cerr << "classify: the self-check failed\n";
    return 1;
  }
  std::cerr << "The self-check passed.\n";
  for (std::string line; std::getline(std::cin, line);) {
    if (!line.empty() && line.back() == '\r') line.pop_back();
    const auto scores = model.scores(tokenizer.encode(line));
    const auto best = std::max_element(scores.begin(), scores.end());
    std::cout << manifest.at("labels").at(best - scores.begin()).get<std::string>() << '\t' << *best << std::endl;
  }
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count != 2) throw std::runtime_error("usage: classify BUNDLE < texts.txt");
    return run(arguments[1]);
  } catch (const std::exception& error) {
    std::cerr << "classify: " << error.what() << '\n';
    return 2;
  }
}
