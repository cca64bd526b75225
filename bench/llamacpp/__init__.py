"""llama.cpp as a contender. It needs the dependency group `llama`."""
