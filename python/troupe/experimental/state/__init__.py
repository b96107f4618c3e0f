"""Where Ray had its state API before 2.5."""
