"""Benchmarks. Each runs Honeyhouse beside a peer, checks that they agree, and prints the ratio."""
