"""LaPA's network, a module of the paper to a file. Importing any of them imports PyTorch."""
