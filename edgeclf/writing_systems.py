"""Writing systems whose words cannot be found by splitting at spaces."""

import re

# Thai, Lao, Burmese, Khmer, kana and Han.
WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
