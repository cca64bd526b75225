// Linked into each test program, which thus leaves the user's cache alone.

#include <cstdlib>

[[gnu::constructor]] static void turnTheCacheOff() { setenv("ATENC_CACHE_DIR", "/dev/null", 1); }
