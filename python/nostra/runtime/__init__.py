"""Threads, memory, progress bars and checks of parameters."""
