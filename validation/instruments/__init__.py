"""What the claims are tested with: samples, trials, faults and intervals."""
