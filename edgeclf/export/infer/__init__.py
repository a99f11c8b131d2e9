"""Infers the settings that no file records: label order, sequence length, padding and word counting."""
