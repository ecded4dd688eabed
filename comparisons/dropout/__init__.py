"""MC dropout's opponents, their scores, and the experiments."""
