// Loads model.wasm, and returns a function from a text to its label and scores.
export async function loadClassifier(url = "model.wasm") {
  const { instance } = await WebAssembly.instantiateStreaming(fetch(url));
  const model = instance.exports;
  model._initialize();
  if (!model.has_tokenizer()) throw new Error("This model was exported without a tokenizer.");
  if (model.self_check()) throw new Error("This build fails the model's self-check.");

  const bytesAt = (address, size) => new Uint8Array(model.memory.buffer, address, size);
  const labels = Array.from({ length: model.label_count() }, (_, label) =>
    new TextDecoder().decode(bytesAt(model.label_name(label), model.label_bytes(label))),
  );

  return (text) => {
    const utf8 = new TextEncoder().encode(text);
    const address = model.text_buffer(utf8.length);
    if (!address) throw new Error("The text does not fit in memory.");
    bytesAt(address, utf8.length).set(utf8);
    const label = model.predict(utf8.length);
    const scores = new Map(labels.map((name, index) => [name, model.score(index)]));
    return {
      label: labels[label] ?? null,
      labels: labels.filter((_, index) => model.has_label(index)).sort((a, b) => scores.get(b) - scores.get(a)),
      value: model.is_regression() ? model.best_score() : null,
      score: model.best_score(),
      scores,
      truncated: Boolean(model.truncated()),
      noKnownWords: Boolean(model.no_known_words()),
    };
  };
}
