// Text to ids, by the numbered steps of docs/bundle.md.
#pragma once

#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

class Tokenizer {
 public:
  using Words = std::vector<std::string>;

  Tokenizer(const nlohmann::json& text, const nlohmann::json& vocabulary) : text_(text), ids_(vocabulary.get<decltype(ids_)>()) {
    const std::set<std::string> known = {"lower",  "delete",  "filters",    "split",  "separator",  "unknown_id",
                                         "length", "padding", "truncating", "ngrams", "start_id"};
    for (const auto& setting : text.items()) {
      if (!known.count(setting.key())) refuse(setting.key());
    }
    expect("lower", {"none", "ascii", "unicode"});
    expect("split", {"separator", "whitespace"});
    expect("padding", {"pre", "post"});
    expect("truncating", {"pre", "post"});
    if (text.at("split") == "separator" && text.at("separator") == "") refuse("separator");
  }

  std::vector<int32_t> encode(const std::string& text) const {
    std::vector<int32_t> ids;
    if (!text_.at("start_id").is_null()) ids.push_back(text_.at("start_id"));
    for (const std::string& piece : ngrams(split(filtered(text)))) {
      if (auto found = ids_.find(piece); found != ids_.end()) {
        ids.push_back(found->second);
      } else if (!text_.at("unknown_id").is_null()) {
        ids.push_back(text_.at("unknown_id"));
      }
    }
    const size_t length = text_.at("length");
    if (ids.size() > length && text_.at("truncating") == "pre") ids.erase(ids.begin(), ids.end() - length);
    if (ids.size() < length && text_.at("padding") == "pre") ids.insert(ids.begin(), length - ids.size(), 0);
    ids.resize(length);
    return ids;
  }

 private:
  [[noreturn]] static void refuse(const std::string& setting) {
    throw std::runtime_error("this app does not implement the text setting " + setting);
  }

  void expect(const std::string& key, const std::set<std::string>& values) const {
    if (!values.count(text_.at(key))) refuse(key + " = " + text_.at(key).dump());
  }

  icu::UnicodeString characters(const char* key) const {
    return icu::UnicodeString::fromUTF8(text_.at(key).get<std::string>());
  }

  // Steps 2 and 3.
  std::string filtered(const std::string& text) const {
    auto given = icu::UnicodeString::fromUTF8(text);
    if (text_.at("lower") == "unicode") given.toLower(icu::Locale::getRoot());
    const bool ascii = text_.at("lower") == "ascii";
    const auto deleted = characters("delete"), filters = characters("filters"), separator = characters("separator");
    icu::UnicodeString kept;
    for (int32_t at = 0; at < given.length(); at = given.moveIndex32(at, 1)) {
      UChar32 character = given.char32At(at);
      if (ascii && character >= 'A' && character <= 'Z') character += 'a' - 'A';
      if (deleted.indexOf(character) >= 0) continue;
      filters.indexOf(character) >= 0 ? kept.append(separator) : kept.append(character);
    }
    std::string result;
    return kept.toUTF8String(result);
  }

  // Step 4.
  Words split(const std::string& text) const {
    const bool whitespace = text_.at("split") == "whitespace";
    const std::string separator = text_.at("separator");
    Words words;
    for (size_t start = 0; start < text.size();) {
      const size_t found = whitespace ? text.find_first_of(" \t\n\v\f\r", start) : text.find(separator, start);
      const size_t end = std::min(found, text.size());
      if (end > start) words.push_back(text.substr(start, end - start));
      start = end + (whitespace ? 1 : separator.size());
    }
    return words;
  }

  // Step 5.
  Words ngrams(const Words& words) const {
    Words pieces;
    for (size_t width : text_.value("ngrams", std::vector<size_t>{1})) {
      for (size_t first = 0; first + width <= words.size(); ++first) {
        pieces.push_back(words[first]);
        for (size_t at = first + 1; at < first + width; ++at) pieces.back() += " " + words[at];
      }
    }
    return pieces;
  }

  const nlohmann::json text_;
  std::unordered_map<std::string, int32_t> ids_;
};
