"""What both routes do to an FX graph before the compiler gets it."""
