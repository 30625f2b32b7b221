"""What says what the input means. See `judge.Judge`."""
