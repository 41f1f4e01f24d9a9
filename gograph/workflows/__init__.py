"""The Python API: each function joins files to compute."""
