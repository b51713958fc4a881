"""Compiled loops over plain arrays. The last axis of an array is its SIMD lanes, usually one world each."""
