"""One small Keras model for each pattern of layers. A new layer type needs an entry here."""

from edgeclf.network.activations import ACTIVATIONS, KERAS2_HARD_SIGMOID
from tests.helpers.models import classifier, keras, layers, randomize
from tests.helpers.texts import WORDS

LSTM, GRU, RNN, Both = layers.LSTM, layers.GRU, layers.SimpleRNN, layers.Bidirectional
Conv, Dense, Flatten = layers.Conv1D, layers.Dense, layers.Flatten
Largest, Mean = layers.GlobalMaxPooling1D, layers.GlobalAveragePooling1D
ALL = {"return_sequences": True}


def joined(*branches, axis=-1):
    """Return a function that runs the branches on one input and concatenates their outputs."""
    return lambda x: layers.Concatenate(axis)([keras.Sequential(branch)(x) for branch in branches])


def twice_masked(first, second):
    """Chain two layers and pass the mask to both, as Keras before 3.16 does after a recurrent layer."""

    def both(x):
        mask = x._keras_mask
        return second(first(x), mask=mask)

    return both


def residual(merge, *branch):
    """Return a function that merges its input with the branch's output, as in a residual connection."""
    return lambda x: merge([x, keras.Sequential(branch)(x)])


def bag(*body):
    return randomize(keras.Sequential([keras.Input((WORDS - 1,)), *body, Dense(3, "softmax")]))


BACK = {"go_backwards": True, **ALL}
# A pattern whose name starts with a counting mode has a bag-of-words input. With "as rows" in the name,
# `build_case` treats the bag as a large one, which is folded into a sum of embedding rows.
PATTERNS = {
    "binary": lambda: bag(layers.Dropout(0.1), Dense(9, "relu")),
    "count, normalized": lambda: bag(layers.BatchNormalization(), Dense(9, "tanh")),
    "tfidf": lambda: bag(),
    "freq": lambda: bag(layers.LayerNormalization()),
    "binary, as rows": lambda: bag(Dense(9), layers.BatchNormalization(), layers.ReLU()),
    "count, as rows": lambda: bag(),
    "tfidf, as rows": lambda: bag(Dense(9, "relu")),
    "tfidf, unit norm": lambda: bag(layers.LayerNormalization()),
    "tfidf, unit norm, as rows": lambda: bag(),
    "count, unit norm, as rows": lambda: bag(Dense(9, "relu")),
    "count, unit norm in L1": lambda: bag(layers.LayerNormalization()),
    "tfidf, unit norm in L1, as rows": lambda: bag(),
    "freq, as rows": lambda: bag(Dense(9, "relu")),
    "lstm, activations that ONNX lacks": lambda: classifier(Both(LSTM(6, "gelu"))),
    "masked, activations that ONNX lacks": lambda: classifier(
        twice_masked(Both(GRU(5, "elu", **ALL)), RNN(4, "selu", go_backwards=True)), mask=True, length=11
    ),
    "reversed sequence": lambda: classifier(GRU(6, **BACK), Conv(4, 2), LSTM(5)),
    "masked, reversed sequence": lambda: classifier(LSTM(4, **BACK), Flatten(), mask=True),
    "masked, reversed both ways": lambda: classifier(
        twice_masked(Both(GRU(4, **BACK), backward_layer=GRU(4, **ALL)), GRU(3)), mask=True
    ),
    "layer normalization": lambda: classifier(
        layers.LayerNormalization(),
        LSTM(6, **ALL),
        layers.LayerNormalization(center=False),
        GRU(5),
        layers.LayerNormalization(scale=False),
        layers.LeakyReLU(0.1),
    ),
    "residual": lambda: classifier(
        residual(layers.Add(), Conv(6, 3, padding="causal")),
        residual(layers.Multiply(), Dense(6, "sigmoid")),
        residual(layers.Average(), Dense(6)),
        Largest(),
        residual(layers.Subtract(), Dense(6)),
        residual(layers.Maximum(), Dense(6)),
    ),
    "lstm": lambda: classifier(LSTM(8)),
    "lstm, long": lambda: classifier(LSTM(5), length=1100),
    "lstm, one step": lambda: classifier(LSTM(5), length=1),
    "lstm, folded table": lambda: classifier(LSTM(2), columns=8),
    "lstm, backward": lambda: classifier(LSTM(8, go_backwards=True)),
    "lstm, no bias": lambda: classifier(LSTM(8, use_bias=False, recurrent_activation="hard_sigmoid")),
    "lstm, other activations": lambda: classifier(LSTM(8, "softsign", "hard_sigmoid")),
    "gru": lambda: classifier(GRU(8), length=37),
    "gru, reset before": lambda: classifier(GRU(8, reset_after=False)),
    "gru, linear": lambda: classifier(GRU(8, "linear", "hard_sigmoid"), length=9),
    "rnn": lambda: classifier(RNN(8, "softsign")),
    "rnn, relu": lambda: classifier(RNN(8, "relu"), length=10),
    "stack": lambda: classifier(LSTM(8, **ALL), layers.Dropout(0.5), GRU(7, **ALL), LSTM(5)),
    "bidirectional": lambda: classifier(Both(LSTM(8))),
    "bidirectional stack": lambda: classifier(Both(GRU(6, **ALL), "sum"), Both(LSTM(5), "ave")),
    "sequence, pooled": lambda: classifier(Both(LSTM(6, **ALL), "mul"), Largest(), length=45),
    "masked lstm": lambda: classifier(LSTM(8), mask=True),
    "masked gru, backward": lambda: classifier(GRU(8, go_backwards=True), mask=True, length=17),
    "masked bidirectional": lambda: classifier(Both(LSTM(8)), Dense(9, "relu"), mask=True, head=(1,)),
    "masked, largest": lambda: classifier(LSTM(8, **ALL), Largest(), mask=True),
    "masked, mean": lambda: classifier(Both(GRU(8, **ALL)), Mean(), mask=True),
    "masked, flattened": lambda: classifier(GRU(4, **ALL), Flatten(), mask=True),
    "masked both ways, flattened": lambda: classifier(Both(LSTM(4, **ALL)), Flatten(), mask=True, length=35),
    "mask dropped in a stack": lambda: classifier(Both(LSTM(6, **ALL)), Both(LSTM(5)), mask=True),
    "mask kept in a stack": lambda: classifier(twice_masked(Both(LSTM(6, **ALL)), Both(GRU(5))), mask=True),
    "mask kept for a mean": lambda: classifier(twice_masked(LSTM(6, **ALL), Mean()), mask=True),
    "masked dense, then lstm": lambda: classifier(Dense(9, "tanh"), LSTM(5), mask=True),
    "bag of words": lambda: classifier(Mean()),
    "bag of words, masked": lambda: classifier(Mean(), Dense(9, "relu"), mask=True),
    "bag of words, summed": lambda: classifier(lambda x: keras.ops.sum(x, axis=1), length=6),
    "embedding, flattened": lambda: classifier(Flatten(), head=(1, "sigmoid"), length=50),
    "conv, flattened": lambda: classifier(
        Conv(8, 3, padding="same", activation="relu"), layers.MaxPooling1D(2), Flatten(), Dense(9, "relu")
    ),
    "conv, strided": lambda: classifier(Conv(40, 3, 2, activation="relu"), Flatten(), mask=True, length=17),
    "conv, causal": lambda: classifier(Conv(7, 3, padding="causal", dilation_rate=2), Largest()),
    "conv, folded table": lambda: classifier(Conv(2, 4, 3, "same", activation="tanh"), Mean(), columns=8),
    "conv, largest": lambda: classifier(Conv(8, 5, activation="relu"), Largest(), length=38),
    "conv, mean": lambda: classifier(Conv(8, 4, padding="same", activation="relu"), Mean(), length=29),
    "conv, few windows": lambda: classifier(Conv(8, 5), Largest(), length=7),
    "conv, strided and pooled": lambda: classifier(
        Conv(8, 3, 2, activation="relu"), layers.MaxPooling1D(3), Conv(5, 2), Largest(), length=70
    ),
    "conv, table that grows": lambda: classifier(
        Conv(3, 3, dilation_rate=2, activation="relu"), Largest(), columns=8
    ),
    "conv stack": lambda: classifier(
        Conv(8, 4, activation="relu"),
        layers.AveragePooling1D(3, 2, "same"),
        Conv(5, 2, padding="same"),
        layers.MaxPooling1D(3, 2, "same"),
        Largest(),
    ),
    "conv, then lstm": lambda: classifier(
        Conv(8, 3, padding="same", activation="relu"), layers.MaxPooling1D(2), LSTM(8), length=75
    ),
    "conv, then both ways": lambda: classifier(Conv(8, 5), layers.MaxPooling1D(4), Both(GRU(6)), length=99),
    "kernels side by side": lambda: classifier(joined([Conv(4, 2), Largest()], [Conv(5, 3), Largest()])),
    "kernels end to end": lambda: classifier(joined([Conv(4, 2)], [Conv(4, 3)], axis=1), GRU(4)),
    "flattened and joined": lambda: classifier(joined([Flatten()], [LSTM(30)]), length=50),
    "batch normalization": lambda: classifier(
        layers.BatchNormalization(),
        layers.SpatialDropout1D(0.3),
        Conv(8, 3),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.BatchNormalization(),
        layers.TimeDistributed(Dense(5)),
        Largest(),
    ),
    "activations": lambda: classifier(
        Mean(), joined(*([Dense(3, name)] for name in ACTIVATIONS if name != KERAS2_HARD_SIGMOID))
    ),
    "logits": lambda: classifier(Largest(), head=(4,)),
    "independent sigmoids": lambda: classifier(Largest(), head=(4, "sigmoid")),
    "sigmoid layer": lambda: classifier(Conv(1, 3), Mean(), layers.Activation("sigmoid"), head=None),
    "softmax layer": lambda: classifier(Largest(), Dense(3), layers.Softmax(), head=None),
}
