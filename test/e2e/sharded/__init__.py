"""What the tests of sharded programs share."""
