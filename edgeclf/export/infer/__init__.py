"""Works out the settings that no file records: label order, length, padding side and bag counting."""
