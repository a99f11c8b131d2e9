"""Writing systems that need different word rules from alphabets with spaces between words."""

import re

# Thai, Lao, Burmese, Khmer, kana and Han.
WITHOUT_SPACES = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
# Hangul, in which one character is a whole syllable.
SYLLABIC = re.compile("[\uac00-\ud7a3]")
