"""Sonde as plugins of pScheduler: the tool "sonde" and the test "abw"."""
