"""The checks of the step from text to ids, and the inputs that the files are checked on."""
